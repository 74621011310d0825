"""Ops that reverse or rotate the order of values."""

import itertools
from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.dispatch import apply
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axes, as_axis, as_int, as_sizes
from layerkit.ops.numpy.creation import iota
from layerkit.ops.numpy.gather import as_indices, take
from layerkit.ops.numpy.reductions import sum
from layerkit.ops.numpy.shapes import broadcast_to, ravel, reshape, swapaxes
from layerkit.ops.numpy.slice_records import SLICE


def flip(x: Any, axis: Any = None) -> Tensor:
    """The values in reverse order.

    Args:
        x: A tensor.
        axis: The axis or axes to reverse; by default, all.
    """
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
    """Moves values on, and wraps those that pass the end round to the start.

    Args:
        x: A tensor.
        shift: By how many places: one number, or one for each axis.
        axis: The axis or axes to move along; by default, the flattened tensor.
    """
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
    """Turns a tensor by quarter turns.

    Args:
        array: A tensor of two axes or more.
        k: How many quarter turns.
        axes: The plane. A turn goes from the first of the two toward the second.
    """
    x = as_tensor(array)
    if len(plane := as_axes(axes, x.ndim)) != 2:
        raise ShapeError(f"rot90: expected two axes, got {axes}")
    if (turns := as_int(k, "k") % 4) % 2:
        return swapaxes(flip(x, plane[turns == 1]), *plane)
    return flip(x, plane) if turns else x
