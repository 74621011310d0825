"""Factorizations, linear systems and functions of real matrices, worked in float64."""

from typing import Any, NamedTuple

from layerkit import ops
from layerkit.core.conversion import as_float, as_tensor, promote
from layerkit.core.dispatch import apply
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import refuse
from layerkit.ops.linalg.decompositions import as_float64_matrices
from layerkit.ops.linalg.records import LU, substitute, transposed
from layerkit.ops.numpy.checks import require
from layerkit.ops.numpy.elementwise import broadcast_shapes
from layerkit.tf_ops.conversion import dtype_name
from layerkit.tf_ops.linalg.diagonals import diag, diag_part, three_diagonals
from layerkit.tf_ops.publishing import published

_TAYLOR_TERMS = 14  # exact in float64 for a matrix whose norm is at most a half
_MOST_SQUARINGS = 40
_ROOT_STEPS = 40


class Qr(NamedTuple):
    q: Tensor
    r: Tensor


class Lu(NamedTuple):
    lu: Tensor
    p: Tensor


class LogMatrixDeterminant(NamedTuple):
    sign: Tensor
    log_abs_determinant: Tensor


def _identity_like(x: Tensor) -> Tensor:
    return ops.broadcast_to(ops.eye(x._spec.shape[-1], dtype=x.dtype), x._spec.shape)


def _from_lower_triangle(x: Any) -> Tensor:
    """The symmetric matrix, whose gradient is shared evenly between the two triangles."""
    x = as_float(x)
    even = (x + transposed(x)) / 2
    return ops.stop_gradient(ops.tril(x) + transposed(ops.tril(x, -1))) + (
        even - ops.stop_gradient(even)
    )


def _system(matrix: Any, rhs: Any) -> tuple[Tensor, Tensor, str]:
    """Both as float64 with the same batch axes, and the dtype of the result."""
    a, b = promote(matrix, rhs, floating=True)
    if a.ndim < 2 or b.ndim < 2:
        raise ShapeError(
            f"expected two matrices or stacks of them, got shapes {a.shape} and {b.shape}"
        )
    batch = broadcast_shapes(a._spec.shape[:-2], b._spec.shape[:-2])
    wide = [ops.broadcast_to(as_tensor(x, "float64"), batch + x._spec.shape[-2:]) for x in (a, b)]
    return wide[0], wide[1], a.dtype


@published("linalg.lu")
def lu(input: Any, output_idx_type: Any = "int32", name: str | None = None) -> Lu:
    """L and U in one matrix, and the order `p` of the rows of `input` that L @ U has."""
    x, dtype = as_float64_matrices(input, square=True)
    both, _, order = apply(LU, (x,))
    require(diag_part(both) != 0, "the matrix is singular, so it is not invertible")
    return Lu(as_tensor(both, dtype), as_tensor(order, dtype_name(output_idx_type, "int32")))


@published("linalg.lu_solve")
def lu_solve(
    lower_upper: Any, perm: Any, rhs: Any, validate_args: bool = False, name: str | None = None
) -> Tensor:
    """`solve`, from what `lu` gave. The arguments are always validated."""
    both, b, dtype = _system(lower_upper, rhs)
    b = ops.take_along_axis(b, ops.broadcast_to(perm, b._spec.shape[:-1])[..., None], -2)
    return as_tensor(
        substitute(both, substitute(both, b, lower=True, unit=True), lower=False), dtype
    )


@published("linalg.lu_matrix_inverse")
def lu_matrix_inverse(
    lower_upper: Any, perm: Any, validate_args: bool = False, name: str | None = None
) -> Tensor:
    """`inv`, from what `lu` gave."""
    return lu_solve(lower_upper, perm, _identity_like(as_float(lower_upper)))


@published("linalg.lu_reconstruct")
def lu_reconstruct(
    lower_upper: Any, perm: Any, validate_args: bool = False, name: str | None = None
) -> Tensor:
    """The matrix for which `lu` gave these."""
    both = as_float(lower_upper)
    rows = (ops.tril(both, -1) + _identity_like(both)) @ ops.triu(both)
    return ops.take_along_axis(rows, ops.argsort(perm)[..., None], -2)


