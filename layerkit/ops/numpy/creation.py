"""Tensors made from a shape."""

import math
import sys
from typing import Any

import numpy as np

from layerkit.core.conversion import as_tensor, scalar
from layerkit.core.dim import Dim, Size, is_known
from layerkit.core.dispatch import apply
from layerkit.core.dtypes import ITEM_BYTES, floatx, standardize_dtype
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError
from layerkit.core.registry import Kernel, Op
from layerkit.core.spec import Spec
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor, TensorLike, wrap
from layerkit.core.validation import as_size, as_sizes, check_shape
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.shapes import BROADCAST_TO, broadcast_to, expand_dims, shape as shape_of

# An unknown size used as a number. It is only ever symbolic: a known size is an ordinary int.
SIZE = Op("size", attributes=["size"], rule=lambda size: Spec((), "int32"), kernel=None)
IOTA = Op(
    "iota",
    attributes=["size", "dtype"],
    rule=lambda size, dtype: Spec(check_shape((size,)), dtype),
    kernel=lambda _, size, dtype: Kernel("iota", "any", count=size, item_bytes=ITEM_BYTES[dtype]),
)


def iota(size: Size, reach: Size = 0) -> Tensor:
    """0, 1, ..., size - 1, as int32 if they fit, and so does the `reach` of sums made of them."""
    is_long = any(is_known(count) and count >= 2**31 for count in (size, reach))
    return apply(IOTA, (), (size, "int64" if is_long else "int32"))


def _filled(shape: Any, value: int, dtype: Any) -> Tensor:
    one_value = scalar(value, standardize_dtype(dtype))
    if not (shape := as_sizes(shape)):
        return wrap(one_value._data, one_value._spec)
    return apply(BROADCAST_TO, (one_value,), (shape,))


def _dtype_like(x: Any, dtype: Any) -> Any:
    return (
        dtype if dtype is not None else x.dtype if isinstance(x, TensorLike) else as_tensor(x).dtype
    )


def zeros(shape: Any, dtype: Any = None) -> Tensor:
    """A tensor of zeros.

    Args:
        shape: The sizes.
        dtype: By default, floatx.
    """
    return _filled(shape, 0, dtype)


def ones(shape: Any, dtype: Any = None) -> Tensor:
    """A tensor of ones.

    Args:
        shape: The sizes.
        dtype: By default, floatx.
    """
    return _filled(shape, 1, dtype)


def full(shape: Any, fill_value: Any, dtype: Any = None) -> Tensor:
    """A tensor with one value at every place.

    Args:
        shape: The sizes.
        fill_value: A number, or a tensor that broadcasts to the shape.
        dtype: By default, floatx.
    """
    return broadcast_to(as_tensor(fill_value, standardize_dtype(dtype)), shape)


def zeros_like(x: Any, dtype: Any = None) -> Tensor:
    """Zeros with the shape and dtype of `x`.

    Args:
        x: A tensor.
        dtype: By default, that of `x`.
    """
    return zeros(shape_of(x), _dtype_like(x, dtype))


def ones_like(x: Any, dtype: Any = None) -> Tensor:
    """Ones with the shape and dtype of `x`.

    Args:
        x: A tensor.
        dtype: By default, that of `x`.
    """
    return ones(shape_of(x), _dtype_like(x, dtype))


def full_like(x: Any, fill_value: Any, dtype: Any = None) -> Tensor:
    """`fill_value` with the shape and dtype of `x`.

    Args:
        x: A tensor.
        fill_value: A number, or a tensor that broadcasts to the shape.
        dtype: By default, that of `x`.
    """
    return full(shape_of(x), fill_value, _dtype_like(x, dtype))


def _bound(value: Any) -> Any:
    if type(value) is SymbolicTensor:
        return as_size(value)
    value = value.item() if hasattr(value, "item") and np.size(value) == 1 else value
    if not isinstance(value, int | float | Dim):
        raise DTypeError(f"arange: expected single numbers, got {value!r}")
    if not isinstance(value, Dim) and not abs(value) <= sys.float_info.max:
        raise ArgumentError(f"arange: expected finite numbers, got {value}")
    return value


