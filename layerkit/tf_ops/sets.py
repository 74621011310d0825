"""Sets of integers along a tensor's last axis, which is dense or sparse."""

import math
from collections.abc import Callable
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import DTypeError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.ops.numpy.creation import iota
from layerkit.ops.numpy.gather import flat_indices
from layerkit.ops.sparse.sparse_tensor import SparseTensor
from layerkit.tf_ops.conversion import operand
from layerkit.tf_ops.publishing import published


def _members(x: Any) -> Tensor:
    """The distinct rows (number of the set, value), in order."""
    if x.ndim < 2:
        raise ShapeError(f"sets lie along the last of two or more axes, got shape {x.shape}")
    if not x.dtype.is_integer:
        raise DTypeError(f"a set holds integers, got {x.dtype}")
    if isinstance(x, SparseTensor):
        numbers, values = flat_indices(ops.unstack(x.indices, axis=1)[:-1], x.shape[:-1]), x.values
    else:
        numbers, values = iota(x.size) // x.shape[-1], ops.ravel(x)
    return ops.unique(as_tensor(ops.stack([numbers, values], 1), "int64"), axis=0)


def _combined(a: Any, b: Any, keep: Callable[[Tensor], Tensor]) -> SparseTensor:
    """`keep` is given 1 for a member of `a` alone, 2 for `b` alone, and 3 for both."""
    a, b = operand(a), operand(b)
    first, second, batch = _members(a), _members(b), tuple(a.shape[:-1])
    if batch != b.shape[:-1]:
        raise ShapeError(f"shapes may differ only in the last axis, got {a.shape} and {b.shape}")
    rows, places = ops.unique(ops.concatenate([first, second]), return_inverse=True, axis=0)
    marks = ops.where(iota(places.size) < len(first), 1, 2)
    numbers, values = ops.unstack(rows[keep(ops.segment_sum(marks, places, len(rows)))], axis=1)
    columns = iota(numbers.size) - ops.searchsorted(numbers, numbers)
    indices = ops.stack([*ops.unravel_index(numbers, batch), columns], 1)
    width = int(ops.max(columns, initial=-1)) + 1
    return SparseTensor(indices, as_tensor(values, a.dtype), (*batch, width))


@published("sets.intersection")
def intersection(a: Any, b: Any, validate_indices: bool = True) -> SparseTensor:
    """For each pair of sets, the values in both, in order. Indices are always validated."""
    return _combined(a, b, lambda marks: marks == 3)


@published("sets.union")
def union(a: Any, b: Any, validate_indices: bool = True) -> SparseTensor:
    """For each pair of sets, the values in either, in order."""
    return _combined(a, b, lambda marks: marks > 0)


@published("sets.difference")
def difference(a: Any, b: Any, aminusb: bool = True, validate_indices: bool = True) -> SparseTensor:
    """For each pair of sets, the values in `a` and not in `b`; without `aminusb`, the reverse."""
    return _combined(a, b, lambda marks: marks == (1 if aminusb else 2))


@published("sets.size")
def size(a: Any, validate_indices: bool = True) -> Tensor:
    """How many distinct values each set has."""
    numbers, batch = _members(a := operand(a))[:, 0], tuple(a.shape[:-1])
    counts = ops.segment_sum(ops.ones_like(numbers, "int32"), numbers, math.prod(batch))
    return ops.reshape(counts, batch)
