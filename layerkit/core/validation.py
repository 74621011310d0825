"""Checks on the axes, shapes and options that users give."""

import math
import operator
from collections.abc import Iterable
from typing import Any

from layerkit.core.dim import Dim, Shape, Size, is_known, public_shape
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError, UnsupportedError

MAX_RANK = 8  # of a kernel's loops, after neighbouring axes have been merged
_MOST_PIECES = 2**24


def as_int(value: Any, what: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        if type(value) is Dim:
            raise
        raise DTypeError(f"{what} must be a whole number, got {value!r}") from None


def as_positive(value: Any, what: str) -> int:
    if (number := as_int(value, what)) < 1:
        raise ArgumentError(f"{what} must be at least 1, got {number}")
    return number


def as_count(value: Any, what: str) -> int:
    """A number of separate tensors or steps, for a loop in Python."""
    if (count := as_int(value, what)) > _MOST_PIECES:
        raise ShapeError(f"{what} can be at most {_MOST_PIECES:,}, got {count:,}")
    return count


def as_size(value: Any, what: str = "a size") -> Size:
    if value is None:
        raise ShapeError(
            f"{what} cannot be None. Use ops.shape(x)[axis] for an unknown size, or -1."
        )
    return value if type(value) in (int, Dim) else as_int(value, what)


def as_sizes(values: Any, what: str = "a size") -> Shape:
    """One size or several, as a tuple of ints and Dims."""
    if type(values) is not tuple:
        if hasattr(values, "tolist"):
            if values.ndim > 1:
                raise ShapeError(f"expected {what} or a list of them, got shape {values.shape}")
            values = values.tolist()
        values = tuple(values) if isinstance(values, Iterable) else (values,)
    return tuple([size if type(size) is int else as_size(size, what) for size in values])


def per_axis(value: Any, axes: int, what: str, least: int = 1) -> tuple[int, ...]:
    """A whole number for each axis, from one for all of them or from a list."""
    values = as_sizes(value, what)
    if len(values) not in (1, axes) or min(values) < least:
        raise ArgumentError(
            f"{what} must be one whole number or {axes}, from {least} up; got {value}"
        )
    return (values * axes)[:axes]


def check_shape(shape: Shape) -> Shape:
    if any(is_known(size) and size < 0 for size in shape) or len(shape) > 32:
        raise ShapeError(f"a shape has up to 32 sizes, none negative; got {public_shape(shape)}")
    return shape


def as_axis(axis: Any, rank: int) -> int:
    """The axis counted from the front."""
    index = axis if type(axis) is int else as_int(axis, "an axis")
    if not -rank <= index < rank:
        raise ShapeError(f"axis {index} is out of range for a tensor of rank {rank}")
    return index % rank


def as_axes(axes: Any, rank: int) -> tuple[int, ...]:
    """One axis, several, or None for all, each counted from the front."""
    if axes is None:
        return tuple(range(rank))
    if type(axes) is int:
        return (as_axis(axes, rank),)
    found = tuple([as_axis(axis, rank) for axis in as_sizes(axes, "an axis")])
    if len(set(found)) != len(found):
        raise ShapeError(f"an axis is repeated in {axes}")
    return found


def around_axes(shape: Shape, first: int, last: int) -> dict[str, int]:
    """The shape as a kernel's [outer, length, inner], where length spans axes `first` to `last`."""
    outer, length, inner = shape[:first], shape[first:last], shape[last:]
    return {"outer": math.prod(outer), "length": math.prod(length), "inner": math.prod(inner)}


def check_choice(value: Any, choices: Iterable[Any], what: str) -> None:
    if not any(type(value) is type(choice) and value == choice for choice in choices):
        listed = ", ".join(map(repr, choices))
        raise ArgumentError(f"{what} must be one of {listed}; got {value!r}")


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


def is_several(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or bool(getattr(value, "ndim", 0))
