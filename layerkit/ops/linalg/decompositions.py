"""Factorizations of matrices and stacks of them, worked in float64 and rounded at the end."""

from typing import Any

from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.dispatch import apply
from layerkit.core.tensor import Tensor
from layerkit.core.validation import check_choice
from layerkit.ops.linalg.records import (
    CHOLESKY,
    EIG,
    EIGH,
    LU,
    QR,
    SVD,
    check_matrices,
    symmetric_part,
    transposed,
)
from layerkit.ops.numpy.complex_numbers import view_as_complex
from layerkit.ops.numpy.creation import triu


def as_float64_matrices(x: Any, square: bool = False) -> tuple[Tensor, str]:
    """The matrices as float64, and the dtype of the result."""
    x = as_float(x)
    check_matrices(x._spec, square)
    return as_tensor(x, "float64"), x.dtype


def lu_factor(x: Any) -> tuple[Tensor, Tensor]:
    """L and U of a square matrix in one, and for each row the row that it was swapped with."""
    x, dtype = as_float64_matrices(x, square=True)
    both, pivots, _ = apply(LU, (x,))
    return as_tensor(both, dtype), pivots


def cholesky(x: Any, upper: bool = False) -> Tensor:
    """The lower triangle L with L @ L.T = x.

    Args:
        x: Symmetric positive definite matrices, `(..., n, n)`.
        upper: Whether to give L.T instead.
    """
    x, dtype = as_float64_matrices(x, square=True)
    lower = apply(CHOLESKY, (symmetric_part(x),))
    return as_tensor(transposed(lower) if upper else lower, dtype)


def eig(x: Any) -> tuple[Tensor, Tensor]:
    """The eigenvalues and eigenvectors of any real square matrix. They have no gradient.

    Args:
        x: (..., n, n).

    Returns:
        The values (..., n) by rising real part, and vectors of length 1 as the columns of
        (..., n, n). Both are complex64.
    """
    values, vectors = apply(EIG, (as_float64_matrices(x, square=True)[0],))
    return view_as_complex(values), view_as_complex(vectors)


def eigh(x: Any) -> tuple[Tensor, Tensor]:
    """A symmetric matrix's eigenvalues, from the lowest, and its eigenvectors as columns."""
    x, dtype = as_float64_matrices(x, square=True)
    values, rows = apply(EIGH, (symmetric_part(x),))
    return as_tensor(values, dtype), as_tensor(transposed(rows), dtype)


def qr(x: Any, mode: str = "reduced") -> tuple[Tensor, Tensor]:
    """Orthonormal columns Q and an upper triangle R, with Q @ R = x.

    Args:
        x: Matrices, `(..., m, n)`.
        mode: "reduced" for a Q of `min(m, n)` columns, or "complete" for a square one.
    """
    check_choice(mode, ("reduced", "complete"), "mode")
    x, dtype = as_float64_matrices(x)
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
        x: Matrices, `(..., m, n)`.
        full_matrices: Whether U and V are both square. Only without it do they have gradients.
        compute_uv: False gives only the `min(m, n)` values.
    """
    x, dtype = as_float64_matrices(x)
    is_wide = x._spec.shape[-2] < x._spec.shape[-1]
    tall = transposed(x) if is_wide else x
    u, s, vh = apply(SVD, (tall,), (tall._spec.shape[-2 if full_matrices and compute_uv else -1],))
    if not compute_uv:
        return as_tensor(s, dtype)
    factors = (transposed(vh), s, transposed(u)) if is_wide else (u, s, vh)
    return tuple(as_tensor(factor, dtype) for factor in factors)
