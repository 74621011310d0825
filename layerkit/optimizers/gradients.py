"""Gradients on their way to an update: checks, repeated rows, and clipping."""

import functools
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


def clip_by_norm(gradients: Sequence[Any], limit: float) -> list[Any]:
    return map_values(
        lambda g: g * (limit / ops.maximum(ops.sqrt(sum_of_squares(g)), limit)), gradients
    )


def clip_by_global_norm(gradients: Sequence[Any], limit: float) -> list[Any]:
    squares = [sum_of_squares(g.values if type(g) is Rows else g) for g in gradients]
    scale = limit / ops.maximum(ops.sqrt(functools.reduce(ops.add, squares)), limit)
    return map_values(lambda g: g * as_tensor(scale, g.dtype), gradients)


def clip_by_value(gradients: Sequence[Any], limit: float) -> list[Any]:
    return map_values(lambda g: ops.clip(g, -limit, limit), gradients)
