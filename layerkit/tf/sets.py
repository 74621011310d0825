"""TensorFlow's operations on sets."""

from layerkit.core.exports import export as _export
from layerkit.tf_ops.sets import (
    difference as difference,
    intersection as intersection,
    size as size,
    union as union,
)

_export(__name__)
