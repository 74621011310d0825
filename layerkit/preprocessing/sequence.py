"""An older name for `layerkit.utils.pad_sequences`."""

from layerkit.core.exports import export as _export
from layerkit.utils.arrays import pad_sequences as pad_sequences

_export(__name__)
