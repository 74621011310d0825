"""Circular and hyperbolic functions. Angles are in radians."""

import math
from typing import Any

from layerkit.core.conversion import as_float
from layerkit.core.tensor import Tensor
from layerkit.ops.numpy.arithmetic import absolute, divide_no_nan
from layerkit.ops.numpy.elementwise import Elementwise, binary, unary_float
from layerkit.ops.numpy.exponential import exp, expm1, log1p, sqrt
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.slopes import weigh, where_used

ARCTAN2 = Elementwise(
    "arctan2",
    where_used(lambda g, _, up, across: divide_no_nan(g * across, up * up + across * across)),
    where_used(lambda g, _, up, across: divide_no_nan(-g * up, up * up + across * across)),
    nanoseconds=0.8,
)
HYPOT = Elementwise(
    "hypot",
    lambda g, y, a, b: weigh(divide_no_nan(a, y), g),
    lambda g, y, a, b: weigh(divide_no_nan(b, y), g),
    nanoseconds=4,
)
ARCSINH = Elementwise("arcsinh", where_used(lambda g, y, x: g / hypot(x, 1)), nanoseconds=10)


def tan(x: Any) -> Tensor:
    """sin(x) / cos(x)"""
    x = as_float(x)
    return sin(x) / cos(x)


def sinc(x: Any) -> Tensor:
    """sin(pi x) / (pi x), and 1 at 0."""
    angle = as_float(x) * math.pi
    is_tiny = absolute(angle) < 1e-4
    safe = where(is_tiny, 1, angle)
    return where(is_tiny, 1 - angle * angle / 6, sin(safe) / safe)


def arctan2(x1: Any, x2: Any) -> Tensor:
    """The angle, from -pi to pi, of the point that is x2 across and x1 up."""
    return binary(ARCTAN2, x1, x2, floating=True)


def arctan(x: Any) -> Tensor:
    """The inverse of `tan`."""
    return arctan2(as_float(x), 1)


def arcsin(x: Any) -> Tensor:
    """The inverse of `sin`."""
    x = as_float(x)
    return arctan2(x, sqrt((1 - x) * (1 + x)))


def arccos(x: Any) -> Tensor:
    """The inverse of `cos`."""
    x = as_float(x)
    return arctan2(sqrt((1 - x) * (1 + x)), x)


def hypot(x1: Any, x2: Any) -> Tensor:
    """sqrt(x1 * x1 + x2 * x2), without overflow."""
    return binary(HYPOT, x1, x2, floating=True)


def sinh(x: Any) -> Tensor:
    """(exp(x) - exp(-x)) / 2"""
    half = as_float(x) / 2  # exp(x) would overflow before the result does
    return (expm1(half) - expm1(-half)) * cosh(half)


def cosh(x: Any) -> Tensor:
    """(exp(x) + exp(-x)) / 2"""
    half = as_float(x) / 2
    up, down = exp(half), exp(-half)
    return up * (up / 2) + down * (down / 2)


def arcsinh(x: Any) -> Tensor:
    """The inverse of `sinh`."""
    return unary_float(ARCSINH, x)


def arccosh(x: Any) -> Tensor:
    """The inverse of `cosh`."""
    x = as_float(x)
    return arcsinh(sqrt(x - 1) * sqrt(x + 1))


def arctanh(x: Any) -> Tensor:
    """The inverse of `tanh`."""
    x = as_float(x)
    return (log1p(x) - log1p(-x)) / 2


def deg2rad(x: Any) -> Tensor:
    """Degrees as radians."""
    return as_float(x) * (math.pi / 180)


def rad2deg(x: Any) -> Tensor:
    """Radians as degrees."""
    return as_float(x) * (180 / math.pi)


SIN = Elementwise("sin", lambda g, y, x: weigh(cos(x), g), nanoseconds=0.5)


COS = Elementwise("cos", lambda g, y, x: weigh(sin(x), -g), nanoseconds=0.5)


TANH = Elementwise("tanh", lambda g, y, x: binary(TANH_GRADIENT, g, y), nanoseconds=0.4)


TANH_GRADIENT: Elementwise = Elementwise(
    "tanh_gradient",
    lambda h, _, g, y: binary(TANH_GRADIENT, h, y),
    lambda h, _, g, y: -2 * h * g * y,
)


def sin(x: Any) -> Tensor:
    """The sine, of radians."""
    return unary_float(SIN, x)


def cos(x: Any) -> Tensor:
    """The cosine, of radians."""
    return unary_float(COS, x)


def tanh(x: Any) -> Tensor:
    """The hyperbolic tangent."""
    return unary_float(TANH, x)
