"""Activation functions."""

import math
from typing import Any

from layerkit.core.conversion import as_float
from layerkit.core.tensor import Tensor
from layerkit.ops.elementwise import Elementwise, binary, unary, unary_float
from layerkit.ops.logic import where
from layerkit.ops.transcendental import exp, tanh

__all__ = ["gelu", "leaky_relu", "relu", "sigmoid", "softplus"]


def _gelu_curvature(h: Tensor, _: Tensor, g: Tensor, x: Tensor) -> Tensor:
    return h * g * (2 - x * x) * exp(-0.5 * x * x) / math.sqrt(2 * math.pi)


# Each fused gradient takes the upstream gradient, then the activation's result; GELU's its input.
RELU = Elementwise("relu", lambda g, y, x: binary(RELU_GRADIENT, g, y))
RELU_GRADIENT: Elementwise = Elementwise(
    "relu_gradient", lambda h, _, g, y: binary(RELU_GRADIENT, h, y), None
)
SIGMOID = Elementwise("sigmoid", lambda g, y, x: binary(SIGMOID_GRADIENT, g, y), nanoseconds=0.4)
SIGMOID_GRADIENT: Elementwise = Elementwise(
    "sigmoid_gradient",
    lambda h, _, g, y: binary(SIGMOID_GRADIENT, h, y),
    lambda h, _, g, y: h * g * (1 - 2 * y),
)
GELU = Elementwise("gelu", lambda g, y, x: binary(GELU_GRADIENT, g, x), nanoseconds=0.6)
GELU_GRADIENT: Elementwise = Elementwise(
    "gelu_gradient",
    lambda h, _, g, x: binary(GELU_GRADIENT, h, x),
    _gelu_curvature,
    nanoseconds=0.9,
)
SOFTPLUS = Elementwise("softplus", lambda g, y, x: g * sigmoid(x), nanoseconds=0.9)
LEAKY_RELU = Elementwise(
    "leaky_relu",
    lambda g, y, x, slope: where(x > 0, g, g * slope),
    lambda g, y, x, slope: where(x > 0, 0, g * x),
)


def relu(x: Any) -> Tensor:
    """max(x, 0)"""
    return unary(RELU, x)


def leaky_relu(x: Any, negative_slope: Any = 0.2) -> Tensor:
    """x where it is positive, and negative_slope * x elsewhere."""
    return binary(LEAKY_RELU, x, negative_slope, floating=True)


def sigmoid(x: Any) -> Tensor:
    """1 / (1 + exp(-x))"""
    return unary_float(SIGMOID, x)


def softplus(x: Any) -> Tensor:
    """log(1 + exp(x))"""
    return unary_float(SOFTPLUS, x)


def gelu(x: Any, approximate: bool = True) -> Tensor:
    """x * P(N <= x) for a standard normal N, by default with tanh standing in for erf."""
    if not approximate:
        return unary_float(GELU, x)
    x = as_float(x)
    return 0.5 * x * (1 + tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
