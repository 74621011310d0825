"""Taking values by index or by mask, and putting them in. An index is never negative."""

import builtins
import math
from typing import Any, Protocol

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.dim import Shape, public_shape, shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.functions import rules_for
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axis, as_int, as_positive, as_size, as_sizes, one_of
from layerkit.ops.numpy.creation import iota
from layerkit.ops.numpy.gather import GATHER, as_indices, flat_indices
from layerkit.tf_ops.conversion import loose, operand
from layerkit.tf_ops.publishing import published

_POLICIES = ("", "DEFAULT", "ERROR", "IGNORE")


class TensorScatter(Protocol):
    def __call__(
        self,
        tensor: Any,
        indices: Any,
        updates: Any,
        bad_indices_policy: str = "",
        name: str | None = None,
    ) -> Tensor: ...


def _take(x: Any, indices: Any, axis: int) -> Any:
    if rules_for(indices) is not None:
        return ops.take(x, indices, axis)
    if isinstance(x, Tensor):
        return apply(GATHER, (x, as_indices(indices)), (axis, False, False))
    return ops.take(x, flat_indices([as_indices(indices)], (ops.shape(x)[axis],), False), axis)


def _rows_in_batch(x: Any, rows: Tensor, batch_dims: int, depth: int) -> Any:
    """For each example, the slices at its `rows` among the next `depth` axes merged."""
    shape = ops.shape(x)
    batch, length = shape[:batch_dims], math.prod(shape[batch_dims : batch_dims + depth])
    if not shapes_agree(rows._spec.shape[:batch_dims], batch):
        raise ShapeError(
            f"indices must start with the batch axes {public_shape(batch)} of {x.shape}"
        )
    if batch_dims:
        starts = as_tensor(iota(math.prod(batch)), "int64") * length
        rows = rows + ops.reshape(starts, batch + (1,) * (rows.ndim - batch_dims))
    return _take(ops.reshape(x, (math.prod(batch) * length, *shape[batch_dims + depth :])), rows, 0)


@published("gather")
def gather(
    params: Any,
    indices: Any,
    validate_indices: Any = None,
    axis: Any = None,
    batch_dims: int = 0,
    name: str | None = None,
) -> Any:
    """The slices at `indices` along `axis`, by default the first after the batch axes.

    The first `batch_dims` axes of both are matched. Indices are always validated.
    """
    x = operand(params)
    if not batch_dims:
        return _take(x, indices, as_axis(0 if axis is None else axis, x.ndim))
    indices = as_indices(indices)
    batch_dims = as_int(batch_dims, "batch_dims") + (indices.ndim if batch_dims < 0 else 0)
    axis = as_axis(batch_dims if axis is None else axis, x.ndim)
    if not 0 <= batch_dims <= min(axis, indices.ndim):
        raise ShapeError(
            f"gather: batch_dims {batch_dims} is past axis {axis} or the indices' rank"
        )
    rows = flat_indices([indices], (ops.shape(x)[axis],), False, axis)
    y = _rows_in_batch(ops.moveaxis(x, axis, batch_dims), rows, batch_dims, 1)
    return ops.moveaxis(
        y, range(indices.ndim, indices.ndim + axis - batch_dims), range(batch_dims, axis)
    )


def _flattened(indices: Any, shape: Shape, policy: str) -> tuple[Tensor, int, Tensor | None]:
    """Each index vector as one number, their length, and with "IGNORE" which are in range."""
    indices = as_indices(indices)
    if not indices.ndim or (depth := indices._spec.shape[-1]) > len(shape):
        raise ShapeError(
            f"indices of shape {indices.shape} cannot index axes of sizes {public_shape(shape)}"
        )
    if not depth:
        return ops.zeros(indices._spec.shape[:-1], "int64"), 0, None
    valid = None
    if one_of("bad_indices_policy", policy, _POLICIES) == "IGNORE":
        valid = ops.all((indices >= 0) & (indices < as_tensor(list(shape[:depth]))), -1)
        indices = ops.where(valid[..., None], indices, 0)
    return flat_indices(ops.unstack(indices, axis=-1), shape[:depth], False), depth, valid


