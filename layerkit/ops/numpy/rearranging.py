"""Reshaping and transposing by a pattern, as in einops."""

import math
import re
from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.dim import Size, agree
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_size
from layerkit.ops.numpy.shapes import reshape, transpose

_GROUP = re.compile(r"\(([\w\s]*)\)|(\w+)")


def _groups(side: str) -> list[list[str]]:
    return [[name for name in (a + b).split() if name != "1"] for a, b in _GROUP.findall(side)]


def rearrange(tensor: Any, pattern: str, **axes_lengths: int) -> Tensor:
    """Splits, reorders and merges axes by name, as in "b (h p) c -> b h (p c)" with p=2.

    Args:
        tensor: A tensor.
        pattern: The axes before and after "->". Brackets group those that are one axis.
        **axes_lengths: The sizes of the parts of a split axis, all but one.
    """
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
