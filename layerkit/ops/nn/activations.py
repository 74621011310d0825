"""Activation functions."""

import math
from typing import Any

from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.dim import agree
from layerkit.core.errors import ShapeError
from layerkit.core.registry import Op
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axis
from layerkit.ops.numpy.arithmetic import absolute, clip, minimum, square
from layerkit.ops.numpy.elementwise import Elementwise, binary, unary, unary_float
from layerkit.ops.numpy.exponential import exp, sqrt
from layerkit.ops.numpy.fused_activations import RELU, SIGMOID
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.slice_records import slice_axis
from layerkit.ops.numpy.slopes import weigh
from layerkit.ops.numpy.trigonometry import tanh


def _gelu_curvature(h: Tensor, _: Tensor, g: Tensor, x: Tensor) -> Tensor:
    return h * g * (2 - x * x) * exp(-0.5 * x * x) / math.sqrt(2 * math.pi)


def _tanh_gelu_curvature(h: Tensor, _: Tensor, g: Tensor, x: Tensor) -> Tensor:
    linear = math.sqrt(8 / math.pi)
    cubic = 0.044715 * linear * x * x
    gate, slope = sigmoid(x * (linear + cubic)), linear + 3 * cubic
    return h * g * gate * (1 - gate) * (2 * slope + 6 * cubic + x * slope * slope * (1 - 2 * gate))


def _silu_curvature(h: Tensor, _: Tensor, g: Tensor, x: Tensor) -> Tensor:
    gate = sigmoid(x)
    return h * g * gate * (1 - gate) * (2 + x * (1 - 2 * gate))


def _hard_silu_curvature(h: Tensor, _: Tensor, g: Tensor, x: Tensor) -> Tensor:
    return where(absolute(x) < 3, h * g / 3, 0)


# Activations of the form x * gate(x), each with a fused gradient of the upstream gradient and x.
SELF_GATED: dict[Op, Op] = {}


def _self_gated(name: str, curvature: Any, nanoseconds: float = 0.6) -> Elementwise:
    gradient: Elementwise = Elementwise(
        f"{name}_gradient",
        lambda h, _, g, x: binary(gradient, h, x),
        curvature,
        nanoseconds=nanoseconds + 0.2,
    )
    op = Elementwise(name, lambda g, y, x: binary(gradient, g, x), nanoseconds=nanoseconds)
    SELF_GATED[op] = gradient
    return op


GELU = _self_gated("gelu", _gelu_curvature)
TANH_GELU = _self_gated("tanh_gelu", _tanh_gelu_curvature)
SILU = _self_gated("silu", _silu_curvature)
HARD_SILU = _self_gated("hard_silu", _hard_silu_curvature, 0.2)
RELU6 = Elementwise("relu6", lambda g, y, x: binary(RELU6_GRADIENT, g, y))
RELU6_GRADIENT: Elementwise = Elementwise(
    "relu6_gradient", lambda h, _, g, y: binary(RELU6_GRADIENT, h, y), None
)
# The rectifiers, each with its highest result.
CEILINGS: dict[Op, float] = {RELU: math.inf, RELU6: 6.0}
ELU = Elementwise(
    "elu",
    lambda g, y, x, alpha: where(x > 0, g, g * (y + alpha)),
    lambda g, y, x, alpha: g * elu(minimum(x, 0)),
    nanoseconds=0.4,
)


SOFTPLUS = Elementwise("softplus", lambda g, y, x: weigh(sigmoid(x), g), nanoseconds=0.9)
LEAKY_RELU = Elementwise(
    "leaky_relu",
    lambda g, y, x, slope: where(x > 0, g, g * slope),
    lambda g, y, x, slope: where(x > 0, 0, g * x),
)


def relu(x: Any) -> Tensor:
    """max(x, 0)"""
    return unary(RELU, x)


def leaky_relu(x: Any, negative_slope: Any = 0.2) -> Tensor:
    """x where it is positive, and negative_slope * x elsewhere.

    Args:
        x: A tensor.
        negative_slope: A number, or a tensor that broadcasts with `x`.
    """
    return binary(LEAKY_RELU, x, negative_slope, floating=True)


def sigmoid(x: Any) -> Tensor:
    """1 / (1 + exp(-x))"""
    return unary_float(SIGMOID, x)


def softplus(x: Any) -> Tensor:
    """log(1 + exp(x))"""
    return unary_float(SOFTPLUS, x)


