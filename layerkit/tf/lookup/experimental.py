"""Tables that can change."""

from layerkit.core.exports import export as _export
from layerkit.tf.lookup.tables import (
    DenseHashTable as DenseHashTable,
    MutableHashTable as MutableHashTable,
)

_export(__name__)
