"""The functions of `tf.sparse`. Entries may come in any order."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.dispatch import apply
from layerkit.core.dtypes import STRING
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.tree import flatten, map_nest
from layerkit.core.validation import as_axes, as_axis, as_sizes, one_of, whole_number
from layerkit.ops.numpy.gather import GATHER, as_indices
from layerkit.ops.sparse.composite import filler
from layerkit.ops.sparse.ragged_tensor import RaggedTensor
from layerkit.ops.sparse.sparse_tensor import SparseTensor
from layerkit.tf_ops.conversion import dtype_name, operand
from layerkit.tf_ops.publishing import published
from layerkit.tf_ops.strings.mapping import one_string, rows_in_shape


def _sparse(x: Any) -> SparseTensor:
    if not isinstance(x, SparseTensor):
        raise DTypeError(
            f"expected a SparseTensor, got {type(x).__name__}: use tf.sparse.from_dense"
        )
    return x


def _flat(x: SparseTensor) -> Tensor:
    return as_tensor(x._flat(range(x.ndim)), "int64")


def _at(flat: Tensor, values: Any, shape: Sequence[int]) -> SparseTensor:
    return SparseTensor(ops.stack(ops.unravel_index(flat, shape), 1), values, shape)


def _picked(x: SparseTensor, which: Any) -> SparseTensor:
    return x._replace(values=x.values[which], _places=[places[which] for places in x._places])


def _groups(flat: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct places in rising order, and which of them each entry has."""
    rising = ops.sort(flat)
    distinct = rising[rising != ops.pad(rising, (1, 0), constant_values=-1)[:-1]]
    return distinct, ops.searchsorted(distinct, flat)


@published("sparse.from_dense")
def from_dense(tensor: Any, name: str | None = None) -> SparseTensor:
    """The values that are not 0 or ""."""
    return SparseTensor.from_dense(operand(tensor))


@published("sparse.to_dense")
def to_dense(
    sp_input: Any, default_value: Any = None, validate_indices: bool = True, name: str | None = None
) -> Any:
    """A dense tensor, with `default_value` (0 or "") where there is no entry.

    With `validate_indices`, two entries at one place are refused. Otherwise the last counts.
    """
    x = _sparse(sp_input)
    if validate_indices and len(_groups(_flat(x))[0]) < x.values.size:
        raise ArgumentError("two entries have the same index. To add them up, use its to_dense().")
    default = filler(x.values, default_value)
    if x.dtype != STRING:
        return ops.scatter_update(ops.broadcast_to(default, x.shape), x.indices, x.values)
    numbers = to_dense(x.with_values(ops.arange(1, x.values.size + 1)), validate_indices=False)
    return ops.pad(x.values, (1, 0), constant_values=default)[numbers]


@published("sparse.to_indicator")
def to_indicator(sp_input: Any, vocab_size: Any, name: str | None = None) -> Tensor:
    """For ids along the last axis, a dense last axis of `vocab_size` that is True at each."""
    x = _sparse(sp_input)
    indices = ops.stack([*x._places[:-1], x.values], 1)
    shape = (*x.shape[:-1], whole_number("vocab_size", vocab_size))
    return to_dense(SparseTensor(indices, ops.ones(x.values.size, "bool"), shape), None, False)


@published("sparse.eye")
def eye(
    num_rows: Any, num_columns: Any = None, dtype: Any = "float32", name: str | None = None
) -> SparseTensor:
    """A matrix with ones on its diagonal."""
    shape = as_sizes((num_rows, num_rows if num_columns is None else num_columns))
    steps = ops.arange(min(shape))
    return SparseTensor(
        ops.stack([steps, steps], 1), ops.ones_like(steps, dtype_name(dtype)), shape
    )


@published("sparse.reorder")
def reorder(sp_input: Any, name: str | None = None) -> SparseTensor:
    """The same tensor, with its entries in row-major order."""
    return _picked(_sparse(sp_input), ops.argsort(_flat(sp_input)))


