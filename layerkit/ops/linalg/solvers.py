"""Linear systems, inverses and determinants, worked in float64 and rounded at the end."""

from typing import Any

import numpy as np

from layerkit.core.conversion import as_float, as_tensor, promote
from layerkit.core.dim import agree
from layerkit.core.dispatch import apply
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_int
from layerkit.ops.linalg.decompositions import as_float64_matrices, svd
from layerkit.ops.linalg.records import (
    LU,
    check_matrices,
    substitute,
    transposed,
)
from layerkit.ops.numpy.arithmetic import absolute, divide_no_nan, sign
from layerkit.ops.numpy.creation import eye, iota
from layerkit.ops.numpy.elementwise import broadcast_shapes
from layerkit.ops.numpy.exponential import log
from layerkit.ops.numpy.gather import take, take_along_axis
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.matrix_product import matmul
from layerkit.ops.numpy.reductions import prod, sum
from layerkit.ops.numpy.shapes import broadcast_to, reshape


def _identity_like(x: Tensor) -> Tensor:
    return broadcast_to(eye(x._spec.shape[-1], dtype=x.dtype), x._spec.shape)


def _solved(method: Any, a: Any, b: Any, square: bool = True) -> Tensor:
    """`method(a, b)` on matrices with the same batch axes, where `b` may be given as vectors."""
    a, b = promote(a, b, floating=True)
    (a, dtype), is_vector = as_float64_matrices(a, square), b.ndim in (1, a.ndim - 1)
    sides = as_tensor(b[..., None] if is_vector else b, "float64")
    if sides.ndim < 2 or not agree(sides._spec.shape[-2], a._spec.shape[-2]):
        raise ShapeError(f"expected a right-hand side for each row of {a.shape}, got {b.shape}")
    batch = broadcast_shapes(a._spec.shape[:-2], sides._spec.shape[:-2])
    x = method(*(broadcast_to(each, batch + each._spec.shape[-2:]) for each in (a, sides)))
    return as_tensor(x[..., 0] if is_vector else x, dtype)


def _by_elimination(a: Tensor, b: Tensor) -> Tensor:
    both, _, order = apply(LU, (a,))
    halfway = substitute(both, take_along_axis(b, order[..., None], -2), lower=True, unit=True)
    return substitute(both, halfway, lower=False)


def solve(a: Any, b: Any) -> Tensor:
    """The x with a @ x = b. A singular `a` gives infinities or NaN.

    Args:
        a: Square matrices, `(..., n, n)`.
        b: A vector for each matrix, or several as columns: `(..., n)` or `(..., n, k)`.
    """
    return _solved(_by_elimination, a, b)


def solve_triangular(a: Any, b: Any, lower: bool = False) -> Tensor:
    """The x with a @ x = b, for a triangular `a`. The other triangle is not read.

    Args:
        a: Square matrices, `(..., n, n)`.
        b: A vector for each matrix, or several as columns: `(..., n)` or `(..., n, k)`.
        lower: Whether the triangle is the lower one.
    """
    return _solved(lambda a, b: substitute(a, b, bool(lower)), a, b)


def inv(x: Any) -> Tensor:
    """The inverse. A singular matrix gives infinities or NaN."""
    x, dtype = as_float64_matrices(x, square=True)
    return as_tensor(_by_elimination(x, _identity_like(x)), dtype)


def _determinant_factors(x: Any) -> tuple[Tensor, str]:
    x, dtype = as_float64_matrices(x, square=True)
    (both, pivots, _), (*batch, size, _) = apply(LU, (x,)), x._spec.shape
    diagonal = take(reshape(both, (*batch, size * size)), iota(size) * (size + 1), -1)
    return where(pivots == iota(size), diagonal, -diagonal), dtype


def det(x: Any) -> Tensor:
    """The determinant."""
    factors, dtype = _determinant_factors(x)
    return as_tensor(prod(factors, -1), dtype)


def slogdet(x: Any) -> tuple[Tensor, Tensor]:
    """The determinant's sign, and the logarithm of its size."""
    factors, dtype = _determinant_factors(x)
    size = sum(log(absolute(factors)), -1)
    return as_tensor(prod(sign(factors), -1), dtype), as_tensor(size, dtype)


def logdet(x: Any) -> Tensor:
    """The logarithm of the determinant of a positive definite matrix."""
    return slogdet(x)[1]


def cholesky_inverse(x: Any, upper: bool = False) -> Tensor:
    """The inverse of the matrix whose `cholesky` is `x`.

    Args:
        x: Triangles, `(..., n, n)`.
        upper: Whether they are the upper ones.
    """
    x, dtype = as_float64_matrices(x, square=True)
    inverse = substitute(transposed(x) if upper else x, _identity_like(x), lower=True)
    return as_tensor(transposed(inverse) @ inverse, dtype)


def _rounding(x: Tensor) -> float:
    """The share of the largest singular value that rounding alone can give another."""
    return float(np.finfo(x.dtype).eps) * max(check_matrices(x._spec).shape[-2:])


def pinv(x: Any, rcond: Any = None) -> Tensor:
    """The pseudo-inverse, of shape `(..., n, m)`.

    Args:
        x: Matrices, `(..., m, n)`.
        rcond: Singular values up to this times the largest count as zero. The default allows for
            rounding.
    """
    x = as_float(x)
    rcond = 10 * _rounding(x) if rcond is None else rcond
    u, s, vh = svd(as_tensor(x, "float64"), full_matrices=False)
    kept = where(s <= s[..., :1] * rcond, 0, s)
    return as_tensor(divide_no_nan(transposed(vh), kept[..., None, :]) @ transposed(u), x.dtype)


def lstsq(a: Any, b: Any, rcond: Any = None) -> Tensor:
    """The shortest x that brings a @ x nearest to `b`.

    Args:
        a: Matrices, `(..., n, m)`.
        b: A vector for each matrix, or several as columns: `(..., n)` or `(..., n, k)`.
        rcond: Singular values up to this times the largest count as zero. The default allows for
            rounding.
    """
    a, b = promote(a, b, floating=True)
    rcond = _rounding(a) if rcond is None else rcond
    return _solved(lambda a, b: pinv(a, rcond) @ b, a, b, square=False)


def matrix_rank(x: Any, tol: Any = None) -> Tensor:
    """The number of singular values above a bound.

    Args:
        x: Matrices, `(..., m, n)`.
        tol: The bound. The default allows for rounding.
    """
    x = as_float(x)
    s = svd(x, compute_uv=False)
    return sum(s > (s[..., :1] * _rounding(x) if tol is None else as_float(tol)[..., None]), -1)


def matrix_power(x: Any, n: int) -> Tensor:
    """A square matrix, or each of a stack, multiplied by itself `n` times.

    Args:
        x: Square matrices.
        n: An integer. With 0 it is the identity, and below that a power of the inverse.
    """
    x, n = as_tensor(x), as_int(n, "n")
    if x.ndim < 2 or not agree(*x._spec.shape[-2:]):
        raise ShapeError(f"matrix_power: expected square matrices, got shape {x.shape}")
    if n < 0:
        x, n = inv(x), -n
    result = x if n else broadcast_to(eye(x._spec.shape[-1], dtype=x.dtype), x._spec.shape)
    for bit in f"{n:b}"[1:]:
        result = matmul(result, result)
        result = matmul(result, x) if bit == "1" else result
    return result