@published("linalg.solve")
def solve(matrix: Any, rhs: Any, adjoint: bool = False, name: str | None = None) -> Tensor:
    """The x with matrix @ x = rhs, or with the matrix's transpose. A singular one raises."""
    a, b, dtype = _system(matrix, rhs)
    return as_tensor(lu_solve(*lu(transposed(a) if adjoint else a), b), dtype)


@published("linalg.inv")
def inv(input: Any, adjoint: bool = False, name: str | None = None) -> Tensor:
    """The inverse, or with `adjoint` that of the transpose. A singular matrix raises."""
    x, dtype = as_float64_matrices(input, square=True)
    return as_tensor(solve(x, _identity_like(x), adjoint), dtype)


@published("linalg.triangular_solve")
def triangular_solve(
    matrix: Any, rhs: Any, lower: bool = True, adjoint: bool = False, name: str | None = None
) -> Tensor:
    """`solve` for the `lower` triangle of the matrix, or for its upper one."""
    a, b, dtype = _system(matrix, rhs)
    return as_tensor(
        substitute(transposed(a) if adjoint else a, b, bool(lower) != bool(adjoint)), dtype
    )


@published("linalg.banded_triangular_solve")
def banded_triangular_solve(
    bands: Any, rhs: Any, lower: bool = True, adjoint: bool = False, name: str | None = None
) -> Tensor:
    """`triangular_solve` for a matrix given by its diagonals, from the highest down."""
    count, size = ops.shape(bands)[-2:]
    k = (1 - count, 0) if lower else (0, count - 1)
    matrix = diag(
        bands if count > 1 else ops.squeeze(bands, -2),
        k=k,
        num_rows=size,
        num_cols=size,
        align="LEFT_RIGHT",
    )
    return triangular_solve(matrix, rhs, lower, adjoint)


@published("linalg.tridiagonal_solve")
def tridiagonal_solve(
    diagonals: Any,
    rhs: Any,
    diagonals_format: str = "compact",
    transpose_rhs: bool = False,
    conjugate_rhs: bool = False,
    name: str | None = None,
    partial_pivoting: bool = True,
    perturb_singular: bool = False,
) -> Tensor:
    """`solve` for matrices given as to `tridiagonal_matmul`, and for vectors or matrices `rhs`.

    It makes each matrix whole, and always pivots. A real `rhs` is its own conjugate.
    """
    refuse("perturb_singular", perturb_singular, "add a small number to the main diagonal")
    packed, b = ops.stack(three_diagonals(diagonals, diagonals_format), -2), as_tensor(rhs)
    matrix = diag(packed, k=(-1, 1), align="LEFT_RIGHT")
    if b.ndim < matrix.ndim:
        return solve(matrix, b[..., None])[..., 0]
    return solve(matrix, transposed(b) if transpose_rhs else b)


@published("linalg.cholesky")
def cholesky(input: Any, name: str | None = None) -> Tensor:
    """The lower triangle L with L @ L.T = input, of which only the lower triangle is read."""
    return ops.cholesky(_from_lower_triangle(input))


@published("linalg.cholesky_solve")
def cholesky_solve(chol: Any, rhs: Any, name: str | None = None) -> Tensor:
    """`solve`, from what `cholesky` gave."""
    return triangular_solve(chol, triangular_solve(chol, rhs), adjoint=True)


@published("linalg.lstsq")
def lstsq(
    matrix: Any, rhs: Any, l2_regularizer: Any = 0.0, fast: bool = True, name: str | None = None
) -> Tensor:
    """The shortest x that minimises |matrix @ x - rhs| ** 2 + l2_regularizer * |x| ** 2.

    Without `fast` the matrix may lack full rank, and there is no regularizer.
    """
    a, b, dtype = _system(matrix, rhs)
    if not fast:
        refuse("l2_regularizer", l2_regularizer, "it needs fast=True")
        return ops.lstsq(as_tensor(a, dtype), as_tensor(b, dtype))
    is_tall = a._spec.shape[-2] >= a._spec.shape[-1]
    gram = transposed(a) @ a if is_tall else a @ transposed(a)
    gram = gram + _identity_like(gram) * l2_regularizer
    return as_tensor(
        solve(gram, transposed(a) @ b) if is_tall else transposed(a) @ solve(gram, b), dtype
    )


