"""Linear algebra on matrices and stacks of them, worked in float64 and rounded at the end."""

from typing import Any

import numpy as np

from layerkit.core.conversion import as_float, as_tensor, promote
from layerkit.core.dim import agree
from layerkit.core.dispatch import apply
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.ops.arguments import check_choice
from layerkit.ops.elementwise import broadcast_shapes
from layerkit.ops.linalg.decompositions import (
    CHOLESKY,
    EIGH,
    LU,
    QR,
    SVD,
    check_matrices,
    substitute,
    symmetric_part,
    transposed,
)
from layerkit.ops.numpy.arithmetic import absolute, divide_no_nan, sign
from layerkit.ops.numpy.creation import eye, iota, triu
from layerkit.ops.numpy.gather import take, take_along_axis
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.reductions import prod, sum
from layerkit.ops.numpy.shapes import broadcast_to, reshape
from layerkit.ops.numpy.transcendental import log


def _widened(x: Any, square: bool = False) -> tuple[Tensor, str]:
    """The matrices as float64, and the dtype of the result."""
    x = as_float(x)
    check_matrices(x._spec, square)
    return as_tensor(x, "float64"), x.dtype


def _identity_like(x: Tensor) -> Tensor:
    return broadcast_to(eye(x._spec.shape[-1], dtype=x.dtype), x._spec.shape)


def _solved(method: Any, a: Any, b: Any, square: bool = True) -> Tensor:
    """`method(a, b)` on matrices with the same batch axes, where `b` may be given as vectors."""
    a, b = promote(a, b, floating=True)
    (a, dtype), is_vector = _widened(a, square), b.ndim in (1, a.ndim - 1)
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
    """The x with a @ x = b. A singular `a` gives infinities or NaN."""
    return _solved(_by_elimination, a, b)


def solve_triangular(a: Any, b: Any, lower: bool = False) -> Tensor:
    """`solve` for the upper triangle of `a`, or its lower one."""
    return _solved(lambda a, b: substitute(a, b, bool(lower)), a, b)


def inv(x: Any) -> Tensor:
    """The inverse. A singular matrix gives infinities or NaN."""
    x, dtype = _widened(x, square=True)
    return as_tensor(_by_elimination(x, _identity_like(x)), dtype)


def lu_factor(x: Any) -> tuple[Tensor, Tensor]:
    """L and U of a square matrix in one, and for each row the row that it was swapped with."""
    x, dtype = _widened(x, square=True)
    both, pivots, _ = apply(LU, (x,))
    return as_tensor(both, dtype), pivots


def _determinant_factors(x: Any) -> tuple[Tensor, str]:
    x, dtype = _widened(x, square=True)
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


def cholesky(x: Any, upper: bool = False) -> Tensor:
    """The lower triangle L with L @ L.T = x, or with `upper` its transpose."""
    x, dtype = _widened(x, square=True)
    lower = apply(CHOLESKY, (symmetric_part(x),))
    return as_tensor(transposed(lower) if upper else lower, dtype)


def cholesky_inverse(x: Any, upper: bool = False) -> Tensor:
    """The inverse of the matrix whose `cholesky` is `x`."""
    x, dtype = _widened(x, square=True)
    inverse = substitute(transposed(x) if upper else x, _identity_like(x), lower=True)
    return as_tensor(transposed(inverse) @ inverse, dtype)


def eigh(x: Any) -> tuple[Tensor, Tensor]:
    """A symmetric matrix's eigenvalues, from the lowest, and its eigenvectors as columns."""
    x, dtype = _widened(x, square=True)
    values, rows = apply(EIGH, (symmetric_part(x),))
    return as_tensor(values, dtype), as_tensor(transposed(rows), dtype)


def qr(x: Any, mode: str = "reduced") -> tuple[Tensor, Tensor]:
    """Orthonormal columns Q and an upper triangle R, with Q @ R = x. A "complete" Q is square."""
    check_choice(mode, ("reduced", "complete"), "mode")
    x, dtype = _widened(x)
    rows, columns = x._spec.shape[-2:]
    if rows < columns:
        q = apply(QR, (x[..., :rows],), (rows,))[0]
        r = triu(transposed(q) @ x)
    else:
        q, r = apply(QR, (x,), (rows if mode == "complete" else columns,))
    return as_tensor(q, dtype), as_tensor(r, dtype)


def svd(x: Any, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    """U, the singular values from the largest, and V transposed; or the values alone.

    Args:
        full_matrices: Whether U and V are both square. Only without it do they have gradients.
    """
    x, dtype = _widened(x)
    is_wide = x._spec.shape[-2] < x._spec.shape[-1]
    tall = transposed(x) if is_wide else x
    u, s, vh = apply(SVD, (tall,), (tall._spec.shape[-2 if full_matrices and compute_uv else -1],))
    if not compute_uv:
        return as_tensor(s, dtype)
    factors = (transposed(vh), s, transposed(u)) if is_wide else (u, s, vh)
    return tuple(as_tensor(factor, dtype) for factor in factors)


def _rounding(x: Tensor) -> float:
    """The share of the largest singular value that rounding alone can give another."""
    return float(np.finfo(x.dtype).eps) * max(check_matrices(x._spec).shape[-2:])


def pinv(x: Any, rcond: Any = None) -> Tensor:
    """The pseudo-inverse. Singular values up to `rcond` times the largest count as zero."""
    x = as_float(x)
    rcond = 10 * _rounding(x) if rcond is None else rcond
    u, s, vh = svd(as_tensor(x, "float64"), full_matrices=False)
    kept = where(s <= s[..., :1] * rcond, 0, s)
    return as_tensor(divide_no_nan(transposed(vh), kept[..., None, :]) @ transposed(u), x.dtype)


def lstsq(a: Any, b: Any, rcond: Any = None) -> Tensor:
    """The shortest x that brings a @ x nearest to `b`. `rcond` is as in `pinv`."""
    a, b = promote(a, b, floating=True)
    rcond = _rounding(a) if rcond is None else rcond
    return _solved(lambda a, b: pinv(a, rcond) @ b, a, b, square=False)


def matrix_rank(x: Any, tol: Any = None) -> Tensor:
    """The number of singular values above `tol`, which by default allows for rounding."""
    x = as_float(x)
    s = svd(x, compute_uv=False)
    return sum(s > (s[..., :1] * _rounding(x) if tol is None else as_float(tol)[..., None]), -1)
