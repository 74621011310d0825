"""Sorting, searching and finding distinct values. Every sort is stable."""

from typing import Any, NamedTuple

from layerkit import ops
from layerkit.core.conversion import as_tensor, promote
from layerkit.core.dispatch import apply
from layerkit.core.dtypes import STRING
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import one_of
from layerkit.ops.numpy.creation import iota
from layerkit.ops.numpy.gather import as_indices, flat_indices
from layerkit.ops.numpy.sorting import BISECT, ORDER, TopK
from layerkit.tf_ops.conversion import dtype_name, operand
from layerkit.tf_ops.publishing import published


class Unique(NamedTuple):
    y: Tensor
    idx: Tensor


class UniqueWithCounts(NamedTuple):
    y: Tensor
    idx: Tensor
    count: Tensor  # type: ignore[assignment]


@published("argsort")
def argsort(
    values: Any,
    axis: Any = -1,
    direction: str = "ASCENDING",
    stable: bool = False,
    name: str | None = None,
) -> Tensor:
    """The int32 places that put `axis` in "ASCENDING" or "DESCENDING" order, always stably."""
    descending = one_of("direction", direction, ("ASCENDING", "DESCENDING")) == "DESCENDING"
    rows = ops.swapaxes(as_tensor(values), axis, -1)
    return ops.swapaxes(apply(ORDER, (rows,), (rows._spec.shape[-1], descending)), axis, -1)


@published("sort")
def sort(
    values: Any, axis: Any = -1, direction: str = "ASCENDING", name: str | None = None
) -> Tensor:
    """The values along `axis` in "ASCENDING" or "DESCENDING" order."""
    x = as_tensor(values)
    return ops.take_along_axis(x, argsort(x, axis, direction), axis)


@published("math.top_k")
def top_k(
    input: Any, k: Any = 1, sorted: bool = True, index_type: Any = "int32", name: str | None = None
) -> TopK:
    """The `k` largest values of the last axis, and their places. They are always sorted."""
    values, places = ops.top_k(input, k)
    return TopK(values, as_tensor(places, dtype_name(index_type, "int32")))


@published("math.approx_max_k")
def approx_max_k(
    operand: Any,
    k: int,
    reduction_dimension: int = -1,
    recall_target: float = 0.95,
    reduction_input_size_override: int = -1,
    aggregate_to_topk: bool = True,
    name: str | None = None,
) -> TopK:
    """`top_k` along `reduction_dimension`. It is exact, which meets any of the other options."""
    found = ops.top_k(ops.swapaxes(operand, reduction_dimension, -1), k)
    return TopK(*(ops.swapaxes(x, reduction_dimension, -1) for x in found))


@published("math.approx_min_k")
def approx_min_k(
    operand: Any,
    k: int,
    reduction_dimension: int = -1,
    recall_target: float = 0.95,
    reduction_input_size_override: int = -1,
    aggregate_to_topk: bool = True,
    name: str | None = None,
) -> TopK:
    """As `approx_max_k`, for the smallest values."""
    values, places = approx_max_k(ops.negative(operand), k, reduction_dimension)
    return TopK(-values, places)


@published("math.in_top_k")
def in_top_k(targets: Any, predictions: Any, k: Any, name: str | None = None) -> Tensor:
    """For each row of `predictions` (batch, classes), whether fewer than `k` beat its target."""
    scores, classes = as_tensor(predictions), as_indices(targets)
    if scores.ndim != 2 or classes.ndim != 1:
        raise ShapeError(
            f"in_top_k: expected targets (batch,) and predictions (batch, classes), got shapes "
            f"{classes.shape} and {scores.shape}"
        )
    valid = (classes >= 0) & (classes < scores._spec.shape[1]) & ops.all(ops.isfinite(scores), 1)
    return valid & ops.in_top_k(ops.where(valid, classes, 0), scores, k)


@published("searchsorted")
def searchsorted(
    sorted_sequence: Any,
    values: Any,
    side: str = "left",
    out_type: Any = "int32",
    name: str | None = None,
) -> Tensor:
    """Where each of a row's `values` goes in its ascending row: "left" or "right" of equals."""
    right = one_of("side", side, ("left", "right")) == "right"
    ordered, wanted = promote(sorted_sequence, values)
    rows = ops.ravel(wanted) if ordered.ndim == 1 else wanted
    places = ops.reshape(apply(BISECT, (ordered, rows), (right,)), wanted._spec.shape)
    return as_tensor(places, dtype_name(out_type, "int32"))


@published("math.invert_permutation")
def invert_permutation(x: Any, name: str | None = None) -> Tensor:
    """The y with y[x[i]] = i, for a vector that holds each of 0 to n - 1 once."""
    if (x := as_indices(x)).ndim != 1:
        raise ShapeError(f"invert_permutation: expected a vector, got shape {x.shape}")
    places = flat_indices([x], x._spec.shape, wraps=False)[:, None]
    inverse = ops.scatter_update(ops.full_like(x, -1), places, iota(x.size))
    # A repeated value leaves a -1 behind, which is out of range.
    return as_tensor(flat_indices([inverse], x._spec.shape, wraps=False), x.dtype)


def _distinct(x: Any, out_idx: Any) -> tuple[Any, Tensor]:
    if (x := operand(x)).ndim != 1:
        raise ShapeError(f"unique: expected a vector, got shape {x.shape}")
    if x.dtype == STRING:
        places: dict[bytes, int] = {}
        found = [places.setdefault(text, len(places)) for text in x.tolist()]
        return operand(list(places), STRING), as_tensor(found, dtype_name(out_idx, "int32"))
    order, own = ops.argsort(x), iota(x.size)
    first = ops.take(order, ops.searchsorted(ops.take(x, order), x))
    first = ops.where(x == x, first, own)  # no NaN equals another
    numbers = ops.take(ops.cumsum(first == own) - 1, first)
    return x[first == own], as_tensor(numbers, dtype_name(out_idx, "int32"))


@published("unique")
def unique(x: Any, out_idx: Any = "int32", name: str | None = None) -> Unique:
    """A vector's distinct values `y` in the order met, and each value's place `idx` among them."""
    return Unique(*_distinct(x, out_idx))


@published("unique_with_counts")
def unique_with_counts(x: Any, out_idx: Any = "int32", name: str | None = None) -> UniqueWithCounts:
    """What `unique` gives, and how often each distinct value occurs."""
    values, numbers = _distinct(x, out_idx)
    counts = ops.segment_sum(ops.ones_like(numbers), numbers, values.size)
    return UniqueWithCounts(values, numbers, counts)
