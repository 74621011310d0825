"""Rounding to whole numbers or decimals. Integers are cast to floatx first."""

from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_int
from layerkit.ops.numpy.arithmetic import absolute
from layerkit.ops.numpy.elementwise import Elementwise, unary_float
from layerkit.ops.numpy.floats import copysign

FLOOR = Elementwise("floor")


ROUND = Elementwise("round")


def floor(x: Any) -> Tensor:
    """The largest whole number that is not above `x`, as a float."""
    return unary_float(FLOOR, x)


def ceil(x: Any) -> Tensor:
    """The smallest whole number that is not below `x`, as a float."""
    return -floor(-1.0 * as_tensor(x))


def round(x: Any, decimals: int = 0) -> Tensor:
    """`x` to a number of decimal places, with ties going to even. The dtype is kept.

    Args:
        x: A tensor.
        decimals: The number of places. A negative one rounds to tens, hundreds and so on.
    """
    x, decimals = as_tensor(x), as_int(decimals, "decimals")
    if decimals >= 0 and not x._spec.is_float:
        return x
    if not decimals:
        return unary_float(ROUND, x)
    scale = 10.0 ** min(abs(decimals), 38)
    if decimals > 0:
        return unary_float(ROUND, x * scale) / scale
    return as_tensor(unary_float(ROUND, x / scale) * scale, x.dtype)


def trunc(x: Any) -> Tensor:
    """`x` less its fraction. The dtype is kept."""
    x = as_tensor(x)
    return copysign(floor(absolute(x)), x) if x._spec.is_float else x
