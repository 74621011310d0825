"""Joining, splitting, repeating, padding and reordering."""

import itertools
from collections.abc import Iterable
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.dim import agree, is_known
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axis, as_count, as_positive, as_sizes, is_several, one_of
from layerkit.ops.numpy.creation import iota
from layerkit.ops.numpy.gather import as_indices, flat_indices
from layerkit.ops.numpy.slice_records import slice_axis
from layerkit.tf_ops.conversion import is_tensor, loose, operand, size_pairs
from layerkit.tf_ops.publishing import published


def _parts(values: Any) -> list[Any]:
    """An empty list holds nothing that could decide the dtype, so it follows the others."""
    parts = [loose(x) for x in values]
    empty = [isinstance(x, list | tuple) and not x for x in parts]
    if any(empty) and not all(empty):
        dtype = operand(parts[empty.index(False)]).dtype
        return [operand(x, dtype) if is_empty else x for x, is_empty in zip(parts, empty)]
    return parts


@published("concat")
def concat(values: Any, axis: Any, name: str | None = "concat") -> Any:
    """Joins a list of tensors along an axis that they have."""
    if is_tensor(values) or hasattr(values, "ndim") or not isinstance(values, Iterable):
        return ops.copy(operand(values))  # one tensor is a list of one
    parts = _parts(values)
    return ops.copy(operand(parts[0])) if len(parts) == 1 else ops.concatenate(parts, axis)


@published("stack")
def stack(values: Any, axis: Any = 0, name: str | None = "stack") -> Any:
    """Joins a list of tensors of one shape along a new axis."""
    if is_tensor(values) or hasattr(values, "ndim"):
        return ops.moveaxis(operand(values), 0, axis)
    parts = _parts(values)
    return ops.stack(parts, axis) if parts else operand([])


@published("parallel_stack")
def parallel_stack(values: Any, name: str | None = "parallel_stack") -> Any:
    """`stack` along the first axis."""
    return stack(values)


@published("unstack")
def unstack(value: Any, num: Any = None, axis: Any = 0, name: str | None = "unstack") -> list[Any]:
    """The slices along an axis, of which there must be `num` if that is given."""
    return list(ops.unstack(operand(value), num, axis))


@published("split")
def split(
    value: Any, num_or_size_splits: Any, axis: Any = 0, num: Any = None, name: str | None = "split"
) -> list[Any]:
    """Cuts an axis into a number of equal parts, or into parts of listed sizes. One may be -1."""
    x = operand(value)
    axis = as_axis(axis, x.ndim)
    length = ops.shape(x)[axis]
    if is_several(num_or_size_splits):
        sizes = list(as_sizes(num_or_size_splits))
        if sizes.count(-1) == 1:
            sizes[sizes.index(-1)] = length - sum(sizes) - 1
    else:
        count = as_positive(
            as_count(num_or_size_splits, "the number of parts"), "the number of parts"
        )
        sizes = [length // count] * count
    if not agree(sum(sizes), length) or any(is_known(size) and size < 0 for size in sizes):
        raise ShapeError(f"split: cannot cut axis {axis} of {x.shape} by {num_or_size_splits}")
    if num is not None and num != len(sizes):
        raise ArgumentError(f"split: num is {num}, but there are {len(sizes)} parts")
    places = zip(itertools.accumulate(sizes, initial=0), sizes)
    if type(x) is Tensor:
        return [slice_axis(x, axis, start, size) for start, size in places]
    return [x[(*[slice(None)] * axis, slice(start, start + size))] for start, size in places]


@published("tile")
def tile(input: Any, multiples: Any, name: str | None = None) -> Any:
    """Copies side by side, as many along each axis as `multiples` says."""
    x, counts = operand(input), as_sizes(multiples)
    if len(counts) != x.ndim:
        raise ShapeError(f"tile: expected a count for each axis of {x.shape}, got {counts}")
    return ops.tile(x, counts)


@published("repeat")
def repeat(input: Any, repeats: Any, axis: Any = None, name: str | None = None) -> Any:
    """Repeats each slice along `axis`, or each value, by one count or by a count for each."""
    return ops.repeat(operand(input), repeats, axis)


@published("pad")
def pad(
    tensor: Any,
    paddings: Any,
    mode: str = "CONSTANT",
    constant_values: Any = 0,
    name: str | None = None,
) -> Any:
    """Widens each axis by its (before, after) in `paddings`.

    `mode` is "CONSTANT", with `constant_values`; "SYMMETRIC"; or "REFLECT", which does not repeat
    the edge.
    """
    x, widths = operand(tensor), size_pairs(paddings, "paddings")
    mode = one_of("mode", str(mode).upper(), ("CONSTANT", "REFLECT", "SYMMETRIC")).lower()
    if len(widths) != x.ndim:
        raise ShapeError(f"pad: expected (before, after) for each axis of {x.shape}, got {widths}")
    if mode != "constant" or (type(constant_values) is int and not constant_values):
        return ops.pad(x, widths, mode) if widths else x
    return ops.pad(x, widths, mode, constant_values) if widths else x


@published("reverse")
def reverse(tensor: Any, axis: Any, name: str | None = None) -> Any:
    """Reverses each of a list of axes."""
    return ops.flip(operand(tensor), as_sizes(axis, "an axis"))


@published("reverse_sequence")
def reverse_sequence(
    input: Any,
    seq_lengths: Any,
    seq_axis: Any = None,
    batch_axis: Any = None,
    name: str | None = None,
) -> Any:
    """For each slice along `batch_axis` (0), reverses its first `seq_lengths` along `seq_axis`."""
    axes = (0 if batch_axis is None else batch_axis, seq_axis)
    x = ops.moveaxis(operand(input), axes, (0, 1))
    steps = iota(length := ops.shape(x)[1])
    lengths = flat_indices([as_indices(seq_lengths)], (length + 1,), wraps=False)[:, None]
    places = ops.where(steps < lengths, lengths - 1 - steps, steps)
    places = ops.reshape(places, places._spec.shape + (1,) * (x.ndim - 2))
    return ops.moveaxis(ops.take_along_axis(x, places, 1), (0, 1), axes)


@published("roll")
def roll(input: Any, shift: Any, axis: Any, name: str | None = None) -> Any:
    """Moves the values along each `axis` by its `shift`. Those that fall off come round."""
    x, axes = operand(input), as_sizes(axis, "an axis")
    shifts = ops.ravel(as_tensor(shift))
    if len(shifts) != len(axes):
        raise ShapeError(f"roll: expected a shift for each of {len(axes)} axes, got {len(shifts)}")
    if not any(is_tensor(each) for each in (shift if isinstance(shift, list | tuple) else [shift])):
        return ops.roll(x, shifts.tolist(), axes)
    for distance, each in zip(shifts, axes):  # without reading the shifts
        length = ops.shape(x)[as_axis(each, x.ndim)]
        x = ops.take(x, (iota(length) - distance) % length, each)
    return x
