"""Reductions that pass over NaN. If nothing else is there, they give NaN, or -1 for a place."""

import math
from typing import Any

from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.tensor import Tensor
from layerkit.ops.numpy.arithmetic import square
from layerkit.ops.numpy.cumulative import cumprod, cumsum
from layerkit.ops.numpy.exponential import root
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.reductions import any, argmax, max, min, prod, sum


def _filled(x: Any, value: float) -> Tensor:
    x = as_tensor(x)
    return where(x == x, x, value) if x._spec.is_float else x


def nansum(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """`sum`, with NaN as 0.

    Args:
        x: A tensor.
        axis: The axis or axes to reduce; by default, all.
        keepdims: Whether the reduced axes stay, with size 1.
    """
    return sum(_filled(x, 0), axis, keepdims)


def nanprod(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """`prod`, with NaN as 1.

    Args:
        x: A tensor.
        axis: The axis or axes to reduce; by default, all.
        keepdims: Whether the reduced axes stay, with size 1.
    """
    return prod(_filled(x, 1), axis, keepdims)


def nancumsum(x: Any, axis: int | None = None, dtype: Any = None) -> Tensor:
    """`cumsum`, with NaN as 0.

    Args:
        x: A tensor.
        axis: The axis to run along; by default, the flattened tensor.
        dtype: That of the result.
    """
    return cumsum(_filled(x, 0), axis, dtype)


def nancumprod(x: Any, axis: int | None = None, dtype: Any = None) -> Tensor:
    """`cumprod`, with NaN as 1.

    Args:
        x: A tensor.
        axis: The axis to run along; by default, the flattened tensor.
        dtype: That of the result.
    """
    return cumprod(_filled(x, 1), axis, dtype)


def nanmean(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """`mean` of the values that are not NaN.

    Args:
        x: A tensor.
        axis: The axis or axes to reduce; by default, all.
        keepdims: Whether the reduced axes stay, with size 1.
    """
    x = as_float(x)
    return nansum(x, axis, keepdims) / sum(x == x, axis, keepdims)


def nanvar(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """`var` of the values that are not NaN.

    Args:
        x: A tensor.
        axis: The axis or axes to reduce; by default, all.
        keepdims: Whether the reduced axes stay, with size 1.
    """
    x = as_float(x)
    deviations = where(x == x, x - nanmean(x, axis, keepdims=True), 0)
    return sum(square(deviations), axis, keepdims) / sum(x == x, axis, keepdims)


def nanstd(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """`std` of the values that are not NaN.

    Args:
        x: A tensor.
        axis: The axis or axes to reduce; by default, all.
        keepdims: Whether the reduced axes stay, with size 1.
    """
    return root(nanvar(x, axis, keepdims))


def _extreme(reduce: Any, worst: float, x: Any, axis: Any, keepdims: bool) -> Tensor:
    x = as_tensor(x)
    best = reduce(_filled(x, worst), axis, keepdims)
    return where(any(x == x, axis, keepdims), best, math.nan) if x._spec.is_float else best


def nanmax(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """`max` of the values that are not NaN.

    Args:
        x: A tensor.
        axis: The axis or axes to reduce; by default, all.
        keepdims: Whether the reduced axes stay, with size 1.
    """
    return _extreme(max, -math.inf, x, axis, keepdims)


def nanmin(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """`min` of the values that are not NaN.

    Args:
        x: A tensor.
        axis: The axis or axes to reduce; by default, all.
        keepdims: Whether the reduced axes stay, with size 1.
    """
    return _extreme(min, math.inf, x, axis, keepdims)


def _place(extreme: Any, x: Any, axis: int | None, keepdims: bool) -> Tensor:
    x = as_tensor(x)
    is_best = x == extreme(x, axis, True)
    return where(any(is_best, axis, keepdims), argmax(is_best, axis, keepdims), -1)


def nanargmax(x: Any, axis: int | None = None, keepdims: bool = False) -> Tensor:
    """`argmax` of the values that are not NaN.

    Args:
        x: A tensor.
        axis: The axis to search along; by default, the flattened tensor.
        keepdims: Whether the reduced axes stay, with size 1.
    """
    return _place(nanmax, x, axis, keepdims)


def nanargmin(x: Any, axis: int | None = None, keepdims: bool = False) -> Tensor:
    """`argmin` of the values that are not NaN.

    Args:
        x: A tensor.
        axis: The axis to search along; by default, the flattened tensor.
        keepdims: Whether the reduced axes stay, with size 1.
    """
    return _place(nanmin, x, axis, keepdims)
