"""The error, gamma and Bessel functions."""

import math
from collections.abc import Callable
from typing import Any

from layerkit.core.conversion import as_float, as_tensor, promote
from layerkit.core.dispatch import apply
from layerkit.core.errors import GradientError
from layerkit.core.tensor import Tensor
from layerkit.ops.numpy.arithmetic import absolute
from layerkit.ops.numpy.creation import iota
from layerkit.ops.numpy.elementwise import Elementwise, unary_float
from layerkit.ops.numpy.exponential import exp, log
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.reductions import mean
from layerkit.ops.numpy.rounding import round
from layerkit.ops.numpy.slopes import weigh, where_used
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


def digamma(x: Any) -> Tensor:
    """The derivative of `lgamma`."""
    given = as_float(x)
    x = as_tensor(given, "float64")
    is_negative = x <= 0
    z = where(is_negative, 1 - x, x)
    far, series = z + 10, 0
    for power, coefficient in zip(range(11, 0, -2), _STIRLING):
        series = (series + power * coefficient) / (far * far)
    y = log(far) - 0.5 / far - series
    for step in range(10):
        y = y - 1 / (z + step)
    turn = math.pi * where(is_negative, x - round(x), 0.5)
    y = where(is_negative, where(turn == 0, math.nan, y - math.pi * cos(turn) / sin(turn)), y)
    return as_tensor(y, given.dtype)


def _no_gradient(name: str, argument: str) -> Callable[..., Tensor]:
    def refuse(*_: Tensor) -> Tensor:
        raise GradientError(f"{name} has no gradient with respect to `{argument}`")

    return refuse


def _gamma_density(a: Tensor, x: Tensor) -> Tensor:
    return exp(weigh(log(x), a - 1) - x - lgamma(a))


def _beta_density(a: Tensor, b: Tensor, x: Tensor) -> Tensor:
    logs = weigh(log(x), a - 1) + weigh(log(1 - x), b - 1)
    return exp(logs + lgamma(a + b) - lgamma(a) - lgamma(b))


# These four take float64 only. Call them through `in_float64`.
IGAMMA = Elementwise(
    "igamma",
    _no_gradient("igamma", "a"),
    lambda g, y, a, x: weigh(_gamma_density(a, x), g),
    nanoseconds=200,
)
IGAMMAC = Elementwise(
    "igammac",
    _no_gradient("igammac", "a"),
    lambda g, y, a, x: weigh(_gamma_density(a, x), -g),
    nanoseconds=200,
)
BETAINC = Elementwise(
    "betainc",
    _no_gradient("betainc", "a"),
    _no_gradient("betainc", "b"),
    lambda g, y, *inputs: weigh(_beta_density(*inputs), g),
    nanoseconds=400,
)
ZETA: Elementwise = Elementwise(
    "zeta",
    _no_gradient("zeta", "x"),
    lambda g, y, x, q: weigh(x * apply(ZETA, (x + 1, q)), -g),
    nanoseconds=300,
)


def in_float64(op: Elementwise, *inputs: Any) -> Tensor:
    """The op worked out in float64, and rounded to the dtype of its inputs."""
    given = promote(*inputs, floating=True)
    return as_tensor(apply(op, tuple(as_tensor(x, "float64") for x in given)), given[0].dtype)


def gammainc(x1: Any, x2: Any) -> Tensor:
    """The regularized lower incomplete gamma function P(x1, x2). Only `x2` has a gradient."""
    return in_float64(IGAMMA, x1, x2)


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
