"""The primitives of linear algebra, on stacks of float64 matrices."""

import math
from collections.abc import Callable
from typing import Any

from layerkit.core.dim import agree, is_known, public_shape, shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError, UnsupportedError
from layerkit.core.registry import Kernel, Op, Step
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.ops.numpy.arithmetic import divide_no_nan
from layerkit.ops.numpy.creation import eye, tril, triu, zeros_like
from layerkit.ops.numpy.gather import take_along_axis
from layerkit.ops.numpy.shapes import swapaxes
from layerkit.ops.numpy.sorting import argsort


def transposed(x: Tensor) -> Tensor:
    return swapaxes(x, -1, -2)


def symmetric_part(x: Tensor) -> Tensor:
    return (x + transposed(x)) / 2


def check_matrices(x: Spec, square: bool = False) -> Spec:
    if x.ndim < 2 or (square and not agree(*x.shape[-2:])):
        kind = "square matrix" if square else "matrix"
        raise ShapeError(f"expected a {kind} or a stack of them, got shape {public_shape(x.shape)}")
    return x


def _square(x: Spec) -> Spec:
    if x.dtype != "float64":
        raise DTypeError(f"expected float64, got {x}")
    return check_matrices(x, square=True)


def _like(x: Spec, *sizes: Any, dtype: str = "float64") -> Spec:
    return Spec((*x.shape[:-2], *sizes), dtype)


def _tall(x: Spec, kept: int) -> tuple[Any, Any]:
    rows, columns = check_matrices(x).shape[-2:]
    if x.dtype != "float64" or (is_known(rows, columns) and not columns <= kept <= rows):
        raise ShapeError(f"cannot keep {kept} columns of a basis for {x}")
    return rows, columns


def _lu_rule(x: Spec) -> tuple[Spec, ...]:
    return _square(x), *[_like(x, x.shape[-1], dtype="int32")] * 2


def _substitute_rule(a: Spec, b: Spec, **_: Any) -> Spec:
    if not shapes_agree(_square(a).shape[:-1], b.shape[:-1]) or b.dtype != a.dtype:
        raise ShapeError(f"expected right-hand sides with a row for each row of {a}, got {b}")
    return b


def _qr_rule(x: Spec, kept: int) -> tuple[Spec, ...]:
    rows, columns = _tall(x, kept)
    return _like(x, rows, kept), _like(x, kept, columns)


def _svd_rule(x: Spec, kept: int) -> tuple[Spec, ...]:
    rows, columns = _tall(x, kept)
    return _like(x, rows, kept), _like(x, columns), _like(x, columns, columns)


def _eig_rule(x: Spec) -> tuple[Spec, ...]:
    size = _square(x).shape[-1]
    return _like(x, size, 2), _like(x, size, size, 2)


def _op(name: str, attributes: list[str], rule: Any, gradient: Any, fault: Any = None) -> Op:
    def kernel(_: Any, *inputs: Spec, **how: Any) -> Kernel:
        *batch, rows, columns = inputs[-1].shape
        return Kernel(name, "float64", batch=math.prod(batch), rows=rows, columns=columns, **how)

    return Op(name, attributes=attributes, rule=rule, kernel=kernel, gradient=gradient, fault=fault)


def substitute(a: Tensor, b: Tensor, lower: bool, unit: bool = False) -> Tensor:
    """The x with a x = b, for one triangle of `a`. With `unit`, its diagonal counts as ones."""
    return apply(SUBSTITUTE, (a, b), (lower, unit))


def _over_transposed(x: Tensor, triangle: Tensor, lower: bool) -> Tensor:
    """x times the inverse of the triangle's transpose."""
    return transposed(substitute(triangle, transposed(x), lower))


def _with_zeros(rule: Callable[..., Tensor]) -> Callable[[Step, list[Any]], list[Tensor]]:
    """The gradient from `rule(*outputs, *upstream)`, where an unused output's upstream is zeros."""

    def gradient(step: Step, upstream: list[Any]) -> list[Tensor]:
        given = [zeros_like(y) if g is None else g for g, y in zip(upstream, step.output)]
        return [rule(*step.output, *given)]

    return gradient


