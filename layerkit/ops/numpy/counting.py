"""Counting values, and finding the distinct ones."""

import builtins
import math
from typing import Any

from layerkit.core.conversion import as_float, as_tensor, promote
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError, ShapeError, UnsupportedError
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.core.tree import flatten
from layerkit.core.validation import as_int, as_positive, as_size
from layerkit.ops.numpy.arithmetic import minimum
from layerkit.ops.numpy.creation import iota, ones
from layerkit.ops.numpy.cumulative import cumsum
from layerkit.ops.numpy.gather import SCATTER_ADD, as_indices, check_places, take
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.padding import pad
from layerkit.ops.numpy.ranges import linspace
from layerkit.ops.numpy.reductions import any, max, min, sum, summable
from layerkit.ops.numpy.segments import segment_sum
from layerkit.ops.numpy.shapes import broadcast_to, moveaxis, ravel, reshape
from layerkit.ops.numpy.slice_records import slice_axis
from layerkit.ops.numpy.sorting import argsort, nonzero, searchsorted, sort


def count_nonzero(x: Any, axis: Any = None) -> Tensor:
    """How many values are not zero.

    Args:
        x: A tensor.
        axis: The axis or axes to reduce; by default, all.
    """
    return sum(as_tensor(x, "bool"), axis)


def bincount(x: Any, weights: Any = None, minlength: int = 0, sparse: bool = False) -> Tensor:
    """How often each integer from 0 occurs in a vector, or in each row. It reads the largest.

    Args:
        x: Integers from 0: a vector or a matrix.
        weights: What each adds in place of 1.
        minlength: The least number of bins.
        sparse: Must be False.
    """
    if sparse:
        raise UnsupportedError("bincount: sparse=True is not supported")
    x = as_indices(x)
    if x.ndim not in (1, 2):
        raise ShapeError(f"bincount: expected a vector or a matrix, got shape {x.shape}")
    length = builtins.max(int(max(x, initial=-1)) + 1, as_int(minlength, "minlength"))
    weights = broadcast_to(summable(1 if weights is None else weights), x.shape)
    return apply(SCATTER_ADD, (weights, x), (x.ndim - 1, True, False, (*x.shape[:-1], length)))


def _is_range(given: Any) -> bool:
    ends = as_tensor(given, "float64")
    if ends.shape != (2,):
        return False
    has_tensors = builtins.any(isinstance(end, TensorLike) for end in flatten(given))
    return has_tensors or -math.inf < float(given[0]) <= float(given[1]) < math.inf


def histogram(x: Any, bins: int = 10, range: Any = None) -> tuple[Tensor, Tensor]:
    """The counts of the values in equal bins, and the bins' edges.

    Args:
        x: A tensor.
        bins: The number of bins.
        range: `(lowest, highest)`; by default, those of `x`. Values outside it are left out.
    """
    x, bins = ravel(as_float(x)), as_positive(bins, "bins")
    if range is None:
        range = (0, 1) if x.size == 0 else (min(x), max(x))
    elif not _is_range(range):
        raise ArgumentError(f"histogram: range must be finite (lowest, highest), got {range!r}")
    low, high = (as_tensor(end, "float64") for end in range)
    margin = where(low == high, 0.5, 0)
    edges = linspace(low - margin, high + margin, bins + 1, dtype=x.dtype)
    places = where(x <= edges[-1], minimum(searchsorted(edges, x, "right"), bins) - 1, -1)
    return segment_sum(ones(x.size, "int32"), places, bins), edges


def isin(x1: Any, x2: Any, assume_unique: bool = False, invert: bool = False) -> Tensor:
    """Whether each value of x1 is among those of x2.

    Args:
        x1: A tensor.
        x2: The values to look among, in any shape.
        assume_unique: A hint that changes nothing.
        invert: Whether to give the opposite.
    """
    x, known = promote(x1, x2)
    known = sort(known, None)
    found = (searchsorted(known, x) != searchsorted(known, x, "right")) & (x == x)
    return ~found if invert else found


def unique(
    x: Any,
    sorted: bool = True,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    size: int | None = None,
    fill_value: Any = None,
) -> Any:
    """The distinct values, or slices along an axis, always sorted. It reads their number.

    Args:
        x: A tensor.
        sorted: Changes nothing.
        return_index: Whether to give also the first place of each.
        return_inverse: Whether to give also which of them each input is.
        return_counts: Whether to give also how often each occurs.
        axis: The axis whose slices are compared; by default, single values are.
        size: A number to cut or pad them to.
        fill_value: What they are padded with; by default, 0.
    """
    x = as_tensor(x)
    items = ravel(x) if axis is None else moveaxis(x, axis, 0)
    count, *others = items._spec.shape
    check_places(count)
    rows, order = reshape(items, (count, math.prod(others))), iota(count)
    for column in reversed(range(math.prod(others) if count != 0 else 0)):
        order = take(order, argsort(take(rows[:, column], order)))
    rows = take(rows, order, 0)
    later, earlier = rows[1:], rows[:-1]
    differs = any((later != earlier) & ((later == later) | (earlier == earlier)), 1)
    is_first = pad(differs, (int(count != 0), 0), constant_values=True)
    first, groups = take(order, nonzero(is_first)[0]), cumsum(is_first) - 1

    def sized(y: Tensor, fill: Any) -> Tensor:
        if size is None:
            return y
        padded = pad(y, [(0, as_size(size))] + [(0, 0)] * (y.ndim - 1), constant_values=fill)
        return slice_axis(padded, 0, 0, as_size(size))

    results = [moveaxis(sized(take(items, first, 0), fill_value), 0, axis or 0)]
    if return_index:
        results.append(sized(first, 1))
    if return_inverse:
        results.append(
            reshape(take(groups, argsort(order)), x._spec.shape if axis is None else count)
        )
    if return_counts:
        results.append(sized(segment_sum(ones(count, "int32"), groups, first.size), 0))
    return tuple(results) if len(results) > 1 else results[0]
