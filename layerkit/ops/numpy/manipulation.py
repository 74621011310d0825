"""Ops that cut, pad, repeat or reorder a tensor's values."""

import builtins
import itertools
from collections.abc import Sequence
from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.dim import Size, agree, is_known
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.tensor_like import TensorLike
from layerkit.ops.arguments import (
    as_axes,
    as_axis,
    as_count,
    as_int,
    as_size,
    as_sizes,
    check_choice,
)
from layerkit.ops.numpy.arithmetic import clip, minimum
from layerkit.ops.numpy.creation import iota, ones
from layerkit.ops.numpy.cumulative import cumsum
from layerkit.ops.numpy.gather import GATHER, as_indices, take
from layerkit.ops.numpy.indexing import resolve_slice
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.reductions import sum
from layerkit.ops.numpy.shapes import broadcast_to, expand_dims, ravel, reshape, squeeze, swapaxes
from layerkit.ops.numpy.slicing import SLICE, UNSLICE, slice_axis
from layerkit.ops.numpy.sorting import searchsorted

PAD_MODES = ("constant", "edge", "reflect", "symmetric", "wrap")


def block_starts(x: Tensor, start_indices: Any) -> list[Any]:
    """A start for each axis: a size, or an integer tensor whose value is not read."""
    listed = hasattr(start_indices, "__iter__") and getattr(start_indices, "ndim", 1) == 1
    if not listed or len(starts := list(start_indices)) != x.ndim:
        raise ShapeError(f"expected a start for each axis of {x.shape}, got {start_indices!r}")
    return [reshape(s, ()) if isinstance(s, TensorLike) else as_size(s, "a start") for s in starts]


def slice(inputs: Any, start_indices: Any, shape: Any) -> Tensor:
    """The block of this shape at these starts, which may be tensors. A size of -1 is the rest."""
    x = as_tensor(inputs)
    starts, sizes = block_starts(x, start_indices), list(as_sizes(shape))
    if len(sizes) != x.ndim:
        raise ShapeError(f"slice: expected a size for each axis of {x.shape}, got {shape}")
    for axis, (start, size) in enumerate(zip(starts, sizes)):
        if size == -1:
            starts[axis] = start = as_size(start)
            sizes[axis] = x._spec.shape[axis] - start
        elif isinstance(start, Tensor):
            x, starts[axis] = (
                apply(GATHER, (x, iota(size, x._spec.shape[axis]) + start), (axis, False, False)),
                0,
            )
    return apply(SLICE, (x,), (tuple(starts), tuple(sizes), (1,) * x.ndim))


def _cut(x: Tensor, axis: int, bounds: Sequence[Size]) -> list[Tensor]:
    pieces = map(builtins.slice, [None, *bounds], [*bounds, None])
    return [slice_axis(x, axis, *resolve_slice(piece, x._spec.shape[axis])) for piece in pieces]


