"""Shorthands for joining, splitting and regrouping axes."""

import math
import re
from collections.abc import Sequence
from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.dim import Size, agree, is_known
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.ops.arguments import as_axis, as_positive, as_size, check_choice
from layerkit.ops.numpy.creation import iota
from layerkit.ops.numpy.gather import take
from layerkit.ops.numpy.manipulation import split
from layerkit.ops.numpy.shapes import IDENTITY, broadcast_to, expand_dims, ravel, reshape, transpose
from layerkit.ops.numpy.slicing import as_parts, concatenate

_GROUP = re.compile(r"\(([\w\s]*)\)|(\w+)")


def copy(x: Any) -> Tensor:
    """A tensor of the same values. No memory is copied, since tensors never change."""
    return apply(IDENTITY, (as_tensor(x),))


def append(x1: Any, x2: Any, axis: int | None = None) -> Tensor:
    """x2 after x1 along an axis, or both flattened."""
    return concatenate([x1, x2], axis)


def _with_rank(x: Tensor, rank: int) -> Tensor:
    return reshape(x, (1,) * (rank - x.ndim) + x._spec.shape)


def vstack(xs: Sequence[Any]) -> Tensor:
    """Joins along the first axis. Vectors become rows."""
    return concatenate([_with_rank(x, 2) for x in as_parts("vstack", xs)])


def hstack(xs: Sequence[Any]) -> Tensor:
    """Joins along the second axis, or vectors end to end."""
    parts = [_with_rank(x, 1) for x in as_parts("hstack", xs)]
    return concatenate(parts, int(parts[0].ndim > 1))


def dstack(xs: Sequence[Any]) -> Tensor:
    """Joins along the third axis, which vectors and matrices are given."""
    parts = as_parts("dstack", xs)
    return concatenate([x if x.ndim > 2 else expand_dims(_with_rank(x, 2), 2) for x in parts], 2)


def column_stack(xs: Sequence[Any]) -> Tensor:
    """Joins along the second axis. Vectors become columns."""
    parts = as_parts("column_stack", xs)
    return concatenate([x if x.ndim > 1 else reshape(x, (x.size, 1)) for x in parts], 1)


def vsplit(x: Any, indices_or_sections: Any) -> list[Tensor]:
    """`split` along the first axis."""
    return split(x, indices_or_sections, 0)


def hsplit(x: Any, indices_or_sections: Any) -> list[Tensor]:
    """`split` along the second axis, or a vector's only one."""
    x = as_tensor(x)
    return split(x, indices_or_sections, int(x.ndim > 1))


def dsplit(x: Any, indices_or_sections: Any) -> list[Tensor]:
    """`split` along the third axis."""
    return split(x, indices_or_sections, 2)


def meshgrid(*x: Any, indexing: str = "xy") -> list[Tensor]:
    """Each vector spread over the grid of them all. With "xy" the first two axes are swapped."""
    check_choice(indexing, ("xy", "ij"), "indexing")
    vectors, axes = [ravel(each) for each in x], list(range(len(x)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    shape = [vectors[axis].size for axis in axes]
    return [
        broadcast_to(reshape(vector, (vector.size,) + (1,) * (len(x) - axis - 1)), shape)
        for vector, axis in zip(vectors, axes)
    ]


def extract_sequences(x: Any, sequence_length: int, sequence_stride: int) -> Tensor:
    """Windows of the last axis, as two axes: (windows, sequence_length)."""
    x = as_tensor(x)
    length, stride = (
        as_positive(sequence_length, "a length"),
        as_positive(sequence_stride, "a stride"),
    )
    count = (x._spec.shape[as_axis(-1, x.ndim)] - length) // stride + 1
    starts = iota(max(count, 0) if is_known(count) else count, x._spec.shape[-1]) * stride
    return take(x, expand_dims(starts, 1) + iota(length), -1)


def _groups(side: str) -> list[list[str]]:
    return [[name for name in (a + b).split() if name != "1"] for a, b in _GROUP.findall(side)]


def rearrange(tensor: Any, pattern: str, **axes_lengths: int) -> Tensor:
    """Splits, reorders and merges axes by name, as in "b (h p) c -> b h (p c)" with p=2."""
    x = as_tensor(tensor)
    left, arrow, right = str(pattern).partition("->")
    before, after = _groups(left), _groups(right)
    old, new = ([name for group in side for name in group] for side in (before, after))
    readable = arrow and not _GROUP.sub("", left + " " + right).strip()
    if not readable or sorted(old) != sorted(set(new)) or not axes_lengths.keys() <= set(old):
        raise ArgumentError(f"rearrange: {pattern!r} must name each axis once on each side of '->'")
    if len(before) != x.ndim:
        raise ShapeError(f"rearrange: {pattern!r} does not fit shape {x.shape}")
    sizes: dict[str, Size] = {name: as_size(size) for name, size in axes_lengths.items()}
    for group, size in zip(before, x._spec.shape):
        unknown = [name for name in group if name not in sizes]
        given = math.prod(sizes.get(name, 1) for name in group)
        sizes.update(dict.fromkeys(unknown, size // given if given != 0 else 0))
        if len(unknown) > 1 or not agree(math.prod(sizes[name] for name in group), size):
            raise ShapeError(
                f"rearrange: cannot split a size of {size} into {group}, given {axes_lengths}"
            )
    x = transpose(reshape(x, [sizes[name] for name in old]), [old.index(name) for name in new])
    return reshape(x, [math.prod(sizes[name] for name in group) for group in after])


def _block_patterns(data_format: str) -> tuple[str, str]:
    check_choice(data_format, ("channels_last", "channels_first"), "data_format")
    if data_format == "channels_last":
        return "b h w (i j c)", "b (h i) (w j) c"
    return "b (c i j) h w", "b c (h i) (w j)"


def depth_to_space(x: Any, block_size: int, data_format: str = "channels_last") -> Tensor:
    """Spreads each pixel's channels over a square block of pixels."""
    (deep, wide), size = _block_patterns(data_format), as_positive(block_size, "block_size")
    return rearrange(x, f"{deep} -> {wide}", i=size, j=size)


def space_to_depth(x: Any, block_size: int, data_format: str = "channels_last") -> Tensor:
    """The inverse of `depth_to_space`."""
    (deep, wide), size = _block_patterns(data_format), as_positive(block_size, "block_size")
    return rearrange(x, f"{wide} -> {deep}", i=size, j=size)
