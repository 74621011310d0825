"""Data-parallel training on MPI."""

from layerkit.core.exports import absent_names as _absent_names
from layerkit.distribution.data_parallel import DataParallel, distribution, set_distribution

__all__ = ["DataParallel", "distribution", "set_distribution"]
__getattr__ = _absent_names(__name__)
