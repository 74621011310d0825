"""Matrix products."""

import math
from typing import Any

from layerkit.core.conversion import promote
from layerkit.core.dim import agree, public_shape, shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.dtypes import COMPLEX
from layerkit.core.errors import DTypeError, ShapeError
from layerkit.core.registry import Kernel, Op, Step
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.ops.numpy.complex_records import from_parts, parts_of
from layerkit.ops.numpy.elementwise import broadcast_shapes
from layerkit.ops.numpy.fused_activations import (
    activation_params,
    check_gate,
    may_gate,
    through_activation,
)
from layerkit.ops.numpy.reductions import SUM, sum
from layerkit.ops.numpy.shapes import broadcast_to, expand_dims, reshape, squeeze


def _matrix(x: Spec, transposed: bool) -> tuple[Any, Any]:
    return (x.shape[-1], x.shape[-2]) if transposed else (x.shape[-2], x.shape[-1])


def matmul_rule(
    a: Spec, b: Spec, bias: Spec | None = None, *, transpose_a: bool, transpose_b: bool, **_: Any
) -> Spec:
    """Both have the same batch axes, or `b` is one matrix that serves every row of `a`."""
    shared_b = b.ndim == 2 and not transpose_a
    shapes = f"{public_shape(a.shape)} and {public_shape(b.shape)}"
    if a.ndim < 2 or b.ndim < 2 or not (shared_b or shapes_agree(a.shape[:-2], b.shape[:-2])):
        raise ShapeError(f"expected two stacks of as many matrices, got shapes {shapes}")
    (rows, depth), (b_depth, columns) = _matrix(a, transpose_a), _matrix(b, transpose_b)
    if not agree(depth, b_depth):
        raise ShapeError(f"cannot multiply shapes {shapes}: {depth} columns against {b_depth} rows")
    if bias is not None and not shapes_agree(bias.shape, (columns,)):
        raise ShapeError(f"expected a bias of shape ({columns},), got {public_shape(bias.shape)}")
    if not a.dtype == b.dtype == (bias or a).dtype:
        raise DTypeError(f"expected one dtype, got {a}, {b} and a bias of {bias}")
    return Spec((*a.shape[:-2], rows, columns), a.dtype)


def matmul_kernel(
    output: Spec,
    a: Spec,
    b: Spec,
    bias: Spec | None = None,
    *,
    transpose_a: bool,
    transpose_b: bool,
    activation: str | None,
) -> Kernel:
    batch, columns = math.prod(b.shape[:-2]), output.shape[-1]
    return Kernel(
        "matmul",
        a.dtype,
        batch=batch,
        rows=output.size // (batch * columns),
        columns=columns,
        depth=_matrix(a, transpose_a)[1],
        transpose_a=transpose_a,
        transpose_b=transpose_b,
        has_bias=bias is not None,
        **activation_params(activation, a.dtype),
    )


def matmul_flops(output: Spec, a: Spec, *_: Spec, transpose_a: bool, **__: Any) -> int:
    return int(2 * output.size * _matrix(a, transpose_a)[1])


def as_rows(x: Tensor) -> Tensor:
    return reshape(x, (math.prod(x._spec.shape[:-1]), x._spec.shape[-1]))


def _matmul_gradient(step: Step, g: Tensor) -> list[Tensor | None]:
    a, b = step.inputs[:2]
    transpose_a, transpose_b, activation = step.attributes
    g = through_activation(step, g, activation)
    gradients: list[Tensor | None] = [None] * len(step.inputs)
    if step.needed[0]:
        if transpose_a:
            gradients[0] = product(b, g, transpose_b, True)
        elif may_gate(step, a):
            gradients[0] = step.gated = apply(GATED_MATMUL, (g, b, a), (False, not transpose_b))
        else:
            gradients[0] = product(g, b, False, not transpose_b)
    if len(gradients) == 3 and step.needed[2]:
        gradients[2] = apply(SUM, (g,), (0, g._spec.ndim - 1, False))
    if step.needed[1]:
        if a._spec.ndim > b._spec.ndim:
            a, g = as_rows(a), as_rows(g)
        if transpose_b:
            gradients[1] = product(g, a, True, transpose_a)
        else:
            gradients[1] = apply(MATMUL, (a, g), (not transpose_a, False, None))
    return gradients


# Inputs: a, b, and perhaps a bias.
MATMUL = Op(
    "matmul",
    attributes=["transpose_a", "transpose_b", "activation"],
    rule=matmul_rule,
    kernel=matmul_kernel,
    gradient=_matmul_gradient,
    flops=matmul_flops,
)


def _gated_kernel(output: Spec, a: Spec, b: Spec, gate: Spec, **attributes: Any) -> Kernel:
    kernel = matmul_kernel(output, a, b, activation=None, **attributes)
    kernel.params["has_gate"] = True
    return kernel


def _gated_rule(a: Spec, b: Spec, gate: Spec, **attributes: Any) -> Spec:
    output = matmul_rule(a, b, **attributes)
    check_gate(gate, output)
    return output


# A product that is zero wherever its third input is not positive.
GATED_MATMUL = Op(
    "matmul_relu_gradient",
    attributes=["transpose_a", "transpose_b"],
    rule=_gated_rule,
    kernel=_gated_kernel,
    flops=matmul_flops,
)


def product(a: Tensor, b: Tensor, transpose_a: bool = False, transpose_b: bool = False) -> Tensor:
    """A product of float tensors that fit `matmul_rule`, either one transposed with no copy."""
    return apply(MATMUL, (a, b), (transpose_a, transpose_b, None))


def dense(x: Tensor, kernel: Any, bias: Any = None, activation: str | None = None) -> Tensor:
    """activation(x @ kernel + bias) as one op, for an activation in FUSED_ACTIVATIONS or None."""
    inputs = (
        (x, kernel._as_tensor()) if bias is None else (x, kernel._as_tensor(), bias._as_tensor())
    )
    return apply(MATMUL, inputs, (False, False, activation))


def matmul(x1: Any, x2: Any) -> Tensor:
    """x1 @ x2 over the last two axes, with vectors and broadcasting as in NumPy."""
    a, b = promote(x1, x2)
    if a._spec.ndim >= b._spec.ndim == 2 and a._spec.is_float:
        return product(a, b)
    if not a.ndim or not b.ndim:
        raise ShapeError(
            f"matmul: expected vectors or matrices, got shapes {a.shape} and {b.shape}"
        )
    if a.ndim == 1:
        return squeeze(matmul(expand_dims(a, 0), b), -2 if b.ndim > 1 else -1)
    if b.ndim == 1:
        return squeeze(matmul(a, expand_dims(b, -1)), -1)
    if b.ndim > 2:
        batch = broadcast_shapes(a._spec.shape[:-2], b._spec.shape[:-2])
        a, b = (broadcast_to(x, batch + x._spec.shape[-2:]) for x in (a, b))
    if a._spec.is_float:
        return product(a, b)
    if a._spec.dtype == COMPLEX:
        (p, q), (r, s) = parts_of(a), parts_of(b)
        return from_parts(product(p, r) - product(q, s), product(p, s) + product(q, r))
    matmul_rule(a._spec, b._spec, transpose_a=False, transpose_b=False)
    totals = sum(expand_dims(a, -1) * expand_dims(b, -3), axis=-2)  # exact, and rarely hot
    return totals.astype(a.dtype)
