"""Data-parallel training on MPI."""

from layerkit.core.exports import export as _export
from layerkit.distribution.data_parallel import (
    DataParallel as DataParallel,
    distribution as distribution,
    set_distribution as set_distribution,
)

_export(__name__)
