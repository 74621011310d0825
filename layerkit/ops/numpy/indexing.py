"""`x[key]`, with NumPy's rules."""

import functools
import math
from typing import Any

import numpy as np

from layerkit.core.context import context
from layerkit.core.conversion import as_tensor
from layerkit.core.dim import Dim, Size, is_known, shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError, DTypeError, LayerkitError, OutOfRangeError
from layerkit.core.operators import op_table
from layerkit.core.spec import Spec, intern_spec
from layerkit.core.tensor import Tensor, allocate, wrap
from layerkit.core.validation import as_int, as_size
from layerkit.native import ffi
from layerkit.ops.numpy.gather import as_indices, flat_indices, take
from layerkit.ops.numpy.shapes import RESHAPE, moveaxis, reshape
from layerkit.ops.numpy.slice_records import SLICE
from layerkit.ops.numpy.sorting import nonzero

_ENDS = (int, type(None))
_SMALL_ROW_BYTES = 512


def _from_front(place: Size, length: Size) -> Size:
    is_negative = all(factor < 0 for _, factor in place.terms) if type(place) is Dim else place < 0
    return place + length if is_negative else place


def resolve_slice(part: slice, length: Size) -> tuple[Size, Size, int]:
    """The start, size and step. Where a size is unknown, the bounds are taken to lie within it."""
    start = None if part.start is None else as_size(part.start, "a slice's start")
    stop = None if part.stop is None else as_size(part.stop, "a slice's end")
    step = 1 if part.step is None else as_int(part.step, "a slice's step")
    if step == 0:
        raise ArgumentError("a slice's step cannot be 0")
    if is_known(start, stop, length):
        places = range(length)[start:stop:step]
        return (
            (places.start, len(places), step) if len(places) > 1 else (places.start, len(places), 1)
        )
    first, end = (0, length) if step > 0 else (length - 1, -1)
    first = first if start is None else _from_front(start, length)
    end = end if stop is None else _from_front(stop, length)
    size = ((end - first) * (1 if step > 0 else -1) + abs(step) - 1) // abs(step)
    return first, max(size, 0) if is_known(size) else size, step


def _as_part(part: Any) -> Any:
    if part is None or part is ... or type(part) in (int, slice, Dim):
        return part
    if isinstance(part, np.integer):
        return int(part)
    indices = as_indices(part)
    if indices._spec.is_float:
        raise DTypeError(f"an index must be a whole number or a boolean, got {indices._spec}")
    return indices


def _axes_used(part: Any) -> int:
    if isinstance(part, Tensor) and part.dtype == "bool":
        return part.ndim
    return part is not None and part is not ...


def get_item(x: Any, key: Any) -> Tensor:
    """x[key], for ints, slices, None, `...`, integer tensors and boolean masks.

    Args:
        x: A tensor.
        key: One of those, or a tuple of them, as in NumPy.
    """
    x = as_tensor(x)
    parts = [_as_part(part) for part in (key if isinstance(key, tuple) else (key,))]
    if len(parts) == 1 and isinstance(parts[0], Tensor) and parts[0].dtype != "bool" and x.ndim:
        return take(x, parts[0], 0)
    block, sizes, picks = _resolve(x._spec, parts)
    x = reshape(x if block is None else apply(SLICE, (x,), block), sizes)
    return _take_picks(x, picks, _are_neighbours(parts)) if picks else x


def _resolve(x: Spec, parts: list[Any]) -> tuple[Any, tuple[Size, ...], dict[int, Tensor]]:
    """The attributes of a slice or None, the shape to give it, and the indices for its axes."""
    shape = x.shape
    spare, ellipses = len(shape) - sum(map(_axes_used, parts)), sum(part is ... for part in parts)
    if spare < 0 or ellipses > 1:
        raise OutOfRangeError(f"too many indices for a tensor of shape {x.shown_shape}")

    block: list[tuple[Size, Size, int]] = []  # the slice of each axis
    sizes: list[Size] = []  # the shape after slicing
    picks: dict[int, Tensor] = {}  # the indices for axes of that shape
    for part in parts if ellipses else [*parts, ...]:
        axis = len(block)
        if part is None:
            sizes.append(1)
        elif type(part) is slice:
            block.append(resolve_slice(part, shape[axis]))
            sizes.append(block[-1][1])
        elif part is ... or isinstance(part, Tensor):
            covered = shape[axis : axis + (spare if part is ... else _axes_used(part))]
            block += [(0, size, 1) for size in covered]
            if part is ...:
                sizes += covered
            else:
                picks[len(sizes)], merged = _pick(part, covered)
                sizes.append(merged)
        else:
            if is_known(part, shape[axis]) and not -shape[axis] <= part < shape[axis]:
                raise OutOfRangeError(
                    f"index {part} is out of range for axis {axis} of shape {x.shown_shape}"
                )
            block.append((_from_front(part, shape[axis]), 1, 1))

    is_whole = block == [(0, size, 1) for size in shape]
    return None if is_whole else tuple(zip(*block)), tuple(sizes), picks


