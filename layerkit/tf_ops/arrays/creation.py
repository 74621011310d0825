"""Tensors made from a shape or a range."""

from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor, promote
from layerkit.core.dim import is_known
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_size, as_sizes, refuse
from layerkit.ops.numpy.creation import iota
from layerkit.tf_ops.conversion import convert_to_tensor, dtype_name, operand
from layerkit.tf_ops.publishing import published

_NO_LAYOUTS = "layerkit has no DTensor"


@published("fill")
def fill(dims: Any, value: Any, name: str | None = None, layout: Any = None) -> Any:
    """A tensor of shape `dims` with a scalar `value` at every place."""
    refuse("layout", layout, _NO_LAYOUTS)
    if (x := operand(value)).ndim and x.size != 1:
        raise ShapeError(f"fill: the value must be a scalar, got shape {x.shape}")
    return ops.broadcast_to(ops.reshape(x, ()), as_sizes(dims))


@published("zeros")
def zeros(shape: Any, dtype: Any = "float32", name: str | None = None, layout: Any = None) -> Any:
    """A tensor of zeros, or of empty strings."""
    refuse("layout", layout, _NO_LAYOUTS)
    return fill(shape, "") if (dtype := dtype_name(dtype)) == "string" else ops.zeros(shape, dtype)


@published("ones")
def ones(shape: Any, dtype: Any = "float32", name: str | None = None, layout: Any = None) -> Tensor:
    """A tensor of ones."""
    refuse("layout", layout, _NO_LAYOUTS)
    return ops.ones(shape, dtype_name(dtype))


@published("zeros_like")
def zeros_like(input: Any, dtype: Any = None, name: str | None = None, layout: Any = None) -> Any:
    """Zeros with the shape of `input`, and by default its dtype."""
    refuse("layout", layout, _NO_LAYOUTS)
    x = operand(input)
    dtype = dtype_name(dtype, x.dtype)
    return zeros(ops.shape(x), dtype) if "string" in (dtype, x.dtype) else ops.zeros_like(x, dtype)


@published("ones_like")
def ones_like(input: Any, dtype: Any = None, name: str | None = None, layout: Any = None) -> Any:
    """Ones with the shape of `input`, and by default its dtype."""
    refuse("layout", layout, _NO_LAYOUTS)
    x = operand(input)
    dtype = dtype_name(dtype, x.dtype)
    return ones(ops.shape(x), dtype) if x.dtype == "string" else ops.ones_like(x, dtype)


@published("eye")
def eye(
    num_rows: Any,
    num_columns: Any = None,
    batch_shape: Any = None,
    dtype: Any = "float32",
    name: str | None = None,
) -> Tensor:
    """Matrices (*batch_shape, num_rows, num_columns) with ones on the diagonal."""
    matrix = ops.eye(num_rows, num_columns, dtype=dtype_name(dtype))
    batch = () if batch_shape is None else as_sizes(batch_shape)
    return ops.broadcast_to(matrix, batch + matrix._spec.shape)


@published("range")
def range(
    start: Any, limit: Any = None, delta: Any = 1, dtype: Any = None, name: str | None = "range"
) -> Tensor:
    """start, start + delta, ... short of `limit`. With one number, from 0 up to it."""
    if dtype is None:
        dtype = promote(*[operand(x) for x in (start, limit, delta) if x is not None])[0].dtype
    return ops.arange(start, limit, delta, dtype_name(dtype))


@published("linspace")
def linspace(start: Any, stop: Any, num: Any, name: str | None = None, axis: int = 0) -> Tensor:
    """`num` evenly spaced values from `start` to `stop`, along a new `axis`."""
    first, last = promote(start, stop)
    dtype, count = first.dtype if first._spec.is_float else "float64", as_size(num, "num")
    if is_known(count) and count < 0:
        raise ArgumentError(f"linspace: num cannot be negative, got {count}")
    first, last = (as_tensor(x, "float64")[..., None] for x in (first, last))
    steps = ops.maximum(as_tensor(count - 1, "float64"), 1)
    share = iota(count) / steps
    values = ops.where(share == 1, last, first + (last - first) * share)
    return as_tensor(ops.moveaxis(values, -1, axis), dtype)


@published("meshgrid")
def meshgrid(*args: Any, indexing: str = "xy", name: str | None = None) -> list[Tensor]:
    """Each vector spread over the grid of them all. With "xy" the first two axes are swapped."""
    return ops.meshgrid(*args, indexing=indexing)


@published("one_hot")
def one_hot(
    indices: Any,
    depth: Any,
    on_value: Any = None,
    off_value: Any = None,
    axis: int | None = None,
    dtype: Any = None,
    name: str | None = None,
) -> Any:
    """A new `axis` of `depth` values: `on_value` (1) at each index, and `off_value` (0) elsewhere.

    An index outside [0, depth) gives only `off_value`. The dtype is that of the values, or float32.
    """
    labels, axis = operand(indices), -1 if axis is None else axis
    given = [operand(value) for value in (on_value, off_value) if value is not None]
    if not given:
        return ops.one_hot(labels, depth, axis, dtype_name(dtype))
    dtype = dtype_name(dtype, given[0].dtype)
    on = convert_to_tensor(1 if on_value is None else on_value, dtype)
    off = convert_to_tensor(0 if off_value is None else off_value, dtype)
    return ops.where(ops.one_hot(labels, depth, axis, "bool"), on, off)


@published("sequence_mask")
def sequence_mask(
    lengths: Any, maxlen: Any = None, dtype: Any = "bool", name: str | None = None
) -> Tensor:
    """A new last axis of `maxlen`, by default the largest length, true below each length."""
    lengths = as_tensor(lengths)
    count = as_size(as_tensor(ops.max(lengths, initial=0), "int64") if maxlen is None else maxlen)
    return as_tensor(iota(count) < lengths[..., None], dtype_name(dtype, "bool"))