@published("sparse.retain")
def retain(sp_input: Any, to_retain: Any) -> SparseTensor:
    """The entries for which the boolean vector is True."""
    return _picked(_sparse(sp_input), as_tensor(to_retain, "bool"))


@published("sparse.map_values")
def map_values(op: Callable[..., Any], *args: Any, **kwargs: Any) -> SparseTensor:
    """`op` of the values of sparse tensors, which have the same entries and may be in nests."""
    found = [x for x in flatten((args, kwargs)) if isinstance(x, SparseTensor)]
    if not found:
        raise DTypeError("map_values needs a SparseTensor among its arguments")
    for x in found[1:]:
        if x.shape != found[0].shape or _flat(x).tolist() != _flat(found[0]).tolist():
            raise ShapeError("map_values needs sparse tensors with the same shape and indices")
    args, kwargs = map_nest(
        lambda x: x.values if isinstance(x, SparseTensor) else x, (args, kwargs)
    )
    return found[0].with_values(op(*args, **kwargs))


@published("sparse.reshape")
def reshape(sp_input: Any, shape: Any, name: str | None = None) -> Any:
    """The same values in another shape, one of whose sizes may be -1."""
    return ops.reshape(_sparse(sp_input), shape)


@published("sparse.expand_dims")
def expand_dims(sp_input: Any, axis: Any = None, name: str | None = None) -> Any:
    """With a new axis of size 1, by default the last."""
    x = _sparse(sp_input)
    place = as_axis(-1 if axis is None else axis, x.ndim + 1)
    return ops.reshape(x, (*x.shape[:place], 1, *x.shape[place:]))


@published("sparse.transpose")
def transpose(sp_input: Any, perm: Any = None, name: str | None = None) -> SparseTensor:
    """With the axes in the order `perm`; by default, reversed."""
    return reorder(ops.transpose(_sparse(sp_input), perm))


@published("sparse.reset_shape")
def reset_shape(sp_input: Any, new_shape: Any = None) -> SparseTensor:
    """The same entries in a larger shape, or by default in the smallest that holds them."""
    x = _sparse(sp_input)
    if new_shape is None:
        return SparseTensor(x.indices, x.values, ops.max(x.indices, 0, initial=-1) + 1)
    shape = as_sizes(new_shape)
    if len(shape) != x.ndim or any(new < old for new, old in zip(shape, x.shape)):
        raise ShapeError(f"new_shape must be at least {x.shape}, got {shape}")
    return SparseTensor(x.indices, x.values, shape)


@published("sparse.slice")
def slice(sp_input: Any, start: Any, size: Any, name: str | None = None) -> SparseTensor:
    """The block of `size` from `start`, or as much of it as there is."""
    x, starts, sizes = _sparse(sp_input), as_sizes(start), as_sizes(size)
    if not len(starts) == len(sizes) == x.ndim or min(starts + sizes) < 0:
        raise ShapeError(f"expected a start and a size for each axis of {x.shape}: {start}, {size}")
    shape = [max(min(n, whole - first), 0) for n, whole, first in zip(sizes, x.shape, starts)]
    indices = x.indices - list(starts)
    kept = ops.all((indices >= 0) & (indices < shape), 1)
    return SparseTensor(indices[kept], x.values[kept], shape)


@published("sparse.split")
def split(
    sp_input: Any = None, num_split: Any = None, axis: Any = None, name: str | None = None
) -> list[SparseTensor]:
    """`num_split` parts along `axis`. If they cannot be equal, the first ones are longer by 1."""
    x, count = _sparse(sp_input), whole_number("num_split", num_split)
    axis = as_axis(axis, x.ndim)
    each, longer = divmod(x.shape[axis], count)
    if not each:
        raise ShapeError(f"axis {axis} of shape {x.shape} is too short for {count} parts")
    parts = []
    for index in range(count):
        start, size = [0] * x.ndim, list(x.shape)
        start[axis], size[axis] = index * each + min(index, longer), each + (index < longer)
        parts.append(slice(x, start, size))
    return parts


