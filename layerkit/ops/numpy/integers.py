"""Shifts and divisors."""

from typing import Any

from layerkit.core.conversion import promote
from layerkit.core.tensor import Tensor
from layerkit.ops.numpy.arithmetic import Numeric, absolute
from layerkit.ops.numpy.elementwise import binary

LEFT_SHIFT = Numeric("left_shift", nanoseconds=0.5)
RIGHT_SHIFT = Numeric("right_shift", nanoseconds=0.5)
GCD = Numeric("gcd", nanoseconds=30)


def left_shift(x: Any, y: Any) -> Tensor:
    """x << y"""
    return binary(LEFT_SHIFT, x, y)


def right_shift(x: Any, y: Any) -> Tensor:
    """x >> y, keeping the sign."""
    return binary(RIGHT_SHIFT, x, y)


def gcd(x1: Any, x2: Any) -> Tensor:
    """The greatest common divisor."""
    return binary(GCD, x1, x2)


def lcm(x1: Any, x2: Any) -> Tensor:
    """The least common multiple."""
    a, b = promote(x1, x2)
    return absolute(a // gcd(a, b) * b)


bitwise_left_shift, bitwise_right_shift = left_shift, right_shift