def _substitute_gradient(step: Step, g: Tensor) -> list[Tensor]:
    lower, unit = step.attributes
    by_b = substitute(transposed(step.inputs[0]), g, not lower, unit)
    by_a = -by_b @ transposed(step.output)
    return [tril(by_a, -int(unit)) if lower else triu(by_a, int(unit)), by_b]


def _cholesky_gradient(step: Step, g: Tensor) -> list[Tensor]:
    upper = transposed(step.output)
    inner = upper @ g
    inner = (tril(inner) + tril(inner, -1)) / 2
    return [_over_transposed(substitute(upper, inner, False), upper, False)]


def _lu_gradient(step: Step, upstream: list[Any]) -> list[Tensor]:
    (both, _, order), g = step.output, upstream[0]
    lower = tril(both, -1) + eye(both._spec.shape[-1], dtype=both.dtype)
    inner = tril(transposed(lower) @ tril(g, -1), -1) + triu(triu(g) @ transposed(triu(both)))
    ordered = _over_transposed(substitute(transposed(both), inner, False, True), both, False)
    return [take_along_axis(ordered, argsort(order)[..., None], -2)]


def _refuse_whole_basis(basis: Tensor, columns: int, option: str) -> None:
    if basis.shape[-1] != columns:
        raise UnsupportedError(f"a whole basis is not unique, so it has no gradient: pass {option}")


def _qr_gradient(q: Tensor, r: Tensor, by_q: Tensor, by_r: Tensor) -> Tensor:
    _refuse_whole_basis(q, r.shape[-1], "mode='reduced'")
    inner = r @ transposed(triu(by_r)) - transposed(by_q) @ q
    return _over_transposed(by_q + q @ (tril(inner) + transposed(tril(inner, -1))), r, False)


def _over_gaps(x: Tensor, values: Tensor) -> Tensor:
    """x[i, j] / (values[j] - values[i]), or 0 where they are equal."""
    return divide_no_nan(x, values[..., None, :] - values[..., None])


def _as_diagonal(values: Tensor) -> Tensor:
    return values[..., None] * eye(values._spec.shape[-1], dtype=values.dtype)


def _eigh_gradient(values: Tensor, rows: Tensor, by_values: Tensor, by_rows: Tensor) -> Tensor:
    inner = _as_diagonal(by_values) + _over_gaps(rows @ transposed(by_rows), values)
    return transposed(rows) @ inner @ rows


def _svd_gradient(
    u: Tensor, s: Tensor, vh: Tensor, by_u: Tensor, by_s: Tensor, by_vh: Tensor
) -> Tensor:
    _refuse_whole_basis(u, s.shape[-1], "full_matrices=False")
    left, right, across = transposed(u) @ by_u, vh @ transposed(by_vh), s[..., None, :]
    turns = (left - transposed(left)) * across + s[..., None] * (right - transposed(right))
    inner = _as_diagonal(by_s) + _over_gaps(turns, s * s)
    return (u @ inner + divide_no_nan(by_u - u @ left, across)) @ vh


def _no_eig_gradient(*_: Any) -> list[Tensor]:
    raise UnsupportedError("eig has no gradient. For a symmetric matrix, use eigh.")


def _not_positive(row: int, _: int) -> ArgumentError:
    return ArgumentError(
        f"the matrix is not positive definite, from row {row} on. If rounding did that, add a "
        "small number to its diagonal."
    )


SUBSTITUTE = _op("substitute", ["lower", "unit"], _substitute_rule, _substitute_gradient)
# Gives both factors in one matrix, the row that each step swapped in, and the rows' final order.
LU = _op("lu", [], _lu_rule, _lu_gradient)
# These two take the symmetric part of a matrix, which their gradients rely on.
CHOLESKY = _op("cholesky", [], _square, _cholesky_gradient, _not_positive)
EIGH = _op("eigh", [], lambda x: (_like(_square(x), x.shape[-1]), x), _with_zeros(_eigh_gradient))
# These two take no more columns than rows, and give `kept` columns of the left basis.
QR = _op("qr", ["kept"], _qr_rule, _with_zeros(_qr_gradient))
SVD = _op("svd", ["kept"], _svd_rule, _with_zeros(_svd_gradient))
# Gives the values and the vectors with a last axis for their real and imaginary parts.
EIG = _op("eig", [], _eig_rule, _no_eig_gradient)
