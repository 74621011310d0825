"""The activations that a matrix product can apply, and ReLU gradients taken early.

A ReLU's gradient is a gate: it zeroes what flows back wherever the result is not positive. The op
that follows the ReLU can often apply the gate for less, and passing it twice changes nothing.
"""

from typing import Any

from layerkit.core.dim import shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.errors import ShapeError
from layerkit.core.registry import Step, block_function
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.ops.numpy.elementwise import Elementwise, binary
from layerkit.ops.numpy.trigonometry import TANH_GRADIENT


class _Rectifier(Elementwise):
    def _gradient(self, step: Step, upstream: Tensor) -> list[Any]:
        return [upstream] if step.take_gated(upstream) else super()._gradient(step, upstream)


# These fused gradients take the upstream gradient and the activation's result.
RELU = _Rectifier("relu", lambda g, y, x: binary(RELU_GRADIENT, g, y))
RELU_GRADIENT: Elementwise = Elementwise(
    "relu_gradient", lambda h, _, g, y: binary(RELU_GRADIENT, h, y), None
)
SIGMOID = Elementwise("sigmoid", lambda g, y, x: binary(SIGMOID_GRADIENT, g, y), nanoseconds=0.4)
SIGMOID_GRADIENT: Elementwise = Elementwise(
    "sigmoid_gradient",
    lambda h, _, g, y: binary(SIGMOID_GRADIENT, h, y),
    lambda h, _, g, y: h * g * (1 - 2 * y),
)

# The activations that a product can apply under a tape: their gradients need only the result.
FUSED_ACTIVATIONS = {"relu": RELU_GRADIENT, "sigmoid": SIGMOID_GRADIENT, "tanh": TANH_GRADIENT}
_PRODUCTS = ("matmul", "conv", "conv_transpose")


def activation_params(activation: str | None, dtype: str) -> dict[str, int]:
    """An activation, as the epilogue of a kernel takes it."""
    if activation in (None, "relu"):
        return {"relu": activation == "relu"}
    return {"activation": block_function(activation, dtype)}


def check_gate(gate: Spec | None, gated: Spec) -> None:
    if gate and not (gate.dtype == gated.dtype and shapes_agree(gate.shape, gated.shape)):
        raise ShapeError(f"expected a gate like {gated}, got {gate}")


def may_gate(step: Step, x: Tensor, adds_earlier: bool = False) -> bool:
    """Whether the gradient of the input `x` goes straight into a ReLU's, and nobody else sees it.

    A rule that then gates its result says so by setting `step.gated` to it. With
    `adds_earlier`, it will first add what other uses of `x` gave, from `step.take_earlier`.
    """
    if step.watched or (x in step.found and not adds_earlier):
        return False
    if (maker := step.maker_of(x)) is None:
        return False
    op, attributes = maker
    return op is RELU or (op.name in _PRODUCTS and "relu" in attributes)


def through_activation(step: Step, g: Tensor, activation: str | None) -> Tensor:
    """The gradient before the activation with which the step's op ends."""
    if step.take_gated(g) or not activation:
        return g
    return apply(FUSED_ACTIVATIONS[activation], (g, step.output))