def _split(x: Any, how: Any, axis: int, evenly: bool) -> list[Tensor]:
    x = as_tensor(x)
    axis = as_axis(axis, x.ndim)
    if _is_several(how):
        return _cut(x, axis, as_sizes(how, "a place to split at"))
    count, length = as_count(how, "the number of sections"), x._spec.shape[axis]
    if count < 1 or (evenly and not agree(length % count, 0)):
        raise ShapeError(f"cannot split axis {axis} of shape {x.shape} into {count} equal parts")
    sizes = [(length + (not evenly) * (count - 1 - i)) // count for i in range(count)]
    starts = itertools.accumulate(sizes, initial=0)
    return [slice_axis(x, axis, start, size) for start, size in zip(starts, sizes)]


def split(x: Any, indices_or_sections: Any, axis: int = 0) -> list[Tensor]:
    """Cuts an axis into a number of equal parts, or at each of a list of places."""
    return _split(x, indices_or_sections, axis, evenly=True)


def array_split(x: Any, indices_or_sections: Any, axis: int = 0) -> list[Tensor]:
    """The same as `split`, but the first parts are one longer if they cannot all be equal."""
    return _split(x, indices_or_sections, axis, evenly=False)


def unstack(x: Any, num: int | None = None, axis: int = 0) -> list[Tensor]:
    """The slices along an axis, each without that axis. `num` is needed if its size is unknown."""
    x = as_tensor(x)
    axis = as_axis(axis, x.ndim)
    length = x._spec.shape[axis]
    if num is not None and not agree(as_int(num, "num"), length):
        raise ShapeError(f"unstack: axis {axis} of shape {x.shape} does not have size {num}")
    count = as_count(length if num is None else num, "the number of slices")
    return [squeeze(slice_axis(x, axis, i, 1), axis) for i in range(count)]


def fold_places(places: Tensor, length: Size, mode: str) -> Tensor:
    """Brings integer places into [0, length), as `pad` continues an axis in this mode."""
    if mode == "edge" or length == 1:
        return clip(places, 0, length - 1)
    if mode == "wrap":
        return places % length
    period = 2 * length - 2 * (mode == "reflect")
    places = places % period
    return minimum(places, period - (mode == "symmetric") - places)


def _is_several(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or bool(getattr(value, "ndim", 0))


def _pad_widths(pad_width: Any, rank: int) -> list[tuple[Size, Size]]:
    is_table = getattr(pad_width, "ndim", 0) == 2 and len(pad_width) <= max(rank, 1)
    given = list(pad_width) if is_table else pad_width
    is_nested = isinstance(given, list | tuple) and given and _is_several(given[0])
    pairs = [as_sizes(pair, "a width") for pair in (given if is_nested else [given])]
    fits = len(pairs) in (1, rank) and all(len(pair) in (1, 2) for pair in pairs)
    if rank and not (fits and all(w >= 0 for pair in pairs for w in pair if is_known(w))):
        raise ShapeError(
            f"pad: expected (before, after) for each of {rank} axes, none negative; got {pad_width}"
        )
    return [(pair[0], pair[-1]) for pair in (pairs * rank)[:rank]]


def pad(x: Any, pad_width: Any, mode: str = "constant", constant_values: Any = None) -> Tensor:
    """Widens each axis by (before, after).

    Args:
        mode: "constant", "edge", "wrap", "symmetric", or "reflect", which does not repeat the edge.
        constant_values: One value for the "constant" mode, by default 0.
    """
    x = as_tensor(x)
    check_choice(mode, PAD_MODES, "pad's mode")
    widths = _pad_widths(pad_width, x.ndim)
    shape = tuple(size + before + after for size, (before, after) in zip(x._spec.shape, widths))
    if mode != "constant":
        if constant_values is not None:
            raise ArgumentError(f"pad: constant_values is for the mode 'constant', not {mode!r}")
        for axis, (old, new) in enumerate(zip(x._spec.shape, shape)):
            if old != new:
                x = take(x, fold_places(iota(new, 2 * old) - widths[axis][0], old, mode), axis)
        return x
    block = (tuple(before for before, _ in widths), shape, (1,) * x.ndim)
    padded = apply(UNSLICE, (x,), block)
    if constant_values is None or (type(constant_values) in (int, float) and not constant_values):
        return padded
    if (value := as_tensor(constant_values, x.dtype)).size != 1:
        raise ShapeError(f"pad: constant_values must be one value, got shape {value.shape}")
    return where(apply(UNSLICE, (ones(x._spec.shape, "bool"),), block), padded, reshape(value, ()))


def _repeated(x: Tensor, axis: int, count: Size, each: bool) -> Tensor:
    """Repeats each slice along an axis in its place, or the axis as a whole."""
    if is_known(count) and count < 0:
        raise ShapeError(f"cannot repeat {count} times")
    shape, new = x._spec.shape, axis + each
    copies = broadcast_to(expand_dims(x, new), (*shape[:new], count, *shape[new:]))
    return reshape(copies, (*shape[:axis], shape[axis] * count, *shape[axis + 1 :]))


def tile(x: Any, repeats: Any) -> Tensor:
    """Copies of `x` side by side, as many along each of its last axes as `repeats` says."""
    x, counts = as_tensor(x), as_sizes(repeats, "a number of repeats")
    x = reshape(x, (1,) * (len(counts) - x.ndim) + x._spec.shape)
    for axis, count in zip(reversed(range(x.ndim)), reversed(counts)):
        if count != 1:
            x = _repeated(x, axis, count, each=False)
    return x


def repeat(x: Any, repeats: Any, axis: int | None = None) -> Tensor:
    """Repeats each slice along an axis, or each value, by one count or by a count for each."""
    x = ravel(x) if axis is None else as_tensor(x)
    axis = as_axis(0 if axis is None else axis, x.ndim)
    if len(counts := as_sizes(repeats, "a number of repeats")) == 1:
        return _repeated(x, axis, counts[0], each=True)
    if not agree(len(counts), x._spec.shape[axis]) or min(counts, default=0) < 0:
        raise ShapeError(
            f"repeat: expected a count for each place of axis {axis} of {x.shape}, none negative"
        )
    ends = cumsum(as_indices(counts))
    return take(x, searchsorted(ends, iota(builtins.sum(counts)), "right"), axis)


def flip(x: Any, axis: Any = None) -> Tensor:
    """Reverses the given axes, or all."""
    x = as_tensor(x)
    shape, axes = x._spec.shape, as_axes(axis, x.ndim)
    starts = tuple(size - 1 if i in axes else 0 for i, size in enumerate(shape))
    return apply(SLICE, (x,), (starts, shape, tuple(-1 if i in axes else 1 for i in range(x.ndim))))


def flipud(x: Any) -> Tensor:
    """Reverses the first axis."""
    return flip(x, 0)


def fliplr(x: Any) -> Tensor:
    """Reverses the second axis."""
    return flip(x, 1)


def roll(x: Any, shift: Any, axis: Any = None) -> Tensor:
    """Moves values on along each given axis, or through the flattened tensor, wrapping round."""
    x = as_tensor(x)
    if axis is None:
        return reshape(roll(ravel(x), sum(shift), 0), x._spec.shape)
    axes = [as_axis(each, x.ndim) for each in as_sizes(axis, "an axis")]
    shifts = ravel(as_indices(shift))
    count = shifts.size if len(axes) == 1 else len(axes)
    for each, by in zip(itertools.cycle(axes), broadcast_to(shifts, (count,))):
        length = x._spec.shape[each]
        x = take(x, (iota(length, 2 * length) - by % length) % length, each)
    return x


def rot90(array: Any, k: int = 1, axes: Any = (0, 1)) -> Tensor:
    """Turns `k` quarter turns, from the first of two axes toward the second."""
    x = as_tensor(array)
    if len(plane := as_axes(axes, x.ndim)) != 2:
        raise ShapeError(f"rot90: expected two axes, got {axes}")
    if (turns := as_int(k, "k") % 4) % 2:
        return swapaxes(flip(x, plane[turns == 1]), *plane)
    return flip(x, plane) if turns else x
