"""Ops that repeat values."""

import builtins
from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.dim import Size, agree, is_known
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axis, as_sizes, check_choice
from layerkit.ops.numpy.creation import iota
from layerkit.ops.numpy.cumulative import cumsum
from layerkit.ops.numpy.gather import as_indices, take
from layerkit.ops.numpy.shapes import broadcast_to, expand_dims, ravel, reshape
from layerkit.ops.numpy.sorting import searchsorted


def _repeated(x: Tensor, axis: int, count: Size, each: bool) -> Tensor:
    """Repeats each slice along an axis in its place, or the axis as a whole."""
    if is_known(count) and count < 0:
        raise ShapeError(f"cannot repeat {count} times")
    shape, new = x._spec.shape, axis + each
    copies = broadcast_to(expand_dims(x, new), (*shape[:new], count, *shape[new:]))
    return reshape(copies, (*shape[:axis], shape[axis] * count, *shape[axis + 1 :]))


def tile(x: Any, repeats: Any) -> Tensor:
    """Copies of `x`, side by side.

    Args:
        x: A tensor.
        repeats: How many along each of the last axes.
    """
    x, counts = as_tensor(x), as_sizes(repeats, "a number of repeats")
    x = reshape(x, (1,) * (len(counts) - x.ndim) + x._spec.shape)
    for axis, count in zip(reversed(range(x.ndim)), reversed(counts)):
        if count != 1:
            x = _repeated(x, axis, count, each=False)
    return x


def repeat(x: Any, repeats: Any, axis: int | None = None) -> Tensor:
    """Repeats each slice along an axis, right after itself.

    Args:
        x: A tensor.
        repeats: How many times: one count, or one for each slice.
        axis: The axis; by default, the flattened tensor.
    """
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


def meshgrid(*x: Any, indexing: str = "xy") -> list[Tensor]:
    """Each vector spread over the grid of them all.

    Args:
        *x: The vectors.
        indexing: "ij" for axes in the vectors' order, or "xy" to swap the first two.
    """
    check_choice(indexing, ("xy", "ij"), "indexing")
    vectors, axes = [ravel(each) for each in x], list(range(len(x)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    shape = [vectors[axis].size for axis in axes]
    return [
        broadcast_to(reshape(vector, (vector.size,) + (1,) * (len(x) - axis - 1)), shape)
        for vector, axis in zip(vectors, axes)
    ]