def gelu(x: Any, approximate: bool = True) -> Tensor:
    """x * P(N <= x) for a standard normal N.

    Args:
        x: A tensor.
        approximate: Whether to use `x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)))`.
    """
    return unary_float(TANH_GELU if approximate else GELU, x)


def silu(x: Any) -> Tensor:
    """x * sigmoid(x)"""
    return unary_float(SILU, x)


def elu(x: Any, alpha: Any = 1.0) -> Tensor:
    """x where it is positive, and alpha * (exp(x) - 1) elsewhere.

    Args:
        x: A tensor.
        alpha: How far below zero the result can go.
    """
    return binary(ELU, x, alpha, floating=True)


def selu(x: Any) -> Tensor:
    """1.0507 * elu(x, 1.6733), which keeps a mean of 0 and a variance of 1."""
    return elu(x, 1.6732632423543772) * 1.0507009873554805


def celu(x: Any, alpha: Any = 1.0) -> Tensor:
    """x where it is positive, and alpha * (exp(x / alpha) - 1) elsewhere.

    Args:
        x: A tensor.
        alpha: How far below zero the result can go.
    """
    x = as_float(x)
    return where(x > 0, x, elu(minimum(x, 0) / alpha, alpha))


def relu6(x: Any) -> Tensor:
    """x held between 0 and 6."""
    return unary(RELU6, x)


def hard_sigmoid(x: Any) -> Tensor:
    """relu6(x + 3) / 6"""
    return relu6(as_float(x) + 3) / 6


def hard_silu(x: Any) -> Tensor:
    """x * hard_sigmoid(x)"""
    return unary_float(HARD_SILU, x)


def hard_tanh(x: Any) -> Tensor:
    """x held between -1 and 1."""
    return clip(as_float(x), -1, 1)


def log_sigmoid(x: Any) -> Tensor:
    """log(sigmoid(x)), without underflow."""
    return -softplus(-as_float(x))


def softsign(x: Any) -> Tensor:
    """x / (1 + |x|)"""
    x = as_float(x)
    return x / (1 + absolute(x))


def squareplus(x: Any, b: Any = 4) -> Tensor:
    """(x + sqrt(x * x + b)) / 2

    Args:
        x: A tensor.
        b: How rounded the corner is. With 0 it is `relu`.
    """
    x = as_float(x)
    return (x + sqrt(square(x) + b)) / 2


def sparse_plus(x: Any) -> Tensor:
    """0 up to -1, x from 1 on, and (x + 1) ** 2 / 4 between."""
    x = as_float(x)
    return where(x >= 1, x, square(relu(x + 1)) / 4)


def sparse_sigmoid(x: Any) -> Tensor:
    """(x + 1) / 2, held between 0 and 1."""
    return (hard_tanh(x) + 1) / 2


def tanh_shrink(x: Any) -> Tensor:
    """x - tanh(x)"""
    x = as_float(x)
    return x - tanh(x)


def soft_shrink(x: Any, threshold: Any = 0.5) -> Tensor:
    """x moved toward zero by `threshold`, and 0 if it is nearer than that.

    Args:
        x: A tensor.
        threshold: The greatest magnitude that gives 0.
    """
    x = as_float(x)
    threshold = as_tensor(threshold, x.dtype)
    return x - clip(x, -threshold, threshold)


def hard_shrink(x: Any, threshold: Any = 0.5) -> Tensor:
    """x where |x| > threshold, and 0 elsewhere.

    Args:
        x: A tensor.
        threshold: The greatest magnitude that gives 0.
    """
    x = as_float(x)
    return where(absolute(x) <= threshold, 0, x)


def threshold(x: Any, threshold: Any, default_value: Any) -> Tensor:
    """x where it is above `threshold`, and `default_value` elsewhere.

    Args:
        x: A tensor.
        threshold: The value that `x` must exceed to pass.
        default_value: What the other places get.
    """
    x = as_tensor(x)
    return where(x > threshold, x, default_value)


def glu(x: Any, axis: int = -1) -> Tensor:
    """a * sigmoid(b), where a and b are the two halves of `x` along an axis.

    Args:
        x: A tensor.
        axis: The axis to split, whose size must be even.
    """
    x = as_float(x)
    axis = as_axis(axis, x.ndim)
    if not agree(x._spec.shape[axis] % 2, 0):
        raise ShapeError(f"glu: axis {axis} of shape {x.shape} must have an even size")
    half = x._spec.shape[axis] // 2
    return slice_axis(x, axis, 0, half) * sigmoid(slice_axis(x, axis, half, half))


swish, hard_swish = silu, hard_silu