@published("sparse.concat")
def concat(
    axis: Any,
    sp_inputs: Sequence[Any],
    expand_nonconcat_dims: bool = False,
    name: str | None = None,
) -> SparseTensor:
    """Joined along `axis`. Other axes must agree, or with the option grow to the longest."""
    parts = list(map(_sparse, sp_inputs))
    if len({x.ndim for x in parts}) != 1:
        raise ShapeError(f"expected tensors of one rank, got shapes {[x.shape for x in parts]}")
    axis = as_axis(axis, parts[0].ndim)
    if expand_nonconcat_dims:
        most = [max(sizes) for sizes in zip(*(x.shape for x in parts))]
        parts = [reset_shape(x, [*most[:axis], x.shape[axis], *most[axis + 1 :]]) for x in parts]
    return reorder(ops.concatenate(parts, axis))


@published("sparse.fill_empty_rows")
def fill_empty_rows(
    sp_input: Any, default_value: Any, name: str | None = None
) -> tuple[SparseTensor, Tensor]:
    """With `default_value` at the start of each empty row; and which rows those were."""
    x = _sparse(sp_input)
    empty = ops.segment_sum(ops.ones(x.values.size, "int32"), x._places[0], len(x)) == 0
    rows = ops.nonzero(empty)[0]
    indices = ops.concatenate([x.indices, ops.pad(rows[:, None], [(0, 0), (0, x.ndim - 1)])])
    added = ops.broadcast_to(filler(x.values, default_value), rows.shape)
    return reorder(SparseTensor(indices, ops.concatenate([x.values, added]), x.shape)), empty


def _aligned(a: Any, b: Any) -> tuple[Tensor, Tensor, Tensor]:
    """The places that either has, and the values of each there."""
    if _sparse(a).shape != _sparse(b).shape:
        raise ShapeError(f"expected sparse tensors of one shape, got {a.shape} and {b.shape}")
    flat, ids = _groups(ops.concatenate([_flat(a), _flat(b)]))
    first = ops.segment_sum(a.values, ids[: a.values.size], len(flat))
    return flat, first, ops.segment_sum(b.values, ids[a.values.size :], len(flat))


@published("sparse.add")
def add(a: Any, b: Any, threshold: Any = 0) -> Any:
    """The sum, which is dense if either is. Entries that meet and sum below `threshold` go."""
    if not (isinstance(a, SparseTensor) and isinstance(b, SparseTensor)):
        _sparse(a if isinstance(a, SparseTensor) else b)
        return ops.add(a, b)
    flat, first, second = _aligned(a, b)
    met = ops.isin(flat, _flat(a)) & ops.isin(flat, _flat(b)) if threshold else False
    kept = ~(met & (ops.abs(total := first + second) < threshold))
    return retain(_at(flat, total, a.shape), kept)


@published("sparse.maximum")
def maximum(sp_a: Any, sp_b: Any, name: str | None = None) -> SparseTensor:
    """The greater value at each place where either has an entry."""
    flat, first, second = _aligned(sp_a, sp_b)
    return _at(flat, ops.maximum(first, second), sp_a.shape)


@published("sparse.minimum")
def minimum(sp_a: Any, sp_b: Any, name: str | None = None) -> SparseTensor:
    """The lesser value at each place where either has an entry."""
    flat, first, second = _aligned(sp_a, sp_b)
    return _at(flat, ops.minimum(first, second), sp_a.shape)


def _reduce(segments: Any, x: SparseTensor, axis: Any, keepdims: Any, stays_sparse: bool) -> Any:
    axes = as_axes(axis, x.ndim) or range(x.ndim)
    flat, ids = _groups(x._flat([i for i in range(x.ndim) if i not in axes]))
    values = segments(x.values, ids, len(flat))
    shape = [1 if i in axes else n for i, n in enumerate(x.shape) if keepdims or i not in axes]
    if stays_sparse:
        return _at(flat, values, shape or [1])
    return ops.reshape(ops.scatter(flat[:, None], values, (math.prod(shape),)), shape)


