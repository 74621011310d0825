"""An older name for `layerkit.utils.pad_sequences`."""

from layerkit.core.exports import absent_names
from layerkit.utils.arrays import pad_sequences

__all__ = ["pad_sequences"]
__getattr__ = absent_names(__name__)
