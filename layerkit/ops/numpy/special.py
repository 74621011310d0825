"""The rarer powers, logarithms and special functions."""

import math
from typing import Any

from layerkit.core.conversion import as_float, as_tensor, promote
from layerkit.core.errors import DTypeError
from layerkit.core.tensor import Tensor
from layerkit.ops.elementwise import Elementwise, unary_float
from layerkit.ops.nn.activations import softplus
from layerkit.ops.numpy.arithmetic import absolute, maximum, minimum, power
from layerkit.ops.numpy.creation import iota
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.reductions import mean
from layerkit.ops.numpy.transcendental import cos, exp, log, round, sin

_ERF_SLOPE = 2 / math.sqrt(math.pi)
# Of Stirling's series, for the powers 1 / x ** 11 down to 1 / x.
_STIRLING = (-691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)

_BESSEL_POINTS = 128  # enough for every x whose result float64 can hold

CBRT = Elementwise("cbrt", lambda g, y, x: g / (3 * y * y), nanoseconds=10)
ERFC = Elementwise("erfc", lambda g, y, x: g * -_ERF_SLOPE * exp(-x * x), nanoseconds=10)
ERFINV = Elementwise("erfinv", lambda g, y, x: g * exp(y * y) / _ERF_SLOPE, nanoseconds=100)
LOG2 = Elementwise("log2", lambda g, y, x: g / (x * math.log(2)), nanoseconds=3)
LOG10 = Elementwise("log10", lambda g, y, x: g / (x * math.log(10)), nanoseconds=5)


def reciprocal(x: Any) -> Tensor:
    """1 / x"""
    return 1 / as_float(x)


def cbrt(x: Any) -> Tensor:
    """The cube root."""
    return unary_float(CBRT, x)


def float_power(x1: Any, x2: Any) -> Tensor:
    """x1 ** x2, as floats."""
    return power(*promote(x1, x2, floating=True))


def exp2(x: Any) -> Tensor:
    """2 ** x"""
    return power(2, as_float(x))


def ldexp(x1: Any, x2: Any) -> Tensor:
    """x1 * 2 ** x2, for integers x2."""
    x, exponent = as_float(x1), as_tensor(x2)
    if exponent._spec.is_float:
        raise DTypeError(f"ldexp: the exponent must be an integer, got {exponent.dtype}")
    return as_tensor(x * exp2(as_tensor(exponent, "float64")), x.dtype)


def log2(x: Any) -> Tensor:
    """The logarithm to base 2."""
    return unary_float(LOG2, x)


def log10(x: Any) -> Tensor:
    """The logarithm to base 10."""
    return unary_float(LOG10, x)


def logaddexp(x1: Any, x2: Any) -> Tensor:
    """log(exp(x1) + exp(x2)), without overflow."""
    a, b = promote(x1, x2, floating=True)
    high = maximum(a, b)
    gap = where(a >= b, b, a) - where(absolute(high) == math.inf, 0, high)
    return high + softplus(minimum(gap, 0))


def logaddexp2(x1: Any, x2: Any) -> Tensor:
    """log2(2 ** x1 + 2 ** x2), without overflow."""
    a, b = promote(x1, x2, floating=True)
    return logaddexp(a * math.log(2), b * math.log(2)) / math.log(2)


def erfc(x: Any) -> Tensor:
    """1 - erf(x), accurate for large x."""
    return unary_float(ERFC, x)


def erfinv(x: Any) -> Tensor:
    """The inverse of `erf`."""
    return unary_float(ERFINV, x)


def lgamma(x: Any) -> Tensor:
    """log |gamma(x)|"""
    given = as_float(x)
    x = as_tensor(given, "float64")
    # Negative values are reflected, and all are moved up to where Stirling's series is exact.
    is_negative = x < 0
    z = where(is_negative, 1 - x, x)
    far, series = z + 10, 0
    for coefficient in _STIRLING:
        series = series / (far * far) + coefficient
    y = (far - 0.5) * log(far) - far + math.log(2 * math.pi) / 2 + series / far
    for step in range(10):
        y = y - log(z + step)
    sine = absolute(sin(math.pi * where(is_negative, x - round(x), 0.5)))
    y = where(is_negative, math.log(math.pi) - log(sine) - y, y)
    return as_tensor(where(absolute(x) == math.inf, math.inf, y), given.dtype)


def i0(x: Any) -> Tensor:
    """The modified Bessel function of order 0: the mean of exp(x cos t) over a half turn."""
    x = as_float(x)
    angles = (as_tensor(iota(_BESSEL_POINTS), "float64") + 0.5) * (math.pi / _BESSEL_POINTS)
    return as_tensor(mean(exp(x[..., None] * cos(angles)), -1), x.dtype)