@published("sparse.reduce_sum")
def reduce_sum(
    sp_input: Any,
    axis: Any = None,
    keepdims: bool | None = None,
    output_is_sparse: bool = False,
    name: str | None = None,
) -> Any:
    """The sum over some axes, or all: dense, unless `output_is_sparse`."""
    return _reduce(ops.segment_sum, _sparse(sp_input), axis, keepdims, output_is_sparse)


@published("sparse.reduce_max")
def reduce_max(
    sp_input: Any,
    axis: Any = None,
    keepdims: bool | None = None,
    output_is_sparse: bool = False,
    name: str | None = None,
) -> Any:
    """As `reduce_sum`, but the greatest of the entries alone, and 0 where there are none."""
    return _reduce(ops.segment_max, _sparse(sp_input), axis, keepdims, output_is_sparse)


@published("sparse.softmax")
def softmax(sp_input: Any, name: str | None = None) -> SparseTensor:
    """The softmax along the last axis, of the entries alone."""
    x = reorder(sp_input)
    rows, ids = _groups(x._flat(range(x.ndim - 1)))
    powers = ops.exp(x.values - ops.stop_gradient(ops.segment_max(x.values, ids, len(rows)))[ids])
    return x.with_values(powers / ops.segment_sum(powers, ids, len(rows))[ids])


@published("sparse.sparse_dense_matmul")
def sparse_dense_matmul(
    sp_a: Any, b: Any, adjoint_a: bool = False, adjoint_b: bool = False, name: str | None = None
) -> Tensor:
    """The product of two matrices of which one is sparse, each transposed if it says so."""
    _sparse(sp_a if isinstance(sp_a, SparseTensor) else b)
    a, b = operand(sp_a), operand(b)
    if (a.ndim, b.ndim) != (2, 2):
        raise ShapeError(f"expected two matrices, got shapes {a.shape} and {b.shape}")
    return ops.matmul(ops.transpose(a) if adjoint_a else a, ops.transpose(b) if adjoint_b else b)


@published("sparse.sampled_addmm")
def sampled_addmm(
    indices: Any,
    values: Any,
    dense_shape: Any,
    mat1: Any,
    mat2: Any,
    beta: Any = 1.0,
    alpha: Any = 1.0,
    output_type: Any = "float32",
) -> tuple[Tensor, Tensor, Tensor]:
    """The indices, `beta * values + alpha * (mat1 @ mat2)` at them, and the shape.

    `indices` is (..., entries, 2), with the same batch axes as the matrices.
    """
    dtype, places = dtype_name(output_type), as_indices(indices)
    a, b = as_tensor(mat1, dtype), ops.swapaxes(as_tensor(mat2, dtype), -1, -2)
    if as_sizes(dense_shape) != (a.shape[-2], b.shape[-2]):
        raise ShapeError(f"the product has shape {a.shape[-2], b.shape[-2]}, not {dense_shape}")
    rows = ops.take_along_axis(a, places[..., :1], -2)
    products = ops.sum(rows * ops.take_along_axis(b, places[..., 1:], -2), -1)
    return places, beta * as_tensor(values, dtype) + alpha * products, as_tensor(dense_shape)


def _segments(power: float, data: Any, indices: Any, segment_ids: Any, count: Any) -> Tensor:
    rows = apply(GATHER, (as_tensor(data), as_indices(indices)), (0, False, False))
    sums = ops.segment_sum(rows, segment_ids, count)
    if not power:
        return sums
    ones = ops.ones((*rows._spec.shape[:1], *[1] * (rows.ndim - 1)), rows.dtype)
    return sums / ops.maximum(ops.segment_sum(ones, segment_ids, sums._spec.shape[0]), 1) ** power


@published("sparse.segment_sum")
def segment_sum(
    data: Any,
    indices: Any,
    segment_ids: Any,
    num_segments: Any = None,
    name: str | None = None,
    sparse_gradient: bool = False,
) -> Tensor:
    """For each id, the sum of the rows `data[indices]` with it. `sparse_gradient` is a hint."""
    return _segments(0, data, indices, segment_ids, num_segments)


