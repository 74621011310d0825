"""TensorFlow's operations on the bits of integers."""

from layerkit.core.exports import export as _export
from layerkit.tf_ops.math.elementwise import (
    bitwise_and as bitwise_and,
    bitwise_or as bitwise_or,
    bitwise_xor as bitwise_xor,
    invert as invert,
    left_shift as left_shift,
    right_shift as right_shift,
)

_export(__name__)
