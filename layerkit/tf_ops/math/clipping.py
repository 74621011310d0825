"""Holding values and norms within bounds."""

import math
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.errors import DTypeError, ShapeError
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.ops.numpy.exponential import root
from layerkit.tf_ops.conversion import operand
from layerkit.tf_ops.publishing import published


@published("clip_by_value")
def clip_by_value(t: Any, clip_value_min: Any, clip_value_max: Any, name: str | None = None) -> Any:
    """`t` held between two bounds, which broadcast to its shape."""
    x = operand(t)
    y = ops.maximum(ops.minimum(x, clip_value_max), clip_value_min)
    if not y.shape.is_compatible_with(x.shape):
        raise ShapeError(f"clip_by_value: the bounds would grow the shape {x.shape} to {y.shape}")
    return y


@published("clip_by_norm")
def clip_by_norm(t: Any, clip_norm: Any, axes: Any = None, name: str | None = None) -> Tensor:
    """`t` scaled down where its Euclidean norm over `axes`, or over all, is above `clip_norm`."""
    x = as_float(t)
    return x * clip_norm / ops.maximum(root(ops.sum(ops.square(x), axes, True)), clip_norm)


def _listed(t_list: Any) -> list[Any]:
    if isinstance(t_list, TensorLike | dict | str):
        raise DTypeError(f"expected a list of tensors, got a {type(t_list).__name__}")
    return [None if x is None else as_float(x) for x in t_list]


@published("linalg.global_norm")
def global_norm(t_list: Any, name: str | None = None) -> Tensor:
    """The Euclidean norm of all the values of a list of tensors. A None in it is left out."""
    squares = [ops.sum(ops.square(x)) for x in _listed(t_list) if x is not None]
    return root(ops.sum(ops.stack(squares or [0.0])))


@published("clip_by_global_norm")
def clip_by_global_norm(
    t_list: Any, clip_norm: Any, use_norm: Any = None, name: str | None = None
) -> tuple[list[Any], Tensor]:
    """The tensors scaled down together to a `global_norm` of `clip_norm`, and the norm they had.

    `use_norm` is that norm, if it is known. If it is not finite, every value becomes NaN.
    """
    tensors = _listed(t_list)
    norm = global_norm(tensors) if use_norm is None else as_float(use_norm)
    scale = ops.where(norm > clip_norm, clip_norm / norm, 1)
    scale = ops.where(ops.isfinite(norm), scale, math.nan)
    return [None if x is None else x * as_tensor(scale, x.dtype) for x in tensors], norm
