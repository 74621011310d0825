"""The error, gamma and Bessel functions."""

import math
from typing import Any

from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.tensor import Tensor
from layerkit.ops.numpy.arithmetic import absolute
from layerkit.ops.numpy.creation import iota
from layerkit.ops.numpy.elementwise import Elementwise, unary_float
from layerkit.ops.numpy.exponential import exp, log
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.reductions import mean
from layerkit.ops.numpy.rounding import round
from layerkit.ops.numpy.slopes import where_used
from layerkit.ops.numpy.trigonometry import cos, sin

_ERF_SLOPE = 2 / math.sqrt(math.pi)
# Of Stirling's series, for the powers 1 / x ** 11 down to 1 / x.
_STIRLING = (-691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)

_BESSEL_POINTS = 128  # enough for every x whose result float64 can hold

ERFC = Elementwise("erfc", lambda g, y, x: g * -_ERF_SLOPE * exp(-x * x), nanoseconds=10)
ERFINV = Elementwise(
    "erfinv", where_used(lambda g, y, x: g * exp(y * y) / _ERF_SLOPE), nanoseconds=100
)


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


ERF = Elementwise(
    "erf", lambda g, y, x: g * (2 / math.sqrt(math.pi)) * exp(-x * x), nanoseconds=0.6
)


def erf(x: Any) -> Tensor:
    """The error function."""
    return unary_float(ERF, x)