@published("gather_nd")
def gather_nd(
    params: Any,
    indices: Any,
    batch_dims: int = 0,
    name: str | None = None,
    bad_indices_policy: str = "",
) -> Any:
    """The slices that the vectors along the last axis of `indices` point at.

    The first `batch_dims` axes of both are matched. With the policy "IGNORE", an index that is out
    of range gives zeros.
    """
    x, batch_dims = operand(params), as_int(batch_dims, "batch_dims")
    if not 0 <= batch_dims <= x.ndim:
        raise ShapeError(f"gather_nd: batch_dims {batch_dims} is out of range for {x.shape}")
    rows, depth, valid = _flattened(indices, ops.shape(x)[batch_dims:], bad_indices_policy)
    y = _rows_in_batch(x, rows, batch_dims, depth)
    return (
        y if valid is None else ops.where(valid[(..., *[None] * (y.ndim - valid.ndim))], y, False)
    )


def _scattered(x: Tensor, indices: Any, updates: Any, how: str | None, policy: str) -> Tensor:
    shape, updates = x._spec.shape, as_tensor(updates, x._spec.dtype)
    rows, depth, valid = _flattened(indices, shape, policy)
    wanted, count = rows._spec.shape + shape[depth:], math.prod(shape[:depth])
    if not shapes_agree(updates._spec.shape, wanted):
        raise ShapeError(f"expected updates of shape {public_shape(wanted)}, got {updates.shape}")
    table = ops.reshape(x, (count, *shape[depth:]))
    if valid is not None:  # the others go to a spare row
        table = ops.pad(table, [(0, 1)] + [(0, 0)] * (table.ndim - 1))
        rows = ops.where(valid, rows, count)
    how = "max" if how == "add" and x.dtype == "bool" else how
    return ops.reshape(ops.scatter_update(table, rows[..., None], updates, how)[:count], shape)


@published("scatter_nd")
def scatter_nd(
    indices: Any, updates: Any, shape: Any, bad_indices_policy: str = "", name: str | None = None
) -> Tensor:
    """Zeros of `shape`, with each update added where `gather_nd` would find it."""
    updates = operand(updates)
    return _scattered(ops.zeros(shape, updates.dtype), indices, updates, "add", bad_indices_policy)


def _tensor_scatter(path: str, how: str, what: str, negated: bool = False) -> TensorScatter:
    def call(
        tensor: Any,
        indices: Any,
        updates: Any,
        bad_indices_policy: str = "",
        name: str | None = None,
    ) -> Tensor:
        x = as_tensor(tensor)
        updates = -as_tensor(updates, x.dtype) if negated else updates
        return _scattered(x, indices, updates, how, bad_indices_policy)

    call.__qualname__ = path
    call.__doc__ = f"`tensor`, with {what} where `gather_nd` would find it."
    return published(path)(call)


@published("tensor_scatter_nd_update")
def tensor_scatter_nd_update(
    tensor: Any, indices: Any, updates: Any, name: str | None = None
) -> Tensor:
    """`tensor`, with each update put where `gather_nd` would find it."""
    return _scattered(as_tensor(tensor), indices, updates, None, "")


tensor_scatter_nd_add = _tensor_scatter("tensor_scatter_nd_add", "add", "each update added")
tensor_scatter_nd_sub = _tensor_scatter(
    "tensor_scatter_nd_sub", "add", "each update subtracted", True
)
tensor_scatter_nd_max = _tensor_scatter("tensor_scatter_nd_max", "max", "each larger update put")
tensor_scatter_nd_min = _tensor_scatter("tensor_scatter_nd_min", "min", "each smaller update put")


@published("where")
def where(condition: Any, x: Any = None, y: Any = None, name: str | None = None) -> Any:
    """`x` where the condition holds and `y` elsewhere, with broadcasting.

    With neither, the int64 places (count, rank) where it holds, whose number is read.
    """
    condition = operand(condition)
    if x is not None or y is not None:
        return ops.where(condition, loose(x), loose(y))
    places = as_tensor(ops.stack(ops.nonzero(condition), 1), "int64")
    return places if condition.ndim else places[:, :0]


