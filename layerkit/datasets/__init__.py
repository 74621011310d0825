"""Small public datasets. Only `digits` ships with layerkit; the others are fetched once."""

from layerkit.core.exports import absent_names as _absent_names
from layerkit.datasets import digits

__all__ = ["digits"]
__getattr__ = _absent_names(__name__)
