"""Quantiles, with NumPy's methods."""

import math
from typing import Any

from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.core.validation import as_axes, check_choice
from layerkit.ops.numpy.arithmetic import clip
from layerkit.ops.numpy.gather import take_along_axis
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.reductions import sum
from layerkit.ops.numpy.rounding import ceil, floor, round
from layerkit.ops.numpy.shapes import moveaxis, ravel, reshape
from layerkit.ops.numpy.sorting import sort

# From the exact place of a quantile among the sorted values, the place that is read.
_METHODS = {
    "linear": lambda place: place,
    "lower": floor,
    "higher": ceil,
    "midpoint": lambda place: (floor(place) + ceil(place)) / 2,
    "nearest": round,
}


def _quantile(
    x: Any, q: Any, axis: Any, method: str, keepdims: bool, whole: int, skips_nan: bool
) -> Tensor:
    check_choice(method, _METHODS, "method")
    x, levels = as_float(x), as_tensor(q, "float64")
    if not isinstance(q, TensorLike) and not all(
        0 <= each <= whole for each in levels._view().flat
    ):
        raise ArgumentError(f"q must be from 0 to {whole}, got {q}")
    shape, axes = x._spec.shape, as_axes(axis, x.ndim)
    others = [size for i, size in enumerate(shape) if i not in axes]
    if (length := math.prod(shape[i] for i in axes)) == 0:
        raise ShapeError(f"an empty axis has no quantiles, got shape {x.shape}")
    rows = sort(reshape(moveaxis(x, axes, range(-len(axes), 0)), (*others, length)))
    count = sum(rows == rows, -1, keepdims=True)
    place = _METHODS[method]((count - 1) * (ravel(levels) / whole))
    below, above = (
        take_along_axis(rows, clip(as_tensor(end(place), "int32"), 0, length - 1), -1)
        for end in (floor, ceil)
    )
    fraction = as_tensor(place - floor(place), x.dtype)
    y = where(fraction == 0, below, below * (1 - fraction) + above * fraction)
    y = y if skips_nan else where(count < length, math.nan, y)
    kept = [1 if i in axes else size for i, size in enumerate(shape)] if keepdims else others
    return reshape(moveaxis(y, -1, 0), (*levels._spec.shape, *kept))


def quantile(
    x: Any, q: Any, axis: Any = None, method: str = "linear", keepdims: bool = False
) -> Tensor:
    """The value below which a share `q` of the values lie. The axes of `q` come first.

    Args:
        x: A tensor.
        q: A share from 0 to 1, or a vector of them.
        axis: The axis or axes to reduce; by default, all.
        method: Between two values, "linear", "lower", "higher", "midpoint" or "nearest".
        keepdims: Whether the reduced axes stay, with size 1.
    """
    return _quantile(x, q, axis, method, keepdims, whole=1, skips_nan=False)


def percentile(
    x: Any, q: Any, axis: Any = None, method: str = "linear", keepdims: bool = False
) -> Tensor:
    """`quantile`, for `q` from 0 to 100.

    Args:
        x: A tensor.
        q: A number from 0 to 100, or a vector of them.
        axis: The axis or axes to reduce; by default, all.
        method: Between two values, "linear", "lower", "higher", "midpoint" or "nearest".
        keepdims: Whether the reduced axes stay, with size 1.
    """
    return _quantile(x, q, axis, method, keepdims, whole=100, skips_nan=False)


def median(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """The middle value, or the mean of the middle two.

    Args:
        x: A tensor.
        axis: The axis or axes to reduce; by default, all.
        keepdims: Whether the reduced axes stay, with size 1.
    """
    return quantile(x, 0.5, axis, keepdims=keepdims)


def nanquantile(
    x: Any, q: Any, axis: Any = None, method: str = "linear", keepdims: bool = False
) -> Tensor:
    """`quantile` of the values that are not NaN.

    Args:
        x: A tensor.
        q: A share from 0 to 1, or a vector of them.
        axis: The axis or axes to reduce; by default, all.
        method: Between two values, "linear", "lower", "higher", "midpoint" or "nearest".
        keepdims: Whether the reduced axes stay, with size 1.
    """
    return _quantile(x, q, axis, method, keepdims, whole=1, skips_nan=True)


def nanpercentile(
    x: Any, q: Any, axis: Any = None, method: str = "linear", keepdims: bool = False
) -> Tensor:
    """`percentile` of the values that are not NaN.

    Args:
        x: A tensor.
        q: A number from 0 to 100, or a vector of them.
        axis: The axis or axes to reduce; by default, all.
        method: Between two values, "linear", "lower", "higher", "midpoint" or "nearest".
        keepdims: Whether the reduced axes stay, with size 1.
    """
    return _quantile(x, q, axis, method, keepdims, whole=100, skips_nan=True)


def nanmedian(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """`median` of the values that are not NaN.

    Args:
        x: A tensor.
        axis: The axis or axes to reduce; by default, all.
        keepdims: Whether the reduced axes stay, with size 1.
    """
    return nanquantile(x, 0.5, axis, keepdims=keepdims)
