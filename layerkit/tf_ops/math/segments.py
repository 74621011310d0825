"""Reductions over the rows that share an id, and counts of values."""

from collections.abc import Callable
from typing import Any, Protocol

from layerkit import ops
from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.dim import shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_positive, as_size
from layerkit.ops.numpy.gather import SCATTER_ADD, as_indices, flat_indices
from layerkit.tf_ops.conversion import dtype_name
from layerkit.tf_ops.math.elementwise import truncated_quotient
from layerkit.tf_ops.publishing import published

# Takes rows, a vector of their ids, and the number of segments.
Combine = Callable[[Tensor, Tensor, Any], Tensor]


class Sorted(Protocol):
    def __call__(self, data: Any, segment_ids: Any, name: str | None = None) -> Tensor: ...


class Unsorted(Protocol):
    def __call__(
        self, data: Any, segment_ids: Any, num_segments: Any, name: str | None = None
    ) -> Tensor: ...


def _sizes(x: Tensor, ids: Tensor, count: Any) -> Tensor:
    """How many rows each segment has, in a shape that broadcasts against the result."""
    sizes = ops.segment_sum(ops.ones_like(ids, "int32"), ids, count)
    return ops.reshape(sizes, (count,) + (1,) * (x.ndim - 1))


def _mean(x: Tensor, ids: Tensor, count: Any) -> Tensor:
    total, sizes = ops.segment_sum(x, ids, count), ops.maximum(_sizes(x, ids, count), 1)
    return truncated_quotient(total, sizes) if x.dtype.is_integer else total / sizes


def _sqrt_n(x: Tensor, ids: Tensor, count: Any) -> Tensor:
    sizes = as_tensor(ops.maximum(_sizes(x, ids, count), 1), x.dtype)
    return ops.segment_sum(x, ids, count) / ops.sqrt(sizes)


def _or_else(combine: Combine, empty: Callable[[Any], Any]) -> Combine:
    def filled(x: Tensor, ids: Tensor, count: Any) -> Tensor:
        value = as_tensor(empty(x.dtype), x.dtype)
        return ops.where(_sizes(x, ids, count) == 0, value, combine(x, ids, count))

    return filled


def _unsorted(path: str, combine: Combine, what: str) -> Unsorted:
    def call(data: Any, segment_ids: Any, num_segments: Any, name: str | None = None) -> Tensor:
        x, ids = as_tensor(data), as_indices(segment_ids)
        if not shapes_agree(x._spec.shape[: ids.ndim], ids._spec.shape):
            raise ShapeError(f"{path}: the shape {x.shape} must start with the ids', {ids.shape}")
        rows = ops.reshape(x, (ids.size, *x._spec.shape[ids.ndim :]))
        return as_tensor(combine(rows, ops.ravel(ids), as_size(num_segments)), x.dtype)

    call.__qualname__ = path
    call.__doc__ = f"For each id below `num_segments`, {what}. A negative id leaves its row out."
    return published(path)(call)


def _sorted(path: str, combine: Combine, what: str) -> Sorted:
    def call(data: Any, segment_ids: Any, name: str | None = None) -> Tensor:
        x, ids = as_tensor(data), as_indices(segment_ids)
        count = as_size(ops.max(ids, initial=-1) + 1)
        return as_tensor(combine(x, flat_indices([ids], (count,), False), count), x.dtype)

    call.__qualname__ = path
    call.__doc__ = f"For each id up to the largest, {what}. It reads the ids' values."
    return published(path)(call)


segment_sum = _sorted("math.segment_sum", ops.segment_sum, "the sum of its rows")
segment_prod = _sorted("math.segment_prod", ops.segment_prod, "the product of its rows")
segment_mean = _sorted("math.segment_mean", _mean, "the mean of its rows, or 0")
segment_max = _sorted(
    "math.segment_max", _or_else(ops.segment_max, lambda _: 0), "its rows' largest values, or 0"
)
segment_min = _sorted(
    "math.segment_min", _or_else(ops.segment_min, lambda _: 0), "its rows' smallest values, or 0"
)
unsorted_segment_sum = _unsorted("math.unsorted_segment_sum", ops.segment_sum, "its rows' sum")
unsorted_segment_prod = _unsorted(
    "math.unsorted_segment_prod", ops.segment_prod, "its rows' product"
)
unsorted_segment_mean = _unsorted("math.unsorted_segment_mean", _mean, "its rows' mean, or 0")
unsorted_segment_sqrt_n = _unsorted(
    "math.unsorted_segment_sqrt_n", _sqrt_n, "its rows' sum over the root of their number"
)
unsorted_segment_max = _unsorted(
    "math.unsorted_segment_max",
    _or_else(ops.segment_max, lambda dtype: dtype.min),
    "its rows' largest values, or the dtype's lowest",
)
unsorted_segment_min = _unsorted(
    "math.unsorted_segment_min",
    _or_else(ops.segment_min, lambda dtype: dtype.max),
    "its rows' smallest values, or the dtype's highest",
)