def arange(start: Any, stop: Any = None, step: Any = None, dtype: Any = None) -> Tensor:
    """start, start + step, ... short of `stop`. With one number, from 0 up to it.

    Args:
        start: The first value; or if it is alone, `stop`.
        stop: The end, which is left out.
        step: By default, 1.
        dtype: By default floatx if any of the three is a float, and otherwise an integer dtype.
    """
    if stop is None:
        start, stop = 0, start
    start, stop, step = bounds = [_bound(x) for x in (start, stop, 1 if step is None else step)]
    if step == 0:
        raise ArgumentError("arange: the step cannot be 0")
    if any(isinstance(x, float) for x in bounds):
        steps = min(max((float(stop) - float(start)) / step, 0), 2**63)
        natural, working, count = floatx(), "float64", math.ceil(steps)
    else:
        natural = working = (
            "int64" if any(is_known(x) and abs(x) >= 2**31 for x in bounds) else "int32"
        )
        count = stop - start if step == 1 else -((start - stop) // step)
    values = iota(max(count, 0) if is_known(count) else count)
    if step != 1:
        values = as_tensor(values, working) * step
    if start != 0:
        values = as_tensor(values, working) + start
    return as_tensor(values, natural if dtype is None else standardize_dtype(dtype))


def _diagonal_numbers(rows: Any, columns: Any) -> Tensor:
    """At each place of a matrix, how far above the main diagonal it is."""
    return iota(as_size(rows if columns is None else columns)) - expand_dims(iota(as_size(rows)), 1)


def eye(N: Any, M: Any = None, k: Any = 0, dtype: Any = None) -> Tensor:
    """An N by M matrix with ones on diagonal `k`.

    Args:
        N: The number of rows.
        M: The number of columns; by default, `N`.
        k: The diagonal: 0 is the main one, and those above it are positive.
        dtype: By default, floatx.
    """
    return as_tensor(_diagonal_numbers(N, M) == k, standardize_dtype(dtype))


def identity(n: Any, dtype: Any = None) -> Tensor:
    """The n by n identity matrix.

    Args:
        n: The number of rows and of columns.
        dtype: By default, floatx.
    """
    return eye(n, dtype=dtype)


def tri(N: Any, M: Any = None, k: Any = 0, dtype: Any = None) -> Tensor:
    """An N by M matrix with ones on and below diagonal `k`.

    Args:
        N: The number of rows.
        M: The number of columns; by default, `N`.
        k: The diagonal: 0 is the main one, and those above it are positive.
        dtype: By default, floatx.
    """
    return as_tensor(_diagonal_numbers(N, M) <= k, standardize_dtype(dtype))


def _diagonals_of(x: Tensor) -> Tensor:
    if not x.ndim:
        raise ShapeError("a scalar has no triangle: expected a matrix, or a stack of them")
    return _diagonal_numbers(x._spec.shape[-min(x.ndim, 2)], x._spec.shape[-1])


def tril(x: Any, k: Any = 0) -> Tensor:
    """`x` with zeros above diagonal `k` of its last two axes.

    Args:
        x: A tensor.
        k: The diagonal: 0 is the main one, and those above it are positive.
    """
    x = as_tensor(x)
    return where(_diagonals_of(x) <= k, x, False)


def triu(x: Any, k: Any = 0) -> Tensor:
    """`x` with zeros below diagonal `k` of its last two axes.

    Args:
        x: A tensor.
        k: The diagonal: 0 is the main one, and those above it are positive.
    """
    x = as_tensor(x)
    return where(_diagonals_of(x) >= k, x, False)


def empty(shape: Any, dtype: Any = None) -> Tensor:
    """The same as `zeros`, since a tensor cannot be filled in afterwards.

    Args:
        shape: The sizes.
        dtype: By default, floatx.
    """
    return zeros(shape, dtype)


def empty_like(x: Any, dtype: Any = None) -> Tensor:
    """The same as `zeros_like`.

    Args:
        x: A tensor.
        dtype: By default, that of `x`.
    """
    return zeros_like(x, dtype)