@published("linalg.det")
def det(input: Any, name: str | None = None) -> Tensor:
    """The determinant."""
    return ops.det(input)


@published("linalg.slogdet")
def slogdet(input: Any, name: str | None = None) -> LogMatrixDeterminant:
    """The determinant's sign, and the logarithm of its size."""
    return LogMatrixDeterminant(*ops.slogdet(input))


@published("linalg.logdet")
def logdet(matrix: Any, name: str | None = None) -> Tensor:
    """The logarithm of the determinant of a positive definite matrix."""
    return 2 * ops.sum(ops.log(diag_part(cholesky(matrix))), -1)


@published("linalg.eigh")
def eigh(tensor: Any, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The rising eigenvalues, and the eigenvectors as columns, of a lower triangle mirrored."""
    return ops.eigh(ops.tril(x := as_float(tensor)) + transposed(ops.tril(x, -1)))


@published("linalg.eigvalsh")
def eigvalsh(tensor: Any, name: str | None = None) -> Tensor:
    """The eigenvalues that `eigh` gives."""
    return eigh(tensor)[0]


@published("linalg.qr")
def qr(input: Any, full_matrices: bool = False, name: str | None = None) -> Qr:
    """Orthonormal columns `q`, square with `full_matrices`, and the upper triangle `r`."""
    return Qr(*ops.qr(input, "complete" if full_matrices else "reduced"))


@published("linalg.svd")
def svd(
    tensor: Any, full_matrices: bool = False, compute_uv: bool = True, name: str | None = None
) -> Any:
    """The singular values s from the largest, and u and v with u @ diag(s) @ v.T = tensor.

    With `full_matrices` u and v are square. Without `compute_uv` it gives only s.
    """
    if not compute_uv:
        return ops.svd(tensor, compute_uv=False)
    u, s, vh = ops.svd(tensor, full_matrices)
    return s, u, transposed(vh)


@published("linalg.pinv")
def pinv(a: Any, rcond: Any = None, validate_args: bool = False, name: str | None = None) -> Tensor:
    """The pseudo-inverse. Singular values up to `rcond` times the largest count as zero."""
    return ops.pinv(a, None if rcond is None else as_tensor(rcond, "float64")[..., None])


@published("linalg.matrix_rank")
def matrix_rank(
    a: Any, tol: Any = None, validate_args: bool = False, name: str | None = None
) -> Tensor:
    """The number of singular values above `tol`, which by default allows for rounding."""
    return ops.matrix_rank(a, tol)


@published("linalg.expm")
def expm(input: Any, name: str | None = None) -> Tensor:
    """The matrix exponential, by a series for a small multiple of the matrix, squared back up."""
    x, dtype = as_float64_matrices(input, square=True)
    size = ops.max(ops.sum(ops.abs(ops.stop_gradient(x)), -2, True), -1, True, initial=0)
    squarings = ops.maximum(ops.ceil(ops.log2(size)) + 1, 0)
    require(
        ~(squarings > _MOST_SQUARINGS),
        f"expm: a matrix's norm must be below 2 ** {_MOST_SQUARINGS - 1}",
    )
    small, y = x * ops.exp2(-squarings), _identity_like(x)
    for term in range(_TAYLOR_TERMS, 0, -1):
        y = _identity_like(x) + small @ y / term
    for step in range(_MOST_SQUARINGS):
        y = y @ ops.where(step < squarings, y, _identity_like(x))
    return as_tensor(y, dtype)


@published("linalg.sqrtm")
def sqrtm(input: Any, name: str | None = None) -> Tensor:
    """The square root of an invertible matrix with no negative eigenvalue, or else NaN."""
    x, dtype = as_float64_matrices(input, square=True)
    scale = ops.stop_gradient(ops.norm(x, None, (-2, -1), True))
    y, inverse = x / scale, _identity_like(x)
    for _ in range(_ROOT_STEPS):  # Denman and Beavers
        y, inverse = (y + ops.inv(inverse)) / 2, (inverse + ops.inv(y)) / 2
    settled = ops.norm(ops.stop_gradient(y @ y - x / scale), None, (-2, -1), True) < 1e-6
    return as_tensor(ops.where(settled, y * ops.sqrt(scale), float("nan")), dtype)


matrix_square_root = sqrtm