def quick_item(x: Tensor, key: Any) -> Any:
    """`x[key]` as a tensor's method. Keys of ints and slices are resolved once for each shape."""
    spec = x._spec
    if type(x) is Tensor and not x._notes:
        if type(key) is int and spec.ndim and 0 <= key < spec.shape[0] and not context.observers:
            return _row(x, key)
        parts: list[Any] = []
        for part in key if type(key) is tuple else (key,):
            if type(part) is slice:  # which cannot be hashed, and 1.0 and True must not pass for 1
                part = start, stop, step = part.start, part.stop, part.step
                if type(start) not in _ENDS or type(stop) not in _ENDS or type(step) not in _ENDS:
                    break
            elif type(part) not in _ENDS and part is not ...:
                break
            parts.append(part)
        else:
            if (found := _resolve_once(spec, *parts)) is not None:
                block, result = found
                y = x if block is None else apply(SLICE, (x,), block)
                if y._spec.shape == result.shape:
                    return y
                return (
                    apply(RESHAPE, (y,), (result.shape,))
                    if context.observers
                    else wrap(y._data, result)
                )
    return op_table.get_item(x, key)


@functools.lru_cache(maxsize=1024)
def _resolve_once(spec: Spec, *parts: Any) -> tuple[Any, Spec] | None:
    """None for a bad key, whose error is for the published function to raise."""
    try:
        block, sizes, _ = _resolve(spec, [slice(*x) if type(x) is tuple else x for x in parts])
    except LayerkitError:
        return None
    return block, intern_spec(sizes, spec.dtype)


def _row(x: Tensor, index: int) -> Tensor:
    """A loop over rows would need a plan for each, and a row is just a run of memory."""
    spec = intern_spec(x._spec.shape[1:], x._spec.dtype)
    size = spec.nbytes
    contents = ffi.buffer(x._data, (index + 1) * size)
    if size <= _SMALL_ROW_BYTES:
        return wrap(ffi.from_buffer(contents[index * size :]), spec)
    row = allocate(spec)
    ffi.memmove(row._data, memoryview(contents)[index * size :], size)
    return row


def _pick(part: Tensor, covered: tuple[Size, ...]) -> tuple[Tensor, Size]:
    """Indices for one axis, and its size. A mask merges the axes that it covers into one."""
    if part.dtype != "bool":
        return part, covered[0]
    if not shapes_agree(part._spec.shape, covered):
        raise OutOfRangeError(f"a mask of shape {part.shape} cannot index axes of sizes {covered}")
    return nonzero(part.ravel())[0], part.size


def _are_neighbours(parts: list[Any]) -> bool:
    """Whether no slice, `...` or None stands between the indices. Ints count as indices."""
    places = [i for i, part in enumerate(parts) if isinstance(part, Tensor | int | Dim)]
    return places[-1] - places[0] == len(places) - 1


def _take_picks(x: Tensor, picks: dict[int, Tensor], in_place: bool) -> Tensor:
    axes, indices = list(picks), list(picks.values())
    first = axes[0] if in_place else 0
    if not in_place:
        x = moveaxis(x, axes, range(len(axes)))
    if len(axes) == 1:
        return take(x, indices[0], first)
    shape, last = x._spec.shape, first + len(axes)
    flat = flat_indices(indices, shape[first:last], first_axis=first)
    merged = math.prod(shape[first:last])
    return take(reshape(x, (*shape[:first], merged, *shape[last:])), flat, first)
