"""A shape as the loops and strides that a kernel takes."""

import math

from layerkit.core.dim import Shape
from layerkit.core.errors import UnsupportedError

MAX_RANK = 8  # of a kernel's loops, after neighbouring axes have been merged


def around_axes(shape: Shape, first: int, last: int) -> dict[str, int]:
    """The shape as a kernel's [outer, length, inner], where length spans axes `first` to `last`."""
    outer, length, inner = shape[:first], shape[first:last], shape[last:]
    return {"outer": math.prod(outer), "length": math.prod(length), "inner": math.prod(inner)}


def contiguous_strides(shape: Shape) -> list[int]:
    strides = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * shape[axis]
    return strides


def merge_axes(shape: Shape, views: list[list[int]]) -> tuple[list[int], list[list[int]]]:
    """The shortest loop nest over `shape` that walks each of several strided views alike."""
    sizes: list[int] = []
    merged: list[list[int]] = [[] for _ in views]
    for axis, size in enumerate(shape):
        if size == 1:
            continue
        if sizes and all(new[-1] == old[axis] * size for new, old in zip(merged, views)):
            sizes[-1] *= size
            for new, old in zip(merged, views):
                new[-1] = old[axis]
        else:
            sizes.append(size)
            for new, old in zip(merged, views):
                new.append(old[axis])
    if len(sizes) > MAX_RANK:
        raise UnsupportedError(f"shape {shape} needs more than {MAX_RANK} separate axes here")
    return (sizes, merged) if sizes else ([1], [[1] for _ in views])
