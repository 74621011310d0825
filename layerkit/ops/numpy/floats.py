"""Tests and repairs for the special values of floats, and ops on their signs."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from layerkit.core.conversion import as_float, as_tensor, promote
from layerkit.core.errors import ArgumentError
from layerkit.core.tensor import Tensor
from layerkit.ops.numpy.arithmetic import absolute, maximum, minimum, sign
from layerkit.ops.numpy.elementwise import Elementwise, binary
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.reductions import all

COPYSIGN = Elementwise("copysign", lambda g, y, x, _: g * sign(x) * sign(y), None)
NEXTAFTER = Elementwise("nextafter", nanoseconds=3)


def isnan(x: Any) -> Tensor:
    """Whether each value is NaN."""
    x = as_tensor(x)
    return x != x


def isinf(x: Any) -> Tensor:
    """Whether each value is infinite."""
    return fabs(x) == math.inf


def isposinf(x: Any) -> Tensor:
    """Whether each value is +inf."""
    return as_float(x) == math.inf


def isneginf(x: Any) -> Tensor:
    """Whether each value is -inf."""
    return as_float(x) == -math.inf


def isfinite(x: Any) -> Tensor:
    """Whether each value is neither infinite nor NaN."""
    return fabs(x) < math.inf


def isclose(
    x1: Any, x2: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Tensor:
    """Whether |x1 - x2| <= atol + rtol * |x2|. An infinity is close only to itself.

    Args:
        x1: A tensor.
        x2: Another, which broadcasts with it.
        rtol: The tolerance as a share of `|x2|`.
        atol: The tolerance that is added to that.
        equal_nan: Whether two NaNs are close.
    """
    a, b = promote(x1, x2, floating=True)
    close = (a == b) | ((absolute(a - b) <= atol + rtol * absolute(b)) & isfinite(b))
    return close | (isnan(a) & isnan(b)) if equal_nan else close


def allclose(
    x1: Any, x2: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Tensor:
    """Whether |x1 - x2| <= atol + rtol * |x2| everywhere.

    Args:
        x1: A tensor.
        x2: Another, which broadcasts with it.
        rtol: The tolerance as a share of `|x2|`.
        atol: The tolerance that is added to that.
        equal_nan: Whether two NaNs are close.
    """
    return all(isclose(x1, x2, rtol, atol, equal_nan))


def nan_to_num(x: Any, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Tensor:
    """Replaces NaN and the infinities with numbers.

    Args:
        x: A tensor.
        nan: What replaces NaN.
        posinf: What replaces inf; by default, the dtype's largest number.
        neginf: What replaces -inf; by default, its lowest.
    """
    x = as_tensor(x)
    if not x._spec.is_float:
        return x
    largest = float(np.finfo(x.dtype).max)
    y = where(isposinf(x), largest if posinf is None else posinf, x)
    return where(isnan(x), nan, where(isneginf(x), -largest if neginf is None else neginf, y))


def select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Tensor:
    """At each place, the choice of the first condition that holds, or else `default`.

    Args:
        condlist: A list of boolean tensors.
        choicelist: A list with a tensor for each. All must broadcast together.
        default: The value where no condition holds.
    """
    listed = isinstance(condlist, list | tuple) and isinstance(choicelist, list | tuple)
    if not listed or not 0 < len(condlist) == len(choicelist):
        raise ArgumentError("select: expected a list of conditions, and a list of as many choices")
    for condition, choice in zip(reversed(condlist), reversed(choicelist)):
        default = where(condition, choice, default)
    return default


def fmax(x1: Any, x2: Any) -> Tensor:
    """The larger of each pair, passing over a NaN."""
    a, b = promote(x1, x2)
    return maximum(where(isnan(a), b, a), where(isnan(b), a, b))


def fmin(x1: Any, x2: Any) -> Tensor:
    """The smaller of each pair, passing over a NaN."""
    a, b = promote(x1, x2)
    return minimum(where(isnan(a), b, a), where(isnan(b), a, b))


def fabs(x: Any) -> Tensor:
    """|x|, as floats."""
    return absolute(as_float(x))


def fmod(x1: Any, x2: Any) -> Tensor:
    """The remainder of x1 / x2, with the sign of x1."""
    a, b = promote(x1, x2)
    if a._spec.is_float:
        return sign(a) * (absolute(a) % absolute(b))
    rest = a % b  # the lowest integer has no absolute value
    return where((rest != 0) & ((a < 0) != (b < 0)), rest - b, rest)


def copysign(x1: Any, x2: Any) -> Tensor:
    """The size of x1 with the sign of x2."""
    return binary(COPYSIGN, x1, x2, floating=True)


def signbit(x: Any) -> Tensor:
    """Whether the sign is minus, as it is for -0.0 too."""
    return copysign(1, x) < 0


def heaviside(x1: Any, x2: Any) -> Tensor:
    """0 where x1 is negative, 1 where it is positive, and x2 where it is 0."""
    x, at_zero = promote(x1, x2, floating=True)
    return where(x == 0, at_zero, (sign(x) + 1) / 2)


def nextafter(x1: Any, x2: Any) -> Tensor:
    """The float next to x1 in the direction of x2."""
    return binary(NEXTAFTER, x1, x2, floating=True)
