"""New tensors with values put in by index."""

import math
from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.dim import Shape
from layerkit.core.dispatch import apply
from layerkit.core.errors import DTypeError, ShapeError
from layerkit.core.registry import Op, Step
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_sizes, check_choice, check_shape
from layerkit.ops.numpy.creation import iota, zeros, zeros_like
from layerkit.ops.numpy.gather import (
    GATHER,
    SCATTER_ADD,
    as_indices,
    check_updates,
    flat_indices,
    index_fault,
    scatter_kernel,
)
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.shapes import broadcast_to, ravel, reshape
from layerkit.ops.numpy.splitting import unstack

_ROWS = {"axis": 0, "along": False, "wraps": False}
_COMBINERS = {None: None, "add": "add", "max": "maximum", "min": "minimum", "mul": "multiply"}


def _rule(updates: Spec, indices: Spec, base: Spec, combine: str | None) -> Spec:
    if combine == "add" and base.dtype == "bool":
        raise DTypeError("booleans cannot be summed: cast them first")
    return check_updates(updates, indices, base, **_ROWS)


def _rows_of(x: Tensor, indices: Tensor) -> Tensor:
    return apply(GATHER, (x, indices), (0, False, False))


def scatter_rows(base: Tensor, indices: Tensor, updates: Tensor, combine: str | None) -> Tensor:
    return apply(SCATTER, (updates, indices, base), (combine,))


def _gradient(step: Step, g: Tensor) -> list[Any]:
    (updates, indices, base), (combine,), y = step.inputs, step.attributes, step.output
    if combine == "add":
        return [_rows_of(g, indices), None, g]
    if combine is None:  # only the last update of a row counts
        order = iota(indices.size)
        last = scatter_rows(zeros(base._spec.shape[0], order.dtype), indices, order, None)
        counts = reshape(_rows_of(last, indices) == order, (indices.size,) + (1,) * (g.ndim - 1))
        cleared = scatter_rows(g, indices, zeros_like(updates), None)
        return [where(counts, _rows_of(g, indices), 0), None, cleared]
    if combine == "multiply":  # the product of the others, found without dividing by a zero
        is_zero = as_tensor(updates == 0, g.dtype)
        other_zeros = (
            _rows_of(scatter_rows(zeros_like(g), indices, is_zero, "add"), indices) - is_zero
        )
        nonzero = where(is_zero, 1, updates)
        others = _rows_of(scatter_rows(base * g, indices, nonzero, combine), indices) / nonzero
        return [where(other_zeros, 0, others), None, scatter_rows(g, indices, updates, combine)]
    won, kept = as_tensor(updates == _rows_of(y, indices), g.dtype), as_tensor(base == y, g.dtype)
    share = g / scatter_rows(kept, indices, won, "add")  # ties share the gradient
    return [won * _rows_of(share, indices), None, kept * share]


# Inputs: updates, a vector of their rows, and the first values. `combine` names an elementwise
# function, or is None to overwrite.
SCATTER = Op(
    "scatter",
    attributes=["combine"],
    rule=_rule,
    kernel=lambda y, _, indices, __, combine: scatter_kernel(y, indices, combine, True, **_ROWS),
    gradient=_gradient,
    fault=lambda index, length, combine: index_fault(index, length, 0, False),
)


def _as_rows(indices: Any, updates: Tensor, shape: Shape) -> tuple[Tensor, Tensor, Shape]:
    """With the indexed axes of `shape` merged: a vector of rows, their updates, and that shape."""
    indices = as_indices(indices)
    if not indices.ndim or not 0 < (depth := indices._spec.shape[-1]) <= len(shape):
        raise ShapeError(
            f"expected indices of shape (updates, k) with k from 1 to {len(shape)}, got "
            f"{indices.shape}"
        )
    rows, rest = flat_indices(unstack(indices, axis=-1), shape[:depth]), shape[depth:]
    updates = reshape(broadcast_to(updates, rows._spec.shape + rest), (rows.size, *rest))
    return ravel(rows), updates, (math.prod(shape[:depth]), *rest)


def scatter(indices: Any, values: Any, shape: Any) -> Tensor:
    """Zeros of `shape`, with each of `values` added at the place that a row of `indices` gives.

    Args:
        indices: Integers, `(..., k)`: each row is a place along the first `k` axes.
        values: For each row, a slice with the other axes.
        shape: The result's sizes.
    """
    shape = check_shape(as_sizes(shape))
    rows, updates, merged = _as_rows(indices, as_tensor(values), shape)
    if updates.dtype == "bool":
        return reshape(scatter_rows(zeros(merged, "bool"), rows, updates, "maximum"), shape)
    return reshape(apply(SCATTER_ADD, (updates, rows), (0, False, False, merged)), shape)


def scatter_update(inputs: Any, indices: Any, updates: Any, reduction: str | None = None) -> Tensor:
    """`inputs` with each of `updates` at the place that a row of `indices` gives.

    Args:
        inputs: A tensor, which is not changed.
        indices: Integers, `(..., k)`: each row is a place along the first `k` axes.
        updates: For each row, a slice with the other axes.
        reduction: "add", "max", "min" or "mul" to combine with what is there. With None, the last
            update of a place replaces it.
    """
    check_choice(reduction, _COMBINERS, "reduction")
    x = as_tensor(inputs)
    rows, updates, merged = _as_rows(indices, as_tensor(updates, x.dtype), x._spec.shape)
    return reshape(
        scatter_rows(reshape(x, merged), rows, updates, _COMBINERS[reduction]), x._spec.shape
    )
