"""Elementwise functions of floats. Integers are cast to floatx first."""

import math
from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.tensor import Tensor
from layerkit.ops.arguments import as_int
from layerkit.ops.elementwise import Elementwise, binary, unary_float

EXP = Elementwise("exp", lambda g, y, x: g * y, nanoseconds=0.3)
EXPM1 = Elementwise("expm1", lambda g, y, x: g * exp(x), nanoseconds=0.3)
LOG = Elementwise("log", lambda g, y, x: g / x, nanoseconds=0.4)
LOG1P = Elementwise("log1p", lambda g, y, x: g / (1 + x), nanoseconds=0.5)
SQRT = Elementwise("sqrt", lambda g, y, x: g / (y + y), nanoseconds=0.2)
RSQRT = Elementwise("rsqrt", lambda g, y, x: -0.5 * g * y * y * y, nanoseconds=0.3)
SIN = Elementwise("sin", lambda g, y, x: g * cos(x), nanoseconds=0.5)
COS = Elementwise("cos", lambda g, y, x: -g * sin(x), nanoseconds=0.5)
ERF = Elementwise(
    "erf", lambda g, y, x: g * (2 / math.sqrt(math.pi)) * exp(-x * x), nanoseconds=0.6
)
FLOOR = Elementwise("floor")
ROUND = Elementwise("round")
TANH = Elementwise("tanh", lambda g, y, x: binary(TANH_GRADIENT, g, y), nanoseconds=0.4)
TANH_GRADIENT: Elementwise = Elementwise(
    "tanh_gradient",
    lambda h, _, g, y: binary(TANH_GRADIENT, h, y),
    lambda h, _, g, y: -2 * h * g * y,
)


def exp(x: Any) -> Tensor:
    """e ** x"""
    return unary_float(EXP, x)


def expm1(x: Any) -> Tensor:
    """exp(x) - 1, accurate near zero."""
    return unary_float(EXPM1, x)


def log(x: Any) -> Tensor:
    """The natural logarithm."""
    return unary_float(LOG, x)


def log1p(x: Any) -> Tensor:
    """log(1 + x), accurate near zero."""
    return unary_float(LOG1P, x)


def sqrt(x: Any) -> Tensor:
    """The square root."""
    return unary_float(SQRT, x)


def rsqrt(x: Any) -> Tensor:
    """1 / sqrt(x)"""
    return unary_float(RSQRT, x)


def sin(x: Any) -> Tensor:
    """The sine, of radians."""
    return unary_float(SIN, x)


def cos(x: Any) -> Tensor:
    """The cosine, of radians."""
    return unary_float(COS, x)


def tanh(x: Any) -> Tensor:
    """The hyperbolic tangent."""
    return unary_float(TANH, x)


def erf(x: Any) -> Tensor:
    """The error function."""
    return unary_float(ERF, x)


def floor(x: Any) -> Tensor:
    """The largest whole number that is not above `x`, as a float."""
    return unary_float(FLOOR, x)


def ceil(x: Any) -> Tensor:
    """The smallest whole number that is not below `x`, as a float."""
    return -floor(-1.0 * as_tensor(x))


def round(x: Any, decimals: int = 0) -> Tensor:
    """`x` to a number of decimal places, with ties going to even. The dtype is kept."""
    x, decimals = as_tensor(x), as_int(decimals, "decimals")
    if decimals >= 0 and not x._spec.is_float:
        return x
    if not decimals:
        return unary_float(ROUND, x)
    scale = 10.0 ** min(abs(decimals), 38)
    if decimals > 0:
        return unary_float(ROUND, x * scale) / scale
    return as_tensor(unary_float(ROUND, x / scale) * scale, x.dtype)
