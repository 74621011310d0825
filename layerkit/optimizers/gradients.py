"""Gradients on their way to an update: checks, repeated rows, and clipping."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.dim import shapes_agree
from layerkit.core.errors import DTypeError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.variable import Variable
from layerkit.ops.numpy.gather import RowGradient


class Rows(NamedTuple):
    """A gradient that is zero but in the rows `ids`, which are distinct. -1 marks an unused one."""

    ids: Tensor
    values: Tensor


def check_variables(variables: Sequence[Any]) -> None:
    for variable in variables:
        if not isinstance(variable, Variable) or not variable._spec.is_float:
            got = variable._spec if isinstance(variable, Variable) else type(variable).__name__
            raise DTypeError(
                f"an optimizer updates Variables of floats, got {got}. The gradients come first, "
                "and the variables second."
            )


def conform(gradient: Any, variable: Variable) -> Tensor | RowGradient:
    """The gradient in its variable's dtype."""
    spec = variable._spec
    if type(gradient) is not RowGradient or gradient.dtype != spec.dtype or not spec.size:
        gradient = as_tensor(gradient, spec.dtype)
    if not shapes_agree(gradient._spec.shape, spec.shape):
        raise ShapeError(
            f"the gradient for {variable.path!r} has shape {gradient.shape}, but the variable has "
            f"shape {variable.shape}. Give gradients and variables in the same order."
        )
    return gradient


def merge_rows(gradient: Tensor | RowGradient) -> Tensor | Rows:
    """Sums the rows that share an id, into a dense gradient if that is the smaller."""
    if not isinstance(gradient, RowGradient):
        return gradient
    if gradient._indices.size >= gradient.shape[0]:
        return gradient._as_tensor()
    return Rows(*gradient._merged())


def map_values(function: Callable[[Tensor], Tensor], gradients: Sequence[Any]) -> list[Any]:
    """Applies a function that leaves zeros as they are."""
    return [Rows(g.ids, function(g.values)) if type(g) is Rows else function(g) for g in gradients]


def sum_of_squares(x: Tensor) -> Tensor:
    return ops.sum(ops.square(x))


def _clipped_together(gradients: Sequence[Any], limit: float) -> list[Any]:
    values = [g.values if type(g) is Rows else g for g in gradients]
    # Squares overflow long before the gradients do. Those of a shrunken copy stand in for them.
    tiny = 2.0**-80 if any(g.dtype == "float32" for g in values) else 2.0**-600
    plain = functools.reduce(ops.add, map(sum_of_squares, values))
    shrunken = functools.reduce(ops.add, [sum_of_squares(g * tiny) for g in values])
    fits = plain < math.inf
    shrink = ops.where(fits, ops.ones_like(plain), tiny)
    scale = limit / ops.maximum(ops.sqrt(ops.where(fits, plain, shrunken)), limit * shrink)
    return map_values(
        lambda g: g * as_tensor(shrink, g.dtype) * as_tensor(scale, g.dtype), gradients
    )


def clip_by_norm(gradients: Sequence[Any], limit: float) -> list[Any]:
    return [_clipped_together([gradient], limit)[0] for gradient in gradients]


def clip_by_global_norm(gradients: Sequence[Any], limit: float) -> list[Any]:
    return _clipped_together(gradients, limit)


def clip_by_value(gradients: Sequence[Any], limit: float) -> list[Any]:
    return map_values(lambda g: ops.clip(g, -limit, limit), gradients)
