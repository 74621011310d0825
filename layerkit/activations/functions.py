"""The activation functions, with the defaults that layers use."""

from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_float
from layerkit.core.functions import publish
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axes
from layerkit.ops.nn.rnn import ACTIVATIONS


def linear(x: Any) -> Any:
    """x"""
    return x


def relu(
    x: Any, negative_slope: float = 0.0, max_value: float | None = None, threshold: float = 0.0
) -> Tensor:
    """`min(x, max_value)` above the threshold, and `negative_slope * (x - threshold)` below it.

    Args:
        x: A tensor. The result has its shape.
        negative_slope: The slope below the threshold.
        max_value: The greatest result, or None for no limit.
        threshold: The value that `x` must exceed to pass unchanged.
    """
    if not threshold and max_value is None:
        return ops.leaky_relu(x, negative_slope) if negative_slope else ops.relu(x)
    x = as_float(x)
    if not (threshold or negative_slope) and isinstance(max_value, int | float) and max_value == 6:
        return ops.relu6(x)
    y = ops.where(x > threshold, x, 0) if threshold else ops.relu(x)
    if max_value is not None:
        y = ops.clip(y, 0, max_value)
    return y - negative_slope * ops.relu(threshold - x) if negative_slope else y


def _of_logits(probabilities: Tensor, logits: Tensor, activation: Any) -> Tensor:
    probabilities._notes = {"logits": logits, "activation": activation}  # nobody else holds it yet
    return probabilities


def sigmoid(x: Any) -> Tensor:
    """1 / (1 + exp(-x)). A cross-entropy of the result is worked out from `x`, which is stabler."""
    x = as_float(x)
    return _of_logits(ops.sigmoid(x), x, "sigmoid")


def softmax(x: Any, axis: Any = -1) -> Tensor:
    """`exp(x) / sum(exp(x))`. A cross-entropy of the result is worked out from `x`.

    Args:
        x: A tensor. The result has its shape.
        axis: The axis, or the axes, along which the result sums to 1.
    """
    x = as_float(x)
    axes = as_axes(axis, x._spec.ndim)
    return _of_logits(ops.softmax(x, axis), x, ("softmax", axes))


def gelu(x: Any, approximate: bool = False) -> Tensor:
    """x * P(N <= x) for a standard normal N. Unlike `ops.gelu`, it is exact by default.

    Args:
        x: A tensor. The result has its shape.
        approximate: Whether to use `x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)))`.
    """
    return ops.gelu(x, approximate)


def exponential(x: Any) -> Tensor:
    """exp(x)"""
    return ops.exp(x)


def mish(x: Any) -> Tensor:
    """x * tanh(softplus(x))"""
    x = as_float(x)
    return x * ops.tanh(ops.softplus(x))


def celu(x: Any, alpha: float = 1.0) -> Tensor:
    """x above zero, and alpha * (exp(x / alpha) - 1) below.

    Args:
        x: A tensor. The result has its shape.
        alpha: How far below zero the result can go.
    """
    return ops.celu(x, alpha)


def elu(x: Any, alpha: float = 1.0) -> Tensor:
    """x above zero, and alpha * (exp(x) - 1) below.

    Args:
        x: A tensor. The result has its shape.
        alpha: How far below zero the result can go.
    """
    return ops.elu(x, alpha)


def glu(x: Any, axis: int = -1) -> Tensor:
    """a * sigmoid(b), where a and b are the two halves of x along the axis.

    Args:
        x: A tensor. The result has half its size along `axis`.
        axis: The axis to split, whose size must be even.
    """
    return ops.glu(x, axis)


def hard_shrink(x: Any, threshold: float = 0.5) -> Tensor:
    """x where |x| is above the threshold, and 0 elsewhere.

    Args:
        x: A tensor. The result has its shape.
        threshold: The greatest magnitude that gives 0.
    """
    return ops.hard_shrink(x, threshold)


def hard_sigmoid(x: Any) -> Tensor:
    """clip(x / 6 + 0.5, 0, 1)"""
    return ops.hard_sigmoid(x)


def hard_silu(x: Any) -> Tensor:
    """x * hard_sigmoid(x)"""
    return ops.hard_silu(x)


def hard_tanh(x: Any) -> Tensor:
    """clip(x, -1, 1)"""
    return ops.hard_tanh(x)


def leaky_relu(x: Any, negative_slope: float = 0.2) -> Tensor:
    """x above zero, and negative_slope * x below.

    Args:
        x: A tensor. The result has its shape.
        negative_slope: The slope below zero.
    """
    return ops.leaky_relu(x, negative_slope)


def log_sigmoid(x: Any) -> Tensor:
    """log(sigmoid(x))"""
    return ops.log_sigmoid(x)


def log_softmax(x: Any, axis: Any = -1) -> Tensor:
    """`x - log(sum(exp(x)))`, without overflow.

    Args:
        x: A tensor. The result has its shape.
        axis: The axis, or the axes, of the sum.
    """
    return ops.log_softmax(x, axis)


def relu6(x: Any) -> Tensor:
    """clip(x, 0, 6)"""
    return ops.relu6(x)


def selu(x: Any) -> Tensor:
    """1.0507 * elu(x, 1.6733), which keeps a mean of 0 and a variance of 1."""
    return ops.selu(x)


def silu(x: Any) -> Tensor:
    """x * sigmoid(x)"""
    return ops.silu(x)


def soft_shrink(x: Any, threshold: float = 0.5) -> Tensor:
    """x moved toward zero by the threshold, and no further.

    Args:
        x: A tensor. The result has its shape.
        threshold: The greatest magnitude that gives 0.
    """
    return ops.soft_shrink(x, threshold)


def softplus(x: Any) -> Tensor:
    """log(1 + exp(x))"""
    return ops.softplus(x)


def softsign(x: Any) -> Tensor:
    """x / (1 + |x|)"""
    return ops.softsign(x)


def sparse_plus(x: Any) -> Tensor:
    """0 below -1, x above 1, and (x + 1)^2 / 4 between."""
    return ops.sparse_plus(x)


def sparse_sigmoid(x: Any) -> Tensor:
    """clip((x + 1) / 2, 0, 1)"""
    return ops.sparse_sigmoid(x)


def sparsemax(x: Any, axis: int = -1) -> Tensor:
    """The probability distribution that is nearest to x. Unlike a softmax, it has exact zeros.

    Args:
        x: A tensor. The result has its shape.
        axis: The axis along which the result sums to 1.
    """
    return ops.sparsemax(x, axis)


def squareplus(x: Any, b: float = 4) -> Tensor:
    """(x + sqrt(x^2 + b)) / 2

    Args:
        x: A tensor. The result has its shape.
        b: How rounded the corner is. With 0 it is `relu`.
    """
    return ops.squareplus(x, b)


def tanh(x: Any) -> Tensor:
    """The hyperbolic tangent."""
    return ops.tanh(x)


def tanh_shrink(x: Any) -> Tensor:
    """x - tanh(x)"""
    return ops.tanh_shrink(x)


def threshold(x: Any, threshold: float, default_value: float) -> Tensor:
    """x above the threshold, and default_value elsewhere.

    Args:
        x: A tensor. The result has its shape.
        threshold: The value that `x` must exceed to pass.
        default_value: What the other places get.
    """
    return ops.threshold(x, threshold, default_value)


# Keras 2's hard_sigmoid, clip(0.2 x + 0.5, 0, 1), which models from its files go on using.
legacy_hard_sigmoid = publish(
    "activations.legacy_hard_sigmoid", ACTIVATIONS["legacy_hard_sigmoid"], "layerkit.activations"
)
