"""Exponentials, logarithms and roots. Integers are cast to floatx first."""

import math
from typing import Any

from layerkit.core.conversion import as_float, as_tensor, promote
from layerkit.core.dtypes import COMPLEX
from layerkit.core.errors import DTypeError
from layerkit.core.tensor import Tensor
from layerkit.ops.numpy.arithmetic import power
from layerkit.ops.numpy.elementwise import Elementwise, unary_float
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.slopes import weigh, where_used

EXP = Elementwise("exp", lambda g, y, x: weigh(y, g), nanoseconds=0.3)
EXPM1 = Elementwise("expm1", lambda g, y, x: weigh(exp(x), g), nanoseconds=0.3)
LOG = Elementwise("log", where_used(lambda g, y, x: g / x), nanoseconds=0.4)
LOG1P = Elementwise("log1p", where_used(lambda g, y, x: g / (1 + x)), nanoseconds=0.5)
SQRT = Elementwise("sqrt", where_used(lambda g, y, x: g / (y + y)), nanoseconds=0.2)
RSQRT = Elementwise("rsqrt", where_used(lambda g, y, x: -0.5 * g * y * y * y), nanoseconds=0.3)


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


CBRT = Elementwise("cbrt", where_used(lambda g, y, x: g / (3 * y * y)), nanoseconds=10)


LOG2 = Elementwise("log2", where_used(lambda g, y, x: g / (x * math.log(2))), nanoseconds=3)


LOG10 = Elementwise("log10", where_used(lambda g, y, x: g / (x * math.log(10))), nanoseconds=5)


def reciprocal(x: Any) -> Tensor:
    """1 / x"""
    x = as_tensor(x)
    return 1 / (x if x.dtype == COMPLEX else as_float(x))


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


def root(total: Tensor, degree: float = 2) -> Tensor:
    """total ** (1 / degree), with a gradient of 0 where the total is 0."""
    is_zero = total == 0
    safe = where(is_zero, 1, total)
    return where(is_zero, 0, sqrt(safe) if degree == 2 else safe ** (1 / degree))