@published("sparse.segment_mean")
def segment_mean(
    data: Any,
    indices: Any,
    segment_ids: Any,
    num_segments: Any = None,
    name: str | None = None,
    sparse_gradient: bool = False,
) -> Tensor:
    """`segment_sum` over the number of rows."""
    return _segments(1, data, indices, segment_ids, num_segments)


@published("sparse.segment_sqrt_n")
def segment_sqrt_n(
    data: Any,
    indices: Any,
    segment_ids: Any,
    num_segments: Any = None,
    name: str | None = None,
    sparse_gradient: bool = False,
) -> Tensor:
    """`segment_sum` over the square root of the number of rows."""
    return _segments(0.5, data, indices, segment_ids, num_segments)


def as_ragged_rows(x: Any) -> Any:
    """A sparse, ragged or dense matrix as the entries of each row."""
    if (x := operand(x)).ndim != 2:
        raise ShapeError(f"expected a matrix, got shape {x.shape}")
    if isinstance(x, SparseTensor):
        x = reorder(x)
        return RaggedTensor.from_value_rowids(x.values, x.indices[:, 0], len(x))
    return x if isinstance(x, RaggedTensor) else RaggedTensor.from_tensor(x)


@published("sparse.bincount")
def bincount(
    values: Any,
    weights: Any = None,
    axis: int = 0,
    minlength: Any = None,
    maxlength: Any = None,
    binary_output: bool = False,
    name: str | None = None,
) -> SparseTensor:
    """How often each whole number occurs, or the sum of its `weights`.

    Args:
        axis: 0 to count over everything, or -1 within each row of a matrix.
        minlength, maxlength: Bounds on the last axis. Numbers from `maxlength` up are left out.
        binary_output: Whether each count is just 1.
    """
    if weights is not None and binary_output:
        raise ArgumentError("give weights or binary_output, not both")
    x = operand(values)
    by_row = one_of("axis", axis, (None, 0, -1)) == -1 and x.ndim > 1

    def flat(y: Any) -> Tensor:
        y = as_ragged_rows(y) if by_row else operand(y)
        y = y.flat_values if isinstance(y, RaggedTensor) else y
        return reorder(y).values if isinstance(y, SparseTensor) else ops.ravel(y)

    ids = flat(x)
    amounts = ops.ones_like(ids) if weights is None else flat(weights)
    if not ids.dtype.is_integer or amounts.shape != ids.shape or ops.any(ids < 0):
        raise ArgumentError("expected whole numbers from 0, and any weights in the same shape")
    width = int(ops.max(ids, initial=-1)) + 1
    width = max(width, minlength or 0) if maxlength is None else int(maxlength)
    kept = ids < width
    rows = as_ragged_rows(x).value_rowids() if by_row else ops.zeros_like(ids, "int64")
    places, groups = _groups((rows * width + ids)[kept])
    counts = ops.segment_sum(amounts[kept], groups, len(places))
    shape = (len(x), width) if by_row else (width,)
    return _at(places, ops.minimum(counts, 1) if binary_output else counts, shape)


def crossed(inputs: Sequence[Any], separator: bytes) -> Any:
    """For each row, every way of taking an entry from each input, joined."""
    tables = [as_ragged_rows(x) for x in inputs]
    if len(set(map(len, tables))) != 1:
        raise ShapeError(f"expected as many rows in each input, got {list(map(len, tables))}")
    if not all(x.dtype == STRING or x.dtype.is_integer for x in tables):
        raise DTypeError(f"only text and integers can be crossed, got {[x.dtype for x in tables]}")
    text = functools.partial(map_nest, lambda x: x if isinstance(x, bytes) else b"%d" % x)
    choices = (itertools.product(*row) for row in zip(*(text(x.to_list()) for x in tables)))
    rows = [list(map(separator.join, row)) for row in choices]
    return rows_in_shape(rows, STRING, (len(rows),))


@published("sparse.cross")
def cross(inputs: Sequence[Any], name: str | None = None, separator: Any = None) -> SparseTensor:
    """For each row, every way of taking an entry from each matrix, joined by "_X_"."""
    between = b"_X_" if separator is None else one_string(separator, "separator")
    return crossed(inputs, between).to_sparse()
