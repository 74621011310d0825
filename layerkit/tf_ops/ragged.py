"""The functions of `tf.ragged`."""

import builtins
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.conversion import as_tensor, promote
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.core.tree import flatten, map_nest
from layerkit.core.validation import as_sizes, whole_number
from layerkit.ops.sparse.composite import rows_of_values
from layerkit.ops.sparse.ragged_indexing import join
from layerkit.ops.sparse.ragged_rows import as_rows, same_rows, splits_of
from layerkit.ops.sparse.ragged_tensor import RaggedTensor, as_partition, splits_of_ids
from layerkit.ops.strings.string_tensor import StringTensor
from layerkit.tf_ops.conversion import convert_to_tensor, dtype_name, operand
from layerkit.tf_ops.publishing import published
from layerkit.tf_ops.sparse import crossed

_MOST_AXES = 32


def _is_row(item: Any) -> bool:
    return isinstance(item, list | tuple | builtins.range) or bool(getattr(item, "ndim", 0))


def _items(row: Any) -> Any:
    if isinstance(row, RaggedTensor):
        return row.to_list()
    if isinstance(row, TensorLike | StringTensor):
        row = np.asarray(row)
    return row.to_numpy() if hasattr(row, "to_numpy") else row


@published("ragged.constant")
def constant(
    pylist: Any,
    dtype: Any = None,
    ragged_rank: int | None = None,
    inner_shape: Any = None,
    name: str | None = None,
    row_splits_dtype: Any = "int64",
) -> Any:
    """A ragged tensor from nested lists or arrays, or a dense one if it has no ragged axis.

    Args:
        ragged_rank: How many axes after the first are ragged; by default, all.
        inner_shape: The sizes of the axes after those.
    """
    items = [pylist]
    lengths: list[list[int]] = []
    while any(rows := list(map(_is_row, items))):
        if not all(rows) or len(lengths) == _MOST_AXES:
            raise ShapeError("every value must be nested to the same depth, of at most 32")
        lengths.append(list(map(len, items)))
        items = [item for row in items for item in _items(row)]
    inner = () if inner_shape is None else as_sizes(inner_shape)
    if ragged_rank is None:
        ragged_rank = max(len(lengths) - 1 - len(inner), 0)
    rank = whole_number("ragged_rank", ragged_rank, 0)
    if items and rank >= max(len(lengths), 1):
        raise ShapeError(f"ragged_rank is {rank}, but the values have only {len(lengths)} axes")
    found = tuple(level[0] for level in lengths[rank + 1 :])
    is_uneven = any(len(set(level)) > 1 for level in lengths[rank + 1 :])
    if is_uneven or (items and inner_shape is not None and inner != found):
        raise ShapeError(f"the axes after the {rank} ragged ones must each have one size, {inner}")
    values = convert_to_tensor(items if lengths else pylist, dtype)
    lengths += [[]] * (rank + 1 - len(lengths)) if lengths else []
    if lengths:
        values = ops.reshape(values, (sum(lengths[rank]), *(inner or found)))
    ragged = RaggedTensor.from_nested_row_lengths(values, lengths[1 : rank + 1])
    return ragged.with_row_splits_dtype(row_splits_dtype) if rank else ragged


