"""Reading and replacing a block of a tensor. `x[key]` is in indexing.py."""

from collections.abc import Iterable
from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.dispatch import apply
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.core.validation import as_size, as_sizes
from layerkit.ops.numpy.creation import iota, ones
from layerkit.ops.numpy.gather import GATHER, flat_indices
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.scattering import scatter_rows
from layerkit.ops.numpy.shapes import ravel, reshape
from layerkit.ops.numpy.slice_records import SLICE, UNSLICE


def block_starts(x: Tensor, start_indices: Any) -> list[Any]:
    """A start for each axis: a size, or an integer tensor whose value is not read."""
    listed = isinstance(start_indices, Iterable) and getattr(start_indices, "ndim", 1) == 1
    if not listed or len(starts := list(start_indices)) != x.ndim:
        raise ShapeError(f"expected a start for each axis of {x.shape}, got {start_indices!r}")
    return [reshape(s, ()) if isinstance(s, TensorLike) else as_size(s, "a start") for s in starts]


def slice(inputs: Any, start_indices: Any, shape: Any) -> Tensor:
    """A block of a tensor.

    Args:
        inputs: A tensor.
        start_indices: Where the block starts along each axis. These may be tensors.
        shape: The block's sizes. A size of -1 is the rest of its axis.
    """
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


def slice_update(inputs: Any, start_indices: Any, updates: Any) -> Tensor:
    """A copy of a tensor with a block replaced.

    Args:
        inputs: A tensor.
        start_indices: Where the block starts along each axis. These may be tensors.
        updates: The new block, with as many axes as `inputs`.
    """
    x = as_tensor(inputs)
    updates, starts, shape = (
        as_tensor(updates, x.dtype),
        block_starts(x, start_indices),
        x._spec.shape,
    )
    if updates.ndim != x.ndim:
        raise ShapeError(f"slice_update: a block of shape {updates.shape} cannot go in {x.shape}")
    if not any(isinstance(start, Tensor) for start in starts):
        block = (tuple(starts), shape, (1,) * x.ndim)
        inside = apply(UNSLICE, (ones(updates._spec.shape, "bool"),), block)
        return where(inside, apply(UNSLICE, (updates,), block), x)
    places = [
        reshape(iota(size, shape[axis]) + start, (size,) + (1,) * (x.ndim - axis - 1))
        for axis, (start, size) in enumerate(zip(starts, updates._spec.shape))
    ]
    flat = ravel(flat_indices(places, shape, wraps=False))
    return reshape(scatter_rows(ravel(x), flat, ravel(updates), None), shape)