@published("math.bincount")
def bincount(
    arr: Any,
    weights: Any = None,
    minlength: Any = None,
    maxlength: Any = None,
    dtype: Any = "int32",
    name: str | None = None,
    axis: int | None = None,
    binary_output: bool = False,
) -> Tensor:
    """How often each integer from 0 occurs, or the sum of its `weights`.

    Args:
        minlength, maxlength: Bounds on the result's length. Unless they are equal, it is read from
            the largest value. Values from `maxlength` up are left out.
        axis: None or 0 counts all values together, and -1 each row of a matrix.
        binary_output: Whether to give 1 for any count above 0.
    """
    if axis not in (None, 0, -1):
        raise ArgumentError(f"bincount: axis must be None, 0 or -1, got {axis!r}")
    if weights is not None and binary_output:
        raise ArgumentError("bincount: give `weights` or `binary_output`, but not both")
    x = as_indices(arr)
    amounts = as_tensor(1, dtype_name(dtype, "int32")) if weights is None else as_tensor(weights)
    amounts = ops.broadcast_to(amounts, x._spec.shape)
    if axis != -1 or not x.ndim:
        x, amounts = ops.ravel(x), ops.ravel(amounts)
    low, high = (None if end is None else as_size(end) for end in (minlength, maxlength))
    if low is not None and low == high:
        length = low
    else:
        length = as_size(ops.clip(ops.max(x, initial=-1) + 1, low, high))
    shape = (*x._spec.shape[:-1], length + 1)  # with one more bin, for what is left out
    counts = apply(SCATTER_ADD, (amounts, ops.minimum(x, length)), (x.ndim - 1, True, False, shape))
    return ops.minimum(counts[..., :-1], 1) if binary_output else counts[..., :-1]


@published("math.confusion_matrix")
def confusion_matrix(
    labels: Any,
    predictions: Any,
    num_classes: Any = None,
    weights: Any = None,
    dtype: Any = "int32",
    name: str | None = None,
) -> Tensor:
    """How often each label (the row) came with each prediction (the column), or the `weights`."""
    true, given = (as_tensor(x, "int64") for x in (labels, predictions))
    true, given = (ops.squeeze(x, -1) if x.shape[1:] == (1,) else x for x in (true, given))
    if true.ndim != 1 or not shapes_agree(true._spec.shape, given._spec.shape):
        raise ShapeError(
            f"confusion_matrix: expected two vectors of classes of one length, got shapes "
            f"{true.shape} and {given.shape}. Take tf.argmax of probabilities first."
        )
    if num_classes is None:
        num_classes = ops.max(ops.maximum(true, given), initial=-1) + 1
    count = as_size(num_classes, "num_classes")
    amounts = as_tensor(1 if weights is None else weights, dtype_name(dtype, "int32"))
    places = flat_indices([true, given], (count, count), wraps=False)
    return ops.reshape(ops.scatter(places[:, None], amounts, (count * count,)), (count, count))


@published("histogram_fixed_width_bins")
def histogram_fixed_width_bins(
    values: Any, value_range: Any, nbins: Any = 100, dtype: Any = "int32", name: str | None = None
) -> Tensor:
    """Each value's bin among `nbins` equal ones over (low, high). The end bins take the rest."""
    x, count = as_float(values), as_positive(nbins, "nbins")
    if (ends := as_tensor(value_range, x.dtype)).shape != (2,):
        raise ShapeError(f"value_range must be (low, high), got shape {ends.shape}")
    if isinstance(value_range, list | tuple) and all(
        type(end) in (int, float) for end in value_range
    ):
        if not value_range[0] < value_range[1]:
            raise ArgumentError(f"value_range must rise, got {value_range}")
    places = ops.floor(count * ((x - ends[0]) / (ends[1] - ends[0])))
    return ops.cast(ops.clip(places, 0, count - 1), dtype_name(dtype, "int32"))


@published("histogram_fixed_width")
def histogram_fixed_width(
    values: Any, value_range: Any, nbins: Any = 100, dtype: Any = "int32", name: str | None = None
) -> Tensor:
    """How many values fall in each of the bins of `histogram_fixed_width_bins`."""
    places = histogram_fixed_width_bins(values, value_range, nbins)
    return bincount(places, minlength=nbins, maxlength=nbins, dtype=dtype)
