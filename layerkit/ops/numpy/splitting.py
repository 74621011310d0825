"""Ops that cut a tensor into several."""

import builtins
import itertools
from collections.abc import Sequence
from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.dim import Size, agree
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import (
    as_axis,
    as_count,
    as_int,
    as_sizes,
    is_several,
)
from layerkit.ops.numpy.indexing import resolve_slice
from layerkit.ops.numpy.shapes import squeeze
from layerkit.ops.numpy.slice_records import slice_axis


def _cut(x: Tensor, axis: int, bounds: Sequence[Size]) -> list[Tensor]:
    pieces = map(builtins.slice, [None, *bounds], [*bounds, None])
    return [slice_axis(x, axis, *resolve_slice(piece, x._spec.shape[axis])) for piece in pieces]


def _split(x: Any, how: Any, axis: int, evenly: bool) -> list[Tensor]:
    x = as_tensor(x)
    axis = as_axis(axis, x.ndim)
    if is_several(how):
        return _cut(x, axis, as_sizes(how, "a place to split at"))
    count, length = as_count(how, "the number of sections"), x._spec.shape[axis]
    if count < 1 or (evenly and not agree(length % count, 0)):
        raise ShapeError(f"cannot split axis {axis} of shape {x.shape} into {count} equal parts")
    sizes = [(length + (not evenly) * (count - 1 - i)) // count for i in range(count)]
    starts = itertools.accumulate(sizes, initial=0)
    return [slice_axis(x, axis, start, size) for start, size in zip(starts, sizes)]


def split(x: Any, indices_or_sections: Any, axis: int = 0) -> list[Tensor]:
    """Cuts an axis into a number of equal parts, or at each of a list of places.

    Args:
        x: A tensor.
        indices_or_sections: The number of parts, or a list of the places at which to cut.
        axis: The axis to cut.
    """
    return _split(x, indices_or_sections, axis, evenly=True)


def array_split(x: Any, indices_or_sections: Any, axis: int = 0) -> list[Tensor]:
    """The same as `split`, but the first parts are one longer if they cannot all be equal.

    Args:
        x: A tensor.
        indices_or_sections: The number of parts, or a list of the places at which to cut.
        axis: The axis to cut.
    """
    return _split(x, indices_or_sections, axis, evenly=False)


def unstack(x: Any, num: int | None = None, axis: int = 0) -> list[Tensor]:
    """A list of the slices along an axis, each without that axis.

    Args:
        x: A tensor.
        num: The axis's size, which is needed only if it is unknown.
        axis: The axis to cut.
    """
    x = as_tensor(x)
    axis = as_axis(axis, x.ndim)
    length = x._spec.shape[axis]
    if num is not None and not agree(as_int(num, "num"), length):
        raise ShapeError(f"unstack: axis {axis} of shape {x.shape} does not have size {num}")
    count = as_count(length if num is None else num, "the number of slices")
    return [squeeze(slice_axis(x, axis, i, 1), axis) for i in range(count)]


def vsplit(x: Any, indices_or_sections: Any) -> list[Tensor]:
    """`split` along the first axis.

    Args:
        x: A tensor.
        indices_or_sections: The number of parts, or a list of the places at which to cut.
    """
    return split(x, indices_or_sections, 0)


def hsplit(x: Any, indices_or_sections: Any) -> list[Tensor]:
    """`split` along the second axis, or a vector's only one.

    Args:
        x: A tensor.
        indices_or_sections: The number of parts, or a list of the places at which to cut.
    """
    x = as_tensor(x)
    return split(x, indices_or_sections, int(x.ndim > 1))


def dsplit(x: Any, indices_or_sections: Any) -> list[Tensor]:
    """`split` along the third axis.

    Args:
        x: A tensor.
        indices_or_sections: The number of parts, or a list of the places at which to cut.
    """
    return split(x, indices_or_sections, 2)
