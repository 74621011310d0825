"""Products, transposes and norms. A matrix is the last two axes, and the others broadcast."""

from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor, promote
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.functions import rules_for
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_sizes, is_several
from layerkit.ops.numpy.matrix_product import product
from layerkit.tf_ops.conversion import dtype_name, operand
from layerkit.tf_ops.publishing import published


@published("linalg.matrix_transpose")
def matrix_transpose(a: Any, name: str | None = "matrix_transpose", conjugate: bool = False) -> Any:
    """Exchanges the last two axes. It may also `conjugate` the values."""
    if (x := operand(a)).ndim < 2:
        raise ShapeError(f"expected a matrix or a stack of them, got shape {x.shape}")
    x = ops.transpose(x, (*range(x.ndim - 2), x.ndim - 1, x.ndim - 2))
    return ops.conjugate(x) if conjugate and x.dtype == "complex64" else x


@published("linalg.adjoint")
def adjoint(matrix: Any, name: str | None = None) -> Any:
    """The conjugate transpose."""
    return matrix_transpose(matrix, conjugate=True)


@published("linalg.matmul")
def matmul(
    a: Any,
    b: Any,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    output_type: Any = None,
    grad_a: bool = False,
    grad_b: bool = False,
    name: str | None = None,
) -> Any:
    """a @ b, with either first transposed or made its adjoint, in `output_type` if that is given.

    `a_is_sparse`, `b_is_sparse`, `grad_a` and `grad_b` are only hints about speed.
    """
    if (transpose_a and adjoint_a) or (transpose_b and adjoint_b):
        raise ArgumentError("matmul: a matrix can be transposed or made its adjoint, but not both")
    turns = bool(transpose_a or adjoint_a), bool(transpose_b or adjoint_b)
    if output_type is not None:
        a, b = (ops.cast(x, dtype_name(output_type)) for x in (a, b))
    if (type(a) is Tensor or rules_for(a) is None) and (type(b) is Tensor or rules_for(b) is None):
        a, b = promote(a, b)
        if a.ndim < 2 or b.ndim < 2:
            raise ShapeError(
                f"matmul: expected matrices, got {a.shape} and {b.shape}. See tf.linalg.matvec."
            )
        if a._spec.is_float and a._spec.shape[:-2] == b._spec.shape[:-2]:
            return product(a, b, *turns)
    a = matrix_transpose(a, conjugate=adjoint_a) if turns[0] else a
    return ops.matmul(a, matrix_transpose(b, conjugate=adjoint_b) if turns[1] else b)


@published("linalg.matvec")
def matvec(
    a: Any,
    b: Any,
    transpose_a: bool = False,
    adjoint_a: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """`matmul` of matrices (..., m, n) and vectors (..., n)."""
    a, b = promote(a, b)
    return ops.squeeze(matmul(a, ops.expand_dims(b, -1), transpose_a, adjoint_a=adjoint_a), -1)


@published("linalg.einsum")
def einsum(
    equation: str, *inputs: Any, optimize: Any = "greedy", name: str | None = None
) -> Tensor:
    """The sum of products that an equation such as "ij,jk->ik" spells. `optimize` is a hint."""
    return ops.einsum(equation, *inputs)


@published("linalg.tensordot")
def tensordot(a: Any, b: Any, axes: Any, name: str | None = None) -> Tensor:
    """Sums products over the last `axes` axes of `a` and the first of `b`, or two lists of axes."""
    return ops.tensordot(a, b, [as_sizes(each) for each in axes] if is_several(axes) else int(axes))


@published("linalg.cross")
def cross(a: Any, b: Any, name: str | None = None) -> Tensor:
    """The cross product of vectors of 3 along the last axis."""
    a, b = promote(a, b)
    if a.shape[-1:] != (3,) or b.shape[-1:] != (3,):
        raise ShapeError(f"cross: the last axis must have size 3, got {a.shape} and {b.shape}")
    return ops.cross(a, b)


@published("linalg.trace")
def trace(x: Any, name: str | None = None) -> Tensor:
    """The sum of each matrix's diagonal."""
    x = as_tensor(x)
    return as_tensor(ops.trace(x, 0, -2, -1), x.dtype)


@published("linalg.norm")
def norm(
    tensor: Any,
    ord: Any = "euclidean",
    axis: Any = None,
    keepdims: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """The norm of all the values, of vectors along one axis, or of matrices over a pair of axes.

    `ord` is "euclidean" or a positive number; for matrices also "fro", but only 1, 2 or infinity.
    """
    x = as_tensor(tensor)
    if x.dtype == "complex64":
        if ord == 2 and axis is not None and len(as_sizes(axis)) == 2:
            raise ArgumentError("norm: a complex matrix has no norm of order 2 here")
        return as_tensor(norm(ops.abs(x), ord, axis, keepdims), "complex64")
    if ord != "euclidean" and (ord != "fro" if isinstance(ord, str) else ord <= 0):
        raise ArgumentError(f"norm: ord must be 'euclidean', 'fro' or above 0; got {ord!r}")
    if axis is not None:
        return ops.norm(x, None if ord == "euclidean" else ord, axis, bool(keepdims))
    total = ops.norm(ops.ravel(x), None if ord == "euclidean" else ord)
    return ops.reshape(total, (1,) * x.ndim) if keepdims else total


@published("linalg.normalize")
def normalize(
    tensor: Any, ord: Any = "euclidean", axis: Any = None, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """`tensor` over its `norm`, and that norm with its axes kept."""
    size = norm(tensor, ord, axis, keepdims=True)
    return ops.divide(tensor, size), size
