"""The error, gamma, beta, zeta and Bessel functions."""

import math
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_float, as_tensor, promote
from layerkit.core.tensor import Tensor
from layerkit.ops.numpy import special
from layerkit.tf_ops.math.elementwise import unary
from layerkit.tf_ops.publishing import published

_BESSEL_POINTS = 64
_BESSEL_FAR = 100  # from here on, eight terms of the asymptotic series are exact in float64


def _scaled_bessel(order: int, x: Tensor) -> Tensor:
    """exp(-|x|) I(x): the mean of exp(x cos t - |x|) cos(order t) over a half turn."""
    x = as_tensor(x, "float64")
    size, angles = ops.abs(x), (ops.arange(_BESSEL_POINTS, dtype="float64") + 0.5)
    angles = angles * (math.pi / _BESSEL_POINTS)
    heights = ops.exp(x[..., None] * ops.cos(angles) - size[..., None])
    near = ops.mean(heights * ops.cos(order * angles), -1)
    far_size, series = ops.maximum(size, _BESSEL_FAR), 1
    for k in range(8, 0, -1):
        series = 1 + series * ((2 * k - 1) ** 2 - 4 * order**2) / (8 * k * far_size)
    far = series * ops.rsqrt(2 * math.pi * far_size) * (ops.sign(x) if order else 1)
    return ops.where(size < _BESSEL_FAR, near, far)


def _bessel(order: int, scaled: bool) -> Any:
    def function(x: Any) -> Tensor:
        y = _scaled_bessel(order, x := as_float(x))
        return as_tensor(y if scaled else y * ops.exp(ops.abs(as_tensor(x, "float64"))), x.dtype)

    return function


def _erfcinv(given: Any) -> Tensor:
    """Near 0 and 2, where 1 - x loses digits, Newton's method on log erfc finds them again."""
    x = as_tensor(given := as_float(given), "float64")
    tail = ops.minimum(x, 2 - x)
    logs = ops.log(tail)
    y = ops.where(
        tail < 1e-12, ops.sqrt(-logs - ops.log(-math.pi * logs) / 2), ops.erfinv(1 - tail)
    )
    for _ in range(2):
        rest = ops.erfc(y)
        y = y + (ops.log(rest) - logs) * rest * ops.exp(y * y) * (math.sqrt(math.pi) / 2)
    y = ops.where(tail == 0, math.inf, y)
    return as_tensor(ops.where(x > 1, -y, y), given.dtype)


def _lbeta(x: Any) -> Tensor:
    return ops.sum(special.lgamma(x), -1) - special.lgamma(ops.sum(x, -1))


erf = unary("math.erf", ops.erf)
erfc = unary("math.erfc", ops.erfc)
erfinv = unary("math.erfinv", ops.erfinv)
erfcinv = unary("math.erfcinv", _erfcinv, "The inverse of `erfc`.")
ndtri = unary("math.ndtri", lambda x: -math.sqrt(2) * _erfcinv(2 * x), "The normal quantile.")
lgamma = unary("math.lgamma", special.lgamma)
digamma = unary("math.digamma", special.digamma)
lbeta = unary("math.lbeta", _lbeta, "The logarithm of the beta function of the last axis.")
bessel_i0 = unary("math.bessel_i0", _bessel(0, False), "The modified Bessel function of order 0.")
bessel_i1 = unary("math.bessel_i1", _bessel(1, False), "The modified Bessel function of order 1.")
bessel_i0e = unary("math.bessel_i0e", _bessel(0, True), "exp(-|x|) bessel_i0(x)")
bessel_i1e = unary("math.bessel_i1e", _bessel(1, True), "exp(-|x|) bessel_i1(x)")


@published("math.igamma")
def igamma(a: Any, x: Any, name: str | None = None) -> Tensor:
    """The share of the gamma distribution of shape `a` that is below `x`."""
    return special.in_float64(special.IGAMMA, a, x)


@published("math.igammac")
def igammac(a: Any, x: Any, name: str | None = None) -> Tensor:
    """1 - igamma(a, x), accurate for large `x`."""
    return special.in_float64(special.IGAMMAC, a, x)


@published("math.betainc")
def betainc(a: Any, b: Any, x: Any, name: str | None = None) -> Tensor:
    """The share of the beta distribution of `a` and `b` that is below `x`."""
    return special.in_float64(special.BETAINC, a, b, x)


@published("math.zeta")
def zeta(x: Any, q: Any, name: str | None = None) -> Tensor:
    """The sum of (q + k) ** -x over k from 0."""
    return special.in_float64(special.ZETA, x, q)


@published("math.polygamma")
def polygamma(a: Any, x: Any, name: str | None = None) -> Tensor:
    """Derivative number `a` of `digamma` at `x`."""
    given = promote(a, x, floating=True)
    order, x = ops.stop_gradient(as_tensor(given[0], "float64")), as_tensor(given[1], "float64")
    higher = ops.maximum(order, 1) + 1
    y = (1 - 2 * (higher % 2)) * ops.exp(special.lgamma(higher)) * zeta(higher, x)
    y = ops.where(order == 0, special.digamma(x), y)
    return as_tensor(ops.where((order < 0) | (order % 1 != 0), math.nan, y), given[0].dtype)
