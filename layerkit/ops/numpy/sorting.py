"""Sorting and searching. Sorts are stable, and NaN counts as the largest value."""

import math
from typing import Any, NamedTuple

from layerkit.core.conversion import as_tensor, promote
from layerkit.core.dim import Shape, Size, is_known, shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.dtypes import COMPLEX, ITEM_BYTES
from layerkit.core.errors import DTypeError, ShapeError
from layerkit.core.registry import Kernel, Op
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axis, as_size, as_sizes, check_choice, check_shape
from layerkit.ops.numpy.creation import iota
from layerkit.ops.numpy.cumulative import cumsum
from layerkit.ops.numpy.gather import CHECK_INDICES, as_indices, check_places, take_along_axis
from layerkit.ops.numpy.reductions import sum
from layerkit.ops.numpy.shapes import expand_dims, ravel, reshape, swapaxes


def _rows(x: Spec) -> dict[str, int]:
    if x.dtype == COMPLEX:
        raise DTypeError("complex numbers have no order: take ops.abs or ops.real of them first")
    return {
        "rows": math.prod(x.shape[:-1]),
        "length": x.shape[-1],
        "item_bytes": ITEM_BYTES[x.dtype],
        "is_float": x.is_float,
        "is_signed": x.dtype not in ("bool", "uint8"),
    }


def _order_rule(x: Spec, kept: Size, descending: bool) -> Spec:
    if not x.ndim or (is_known(kept, x.shape[-1]) and not 0 <= kept <= x.shape[-1]):
        raise ShapeError(f"cannot take {kept} values from the last axis of {x}")
    check_places(x.shape[-1])
    return Spec((*x.shape[:-1], kept), "int32")


def _bisect_rule(ordered: Spec, values: Spec, right: bool) -> Spec:
    fits = ordered.ndim and values.ndim and shapes_agree(ordered.shape[:-1], values.shape[:-1])
    if not fits or ordered.dtype != values.dtype:
        raise ShapeError(f"expected a sorted row for each row of {values}, got {ordered}")
    check_places(ordered.shape[-1])
    return Spec(values.shape, "int32")


# The places of the first `kept` values of each row, in order.
ORDER = Op(
    "order",
    attributes=["kept", "descending"],
    rule=_order_rule,
    kernel=lambda _, x, **how: Kernel("order", "any", **_rows(x), **how),
)
# Where each value of a row belongs in the matching sorted row.
BISECT = Op(
    "bisect",
    attributes=["right"],
    rule=_bisect_rule,
    kernel=lambda y, x, _, right: Kernel(
        "bisect", "any", **_rows(x), count=y.shape[-1], right=right
    ),
)


class TopK(NamedTuple):
    values: Tensor
    indices: Tensor


def argsort(x: Any, axis: int | None = -1) -> Tensor:
    """The int32 places that put the values in ascending order.

    Args:
        x: A tensor.
        axis: The axis to sort along. With None, the flattened tensor.
    """
    x = as_tensor(x)
    x, axis = (ravel(x), 0) if axis is None or not x.ndim else (x, axis)
    rows = swapaxes(x, axis, -1)
    return swapaxes(apply(ORDER, (rows,), (rows._spec.shape[-1], False)), axis, -1)


def sort(x: Any, axis: int | None = -1) -> Tensor:
    """The values in ascending order.

    Args:
        x: A tensor.
        axis: The axis to sort along. With None, the flattened tensor.
    """
    x = as_tensor(x)
    return take_along_axis(x, argsort(x, axis), axis)


def argpartition(x: Any, kth: Any, axis: int | None = -1) -> Tensor:
    """Places that put the `kth` smallest value at `kth`, with none larger before it.

    Args:
        x: A tensor.
        kth: A place along the axis, from 0, or several.
        axis: The axis to sort along. With None, the flattened tensor.
    """
    order = argsort(x, axis)
    length = order._spec.shape[as_axis(axis or 0, order.ndim)]
    if is_known(length) and not all(-length <= k < length for k in as_sizes(kth, "kth")):
        raise ShapeError(f"argpartition: kth={kth} is out of range for an axis of size {length}")
    return order


def top_k(x: Any, k: int, sorted: bool = True, is_stable: bool = True) -> TopK:
    """The largest values of the last axis, from the largest down, and their places.

    Args:
        x: A tensor.
        k: How many.
        sorted: Changes nothing: they are always sorted.
        is_stable: Changes nothing: equal values always keep their order.

    Returns:
        `(values, indices)`, each of shape `(..., k)`.
    """
    x = as_tensor(x)
    places = apply(ORDER, (x,), (as_size(k, "k"), True))
    return TopK(take_along_axis(x, places, -1), places)


def in_top_k(targets: Any, predictions: Any, k: int) -> Tensor:
    """Whether fewer than `k` classes score above each target. A NaN score is never in the top.

    Args:
        targets: Integer labels, `(batch,)`.
        predictions: Scores, `(batch, classes)`.
        k: How many of the best count.
    """
    predictions = as_tensor(predictions)
    scores = take_along_axis(predictions, expand_dims(as_indices(targets), -1), -1)
    return (sum(predictions > scores, -1) < k) & (scores == scores)[..., 0]


def searchsorted(sorted_sequence: Any, values: Any, side: str = "left") -> Tensor:
    """Where each value would go in an ascending vector, to keep it in order.

    Args:
        sorted_sequence: The vector.
        values: A tensor of any shape.
        side: "left" for before its equals, or "right" for after them.
    """
    check_choice(side, ("left", "right"), "side")
    ordered, values = promote(sorted_sequence, values)
    if ordered.ndim != 1:
        raise ShapeError(f"searchsorted: expected a sorted vector, got shape {ordered.shape}")
    return reshape(apply(BISECT, (ordered, ravel(values)), (side == "right",)), values._spec.shape)


def digitize(x: Any, bins: Any) -> Tensor:
    """For each value, how many of the ascending `bins` are not above it.

    Args:
        x: A tensor.
        bins: A vector of edges.
    """
    return searchsorted(bins, x, "right")


def unravel_index(indices: Any, shape: Any) -> tuple[Tensor, ...]:
    """The place along each axis of `shape`, for indices into its flattened form.

    Args:
        indices: Integers.
        shape: The sizes.

    Returns:
        A tensor like `indices` for each axis.
    """
    indices, sizes = as_indices(indices), check_shape(as_sizes(shape))
    checked = apply(CHECK_INDICES, (indices,), (0, math.prod(sizes), True))
    return _unravelled(as_tensor(checked, indices.dtype), sizes)


def _unravelled(rest: Tensor, shape: Shape) -> tuple[Tensor, ...]:
    places = []
    for size in reversed(shape):
        places.append(rest % size)
        rest = rest // size
    return tuple(reversed(places))


def nonzero(x: Any) -> tuple[Tensor, ...]:
    """The places of the non-zero values, a vector for each axis. It reads their number."""
    x = as_tensor(x, "bool")
    places = searchsorted(cumsum(x), iota(as_size(sum(x))), "right")
    return _unravelled(places, x._spec.shape) if x.ndim > 1 else (places,)
