"""`x[key]` for ragged tensors, and joining them."""

from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.core.errors import ArgumentError, OutOfRangeError, ShapeError, UnsupportedError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axis, as_int
from layerkit.ops.sparse.composite import as_values, rows_of_values, spans_of_rows
from layerkit.ops.sparse.ragged_rows import RaggedRows, as_rows, same_rows, splits_of

_ALL = slice(None)


def get_item(x: RaggedRows, key: Any) -> Any:
    parts = list(key) if isinstance(key, tuple) else [key]
    spare = x.ndim - sum(part is not None and part is not ... for part in parts)
    ellipses = [i for i, part in enumerate(parts) if part is ...]
    if spare < 0 or len(ellipses) > 1:
        raise OutOfRangeError(f"too many indices for a ragged tensor of shape {x.shape}")
    for place in ellipses:
        parts[place : place + 1] = [_ALL] * spare
    if not parts:
        return x
    first, *rest = parts
    if first is None:
        y = x[tuple(rest)]
        return x._uniform(y, len(y), 1, x.row_splits.dtype)
    if _is_all(first):
        return _within_rows(x, rest)
    wanted = x._wanted_rows(first)
    if not wanted.ndim:
        row = int(wanted)
        return x.values[slice(*x.row_splits[row : row + 2].tolist())][tuple(rest)]
    y = _within_rows(_rows(x, ops.ravel(wanted)), rest)
    for axis in range(wanted.ndim - 1, 0, -1):
        y = x._uniform(y, wanted.shape[axis], wanted[(_ALL,) * axis + (0,)].size)
    return y


def _is_all(part: Any) -> bool:
    return type(part) is slice and part.start is part.stop is part.step is None


def _rows(x: RaggedRows, wanted: Tensor) -> Any:
    _, places, splits = spans_of_rows(x.row_splits, wanted)
    return x._of(x.values[places], splits, x.uniform_row_length)


def _within_rows(x: RaggedRows, parts: list[Any]) -> Any:
    """x[:, *parts]."""
    if not parts:
        return x
    first, *rest = parts
    if first is None:
        return x._uniform(_within_rows(x, rest), 1, len(x), x.row_splits.dtype)
    inner = (_ALL, *rest)
    if _is_all(first):
        return x.with_values(x.values[inner])
    starts, lengths = x.row_splits[:-1], ops.diff(x.row_splits)
    if type(first) is not slice:
        column = as_int(first, "an index into ragged rows")
        if ops.any(lengths <= (column if column >= 0 else -column - 1)):
            raise OutOfRangeError(
                f"some rows are too short for the index {column}. Use a slice, or to_tensor()."
            )
        return x.values[starts + column + (lengths if column < 0 else 0)][inner]
    step = 1 if first.step is None else as_int(first.step, "a slice's step")
    if step == 0:
        raise ArgumentError("a slice's step cannot be 0")
    low, high = (lengths * 0, lengths) if step > 0 else (lengths * 0 - 1, lengths - 1)

    def bound(place: Any, default: Tensor) -> Tensor:
        if place is None:
            return default
        place = as_int(place, "a slice's bound")
        return ops.minimum(ops.maximum(place + lengths * (place < 0), low), high)

    begin = bound(first.start, low if step > 0 else high)
    end = bound(first.stop, high if step > 0 else low)
    splits = splits_of(ops.maximum(-((begin - end) // step), 0))
    rows = rows_of_values(splits, int(splits[-1]))
    places = (starts + begin)[rows] + (ops.arange(rows.size) - splits[rows]) * step
    uniform = x.uniform_row_length
    return x._of(x.values[places][inner], splits, uniform and len(range(uniform)[first]))


def join(kind: type[RaggedRows], parts: Sequence[Any], axis: int, stacks: bool) -> Any:
    """`stack` or `concatenate`, for dense or ragged parts whose sizes may differ."""
    parts = [part if isinstance(part, RaggedRows) else as_values(part) for part in parts]
    if len({part.ndim for part in parts}) != 1:
        raise ShapeError(f"expected tensors of one rank, got shapes {[x.shape for x in parts]}")
    rank, count = parts[0].ndim, len(parts)
    axis = as_axis(axis, rank + stacks)
    is_dense = not any(isinstance(part, RaggedRows) for part in parts)
    if is_dense and stacks and rank == axis:
        return ops.stack(parts, axis)
    if is_dense and not stacks and len({(x.shape[:axis], x.shape[axis + 1 :]) for x in parts}) == 1:
        return ops.concatenate(parts, axis)
    if axis == 0 and stacks:
        lengths = ops.convert_to_tensor(list(map(len, parts)), "int64")
        return kind._of(join(kind, parts, 0, False), splits_of(lengths))
    parts = [as_rows(kind, part) for part in parts]
    values = [part.values for part in parts]
    if axis == 0:
        lengths = ops.concatenate([ops.diff(part.row_splits) for part in parts])
        uniform = {part.uniform_row_length for part in parts}
        length = uniform.pop() if len(uniform) == 1 else None
        return kind._of(join(kind, values, 0, False), splits_of(lengths), length)
    if any(len(x) != len(parts[0]) or (axis > 1 and not same_rows(x, parts[0])) for x in parts):
        raise ShapeError(f"ragged tensors joined on axis {axis} must agree on the axes before it")
    if axis > 1:
        return parts[0].with_values(join(kind, values, axis - 1, stacks))
    order = ops.ravel(ops.reshape(ops.arange(count * len(parts[0])), (count, len(parts[0]))).T)
    mixed = _rows(join(kind, parts, 0, False), order)
    if stacks:
        return kind._uniform(mixed, count, len(parts[0]))
    return kind._of(mixed.values, mixed.row_splits[::count])


def take(x: Any, indices: Any, axis: int | None = None) -> Any:
    if axis != 0 and (axis is not None or isinstance(x, RaggedRows)):
        raise UnsupportedError("take: with a ragged tensor, the axis must be 0")
    if isinstance(indices, RaggedRows):
        return indices.with_flat_values(ops.take(x, indices.flat_values, axis))
    return x[ops.cast(indices, "int64")]


def expand_dims(x: RaggedRows, axis: int) -> Any:
    return x[(_ALL,) * as_axis(axis, x.ndim + 1) + (None,)]


def squeeze(x: RaggedRows, axis: Any = None) -> Any:
    if axis is None:
        raise ArgumentError("squeeze: name the axes of a ragged tensor that are to go")
    axes = [as_axis(each, x.ndim) for each in (axis if isinstance(axis, list | tuple) else [axis])]
    levels = x._levels()
    for each in axes:
        is_ragged = 0 < each <= len(levels)
        if ops.any(ops.diff(levels[each - 1].row_splits) != 1) if is_ragged else x.shape[each] != 1:
            raise ShapeError(f"squeeze: axis {each} of shape {x.shape} is not of size 1")
    return x[tuple(0 if each in axes else _ALL for each in range(x.ndim))]
