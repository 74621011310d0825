"""Norms. Their gradient at zero is zero."""

import math
from typing import Any

from layerkit.core import settings
from layerkit.core.conversion import as_array, as_float, as_tensor, promote
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axes
from layerkit.ops.linalg.decompositions import svd
from layerkit.ops.numpy.arithmetic import absolute, maximum, square
from layerkit.ops.numpy.exponential import root, rsqrt
from layerkit.ops.numpy.reductions import max, min, sum
from layerkit.ops.numpy.shapes import expand_dims, moveaxis, squeeze


def _vector_norm(x: Tensor, order: Any, axes: tuple[int, ...]) -> Tensor:
    if order == 2:
        return root(sum(square(x), axes, True))
    if order in (math.inf, -math.inf):
        return (max if order > 0 else min)(absolute(x), axes, True)
    if order in (0, 1):
        return sum(absolute(x) if order else as_tensor(x != 0, x.dtype), axes, True)
    if not isinstance(order, int | float):
        raise ArgumentError(f"norm: the order of a vector norm must be a number, got {order!r}")
    return root(sum(absolute(x) ** order, axes, True), order)


def _matrix_norm(x: Tensor, order: Any, rows: int, columns: int) -> Tensor:
    if order in (2, -2, "nuc"):
        values = svd(moveaxis(x, (rows, columns), (-2, -1)), compute_uv=False)
        reduce: Any = sum if order == "nuc" else max if order == 2 else min
        return expand_dims(reduce(values, -1), (rows, columns))
    if order not in (1, -1, math.inf, -math.inf):
        raise ArgumentError(
            f"norm: a matrix's order must be 'fro', 'nuc', ±1, ±2 or ±inf: {order!r}"
        )
    summed, compared = (rows, columns) if order in (1, -1) else (columns, rows)
    return (max if order > 0 else min)(sum(absolute(x), summed, True), compared, True)


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Tensor:
    """A vector norm along one axis, or a matrix norm over two. By default sqrt(sum(x * x)).

    Args:
        x: A tensor.
        ord: For vectors, p in `sum(|x|^p)^(1/p)`, or 0, inf or -inf. For matrices, "fro", "nuc", or
            1, 2 or inf with either sign.
        axis: One axis, or two; by default, all.
        keepdims: Whether the reduced axes stay, with size 1.
    """
    x = as_float(x)
    axes = as_axes(axis, x.ndim)
    if not (ord is None or isinstance(ord, str)):
        ord = as_array(ord).item() if as_array(ord).shape == () else repr(ord)
    if ord is None or (ord == "fro" and len(axes) == 2):
        result = _vector_norm(x, 2, axes)
    elif len(axes) == 1:
        result = _vector_norm(x, ord, axes)
    elif len(axes) == 2:
        result = _matrix_norm(x, ord, *axes)
    else:
        raise ShapeError(f"norm: order {ord!r} needs one or two axes, got {axes} of {x.shape}")
    return result if keepdims else squeeze(result, axes)


def normalize(x: Any, axis: Any = -1, order: int = 2, epsilon: float | None = None) -> Tensor:
    """x / max(norm(x), epsilon), with the vector norm of this order over the given axes.

    Args:
        x: A tensor.
        axis: The axis or axes along which a vector lies.
        order: p in `sum(|x|^p)^(1/p)`, a whole number from 1.
        epsilon: The least divisor; by default, `config.epsilon()`.
    """
    if not isinstance(order, int) or order < 1:
        raise ArgumentError(f"normalize: the order must be a whole number from 1, got {order!r}")
    x = as_float(x)
    axes = as_axes(axis, x.ndim) if x.ndim else ()
    floor = settings.epsilon() if epsilon is None else epsilon
    if order == 2 and floor > 1e-18:  # whose square float32 can still hold
        return x * rsqrt(maximum(sum(square(x), axes, True), floor * floor))
    return x / maximum(_vector_norm(x, order, axes), floor)


def cdist(x: Any, y: Any) -> Tensor:
    """The Euclidean distance from each row of `x` to each row of `y`.

    Args:
        x: Shape `(..., m, features)`.
        y: Shape `(..., n, features)`.

    Returns:
        Shape `(..., m, n)`.
    """
    x, y = promote(x, y, floating=True)
    if x.ndim < 2 or y.ndim < 2 or x.shape[-1] != y.shape[-1]:
        raise ShapeError(f"cdist: expected rows of one length, got shapes {x.shape} and {y.shape}")
    return norm(expand_dims(x, -2) - expand_dims(y, -3), axis=-1)