@published("boolean_mask")
def boolean_mask(
    tensor: Any, mask: Any, axis: Any = None, name: str | None = "boolean_mask"
) -> Any:
    """The slices where `mask` is true. Its axes, which start at `axis`, become one."""
    x, mask = operand(tensor), as_tensor(mask, "bool")
    axis, shape = as_axis(0 if axis is None else axis, x.ndim), ops.shape(x)
    if not mask.ndim or not shapes_agree(shape[axis : axis + mask.ndim], mask._spec.shape):
        raise ShapeError(f"a mask of shape {mask.shape} does not fit {x.shape} at axis {axis}")
    x = ops.reshape(x, (*shape[:axis], mask.size, *shape[axis + mask.ndim :]))
    return ops.take(x, ops.nonzero(ops.ravel(mask))[0], axis)


@published("slice")
def slice(input_: Any, begin: Any, size: Any, name: str | None = None) -> Any:
    """The block of this `size` that starts at `begin`. A size of -1 takes the rest."""
    return ops.slice(operand(input_), begin, size)


@published("strided_slice")
def strided_slice(
    input_: Any,
    begin: Any,
    end: Any,
    strides: Any = None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    var: Any = None,
    name: str | None = None,
) -> Any:
    """`input_[begin[0]:end[0]:strides[0], ...]`.

    Bit i of a mask changes part i: it leaves out the start or the end, or makes the part `...`,
    None, or the single index `begin[i]`. `var` is refused.
    """
    if var is not None:
        raise ArgumentError("strided_slice: `var` is not supported; use variable[...].assign")
    starts, stops = as_sizes(begin), as_sizes(end)
    steps = (1,) * len(starts) if strides is None else as_sizes(strides)
    if not len(starts) == len(stops) == len(steps):
        raise ShapeError(f"strided_slice: {starts}, {stops} and {steps} must be of one length")

    def part(bit: int, start: Any, stop: Any, step: Any) -> Any:
        if (ellipsis_mask | new_axis_mask | shrink_axis_mask) & bit:
            return ... if ellipsis_mask & bit else None if new_axis_mask & bit else start
        return builtins.slice(
            None if begin_mask & bit else start, None if end_mask & bit else stop, step
        )

    return operand(input_)[
        tuple(part(1 << i, *each) for i, each in enumerate(zip(starts, stops, steps)))
    ]


@published("dynamic_partition")
def dynamic_partition(
    data: Any, partitions: Any, num_partitions: int, name: str | None = None
) -> list[Any]:
    """For each number below `num_partitions`, the slices of `data` whose partition it is."""
    x, count = operand(data), as_positive(num_partitions, "num_partitions")
    numbers = flat_indices([as_indices(partitions)], (count,), wraps=False)
    if not numbers.ndim:
        x, numbers = x[None], numbers[None]
    return [boolean_mask(x, numbers == number) for number in range(count)]


@published("dynamic_stitch")
def dynamic_stitch(indices: Any, data: Any, name: str | None = None) -> Tensor:
    """The rows y with `y[indices[k][i]] = data[k][i]`. It reads the largest index."""
    if len(indices) != len(data):
        raise ShapeError(f"dynamic_stitch: got {len(indices)} indices for {len(data)} tensors")
    pairs = [(as_indices(places), as_tensor(x)) for places, x in zip(indices, data)]
    places = ops.concatenate([ops.ravel(each) for each, _ in pairs])
    rows = ops.concatenate([ops.reshape(x, (i.size, *x._spec.shape[i.ndim :])) for i, x in pairs])
    shape = (as_size(ops.max(places, initial=-1) + 1), *rows._spec.shape[1:])
    return _scattered(ops.zeros(shape, rows.dtype), places[:, None], rows, None, "")


@published("unravel_index")
def unravel_index(indices: Any, dims: Any, name: str | None = None) -> Tensor:
    """A row for each axis of the shape `dims`, of the places that flat `indices` have along it."""
    indices, sizes = as_indices(indices), as_sizes(dims)
    checked = as_tensor(flat_indices([indices], (math.prod(sizes),), False), indices.dtype)
    return ops.stack(ops.unravel_index(checked, sizes))