@published("ragged.range")
def range(
    starts: Any,
    limits: Any = None,
    deltas: Any = 1,
    dtype: Any = None,
    name: str | None = None,
    row_splits_dtype: Any = "int64",
) -> RaggedTensor:
    """A row of `tf.range` for each start, limit and step, which are scalars or vectors."""
    given = promote(*((0, starts) if limits is None else (starts, limits)), deltas)
    given = [as_tensor(x, dtype_name(dtype, x.dtype)) for x in given]
    if any(x.ndim > 1 for x in given) or ops.any(given[2] == 0):
        raise ArgumentError("expected scalars or vectors, and no step of 0")
    zeros = ops.zeros_like(ops.ravel(given[0] + given[1] + given[2]))
    first, end, step = (x + zeros for x in given)
    counts = ops.ceil((end - first) / step) if step._spec.is_float else -((first - end) // step)
    splits = splits_of(as_tensor(ops.maximum(counts, 0), "int64"))
    rows = rows_of_values(splits, int(splits[-1]))
    values = first[rows] + as_tensor(ops.arange(rows.size) - splits[rows], step.dtype) * step[rows]
    return RaggedTensor._of(values, splits).with_row_splits_dtype(row_splits_dtype)


@published("ragged.map_flat_values")
def map_flat_values(op: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """`op` of the flat values of ragged tensors, which have the same rows and may be in nests."""
    found = [x for x in flatten((args, kwargs)) if isinstance(x, RaggedTensor)]
    for x in found[1:]:
        pairs = zip(x._levels(), found[0]._levels())
        if x.ragged_rank != found[0].ragged_rank or not all(same_rows(*pair) for pair in pairs):
            raise ShapeError(f"expected ragged tensors of the same row lengths: {found[0]}, {x}")
    flat = map_nest(lambda x: x.flat_values if isinstance(x, RaggedTensor) else x, (args, kwargs))
    result = op(*flat[0], **flat[1])
    return found[0].with_flat_values(result) if found else result


@published("ragged.boolean_mask")
def boolean_mask(data: Any, mask: Any, name: str | None = None) -> Any:
    """The values where `mask` is True. It covers the first axes, which are kept, and so ragged."""
    x, mask = operand(data), operand(mask)
    if mask.dtype != "bool" or not 0 < mask.ndim <= x.ndim:
        raise DTypeError(f"expected a boolean mask for shape {x.shape}, got one of {mask.shape}")
    if mask.ndim == 1:
        return x[mask]
    x, mask = as_rows(RaggedTensor, x), as_rows(RaggedTensor, mask)
    if not same_rows(x, mask):
        raise ShapeError("the mask must have the same row lengths as the data")
    kept = boolean_mask(x.values, mask.values)
    if mask.ndim > 2:
        return x.with_values(kept)
    return x._of(kept, splits_of(as_tensor(mask.values, "int64"))[x.row_splits])


@published("ragged.stack")
def stack(values: Any, axis: int = 0, name: str | None = None) -> Any:
    """`tf.stack`, for dense or ragged tensors whose sizes may differ."""
    parts = values if isinstance(values, list | tuple) else [values]
    joined = join(RaggedTensor, list(map(operand, parts)), axis, stacks=True)
    return joined if joined.ndim < 2 else as_rows(RaggedTensor, joined)


@published("ragged.stack_dynamic_partitions")
def stack_dynamic_partitions(
    data: Any, partitions: Any, num_partitions: Any, name: str | None = None
) -> RaggedTensor:
    """A row for each number below `num_partitions`, of the slices that `partitions` gives it."""
    x, ids = operand(data), operand(partitions)
    x, ids = (x, ids) if ids.ndim else (x[None], ids[None])
    while ids.ndim > 1:
        x, ids = as_rows(RaggedTensor, x).values, as_rows(RaggedTensor, ids).values
    if not x.ndim or len(x) != len(ids):
        raise ShapeError("the shape of partitions must begin that of the data")
    order = ops.argsort(ids)
    return RaggedTensor.from_value_rowids(x[order], ids[order], num_partitions)


@published("ragged.row_splits_to_segment_ids")
def row_splits_to_segment_ids(splits: Any, name: str | None = None, out_type: Any = None) -> Tensor:
    """The row of each value."""
    if not (splits := as_partition(splits, "splits")).size:
        raise ShapeError("splits cannot be empty")
    return as_tensor(rows_of_values(splits, int(splits[-1])), dtype_name(out_type, splits.dtype))


@published("ragged.segment_ids_to_row_splits")
def segment_ids_to_row_splits(
    segment_ids: Any, num_segments: Any = None, out_type: Any = None, name: str | None = None
) -> Tensor:
    """The inverse of `row_splits_to_segment_ids`."""
    splits = splits_of_ids(segment_ids, num_segments)
    return as_tensor(splits, dtype_name(out_type, splits.dtype))


@published("ragged.cross")
def cross(inputs: Sequence[Any], name: str | None = None) -> RaggedTensor:
    """For each row, every way of taking a value from each matrix, joined by "_X_"."""
    return crossed(inputs, b"_X_")
