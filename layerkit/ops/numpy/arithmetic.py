"""Elementwise arithmetic, with NumPy's broadcasting and Keras's promotion of dtypes."""

from typing import Any

from layerkit.core.conversion import as_tensor, promote
from layerkit.core.dtypes import COMPLEX
from layerkit.core.errors import DTypeError
from layerkit.core.operators import op_table
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.ops.numpy.complex_records import MAGNITUDE
from layerkit.ops.numpy.elementwise import Elementwise, binary, unary
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.slopes import weigh, where_used


class Numeric(Elementwise):
    """For ops whose result would not be 0 or 1."""

    def _rule(self, *inputs: Spec) -> Spec:
        if inputs[0].dtype == "bool":
            raise DTypeError("not defined for booleans: cast them, or use the logical ops")
        return super()._rule(*inputs)


def _power_by_base(g: Tensor, _: Tensor, base: Tensor, exponent: Tensor) -> Tensor:
    # An exponent of 0 must give 0, and not 0 * inf, at a base of 0.
    return g * exponent * power(base, where((exponent == 0) & (base == 0), 1, exponent - 1))


def _power_by_exponent(g: Tensor, y: Tensor, base: Tensor, _: Tensor) -> Tensor:
    return g * y * op_table.log(where(base > 0, base, 1))


ADD = Numeric("add", lambda g, *_: g, lambda g, *_: g)
SUBTRACT = Numeric("subtract", lambda g, *_: g, lambda g, *_: -g)
MULTIPLY = Elementwise("multiply", lambda g, y, a, b: weigh(b, g), lambda g, y, a, b: weigh(a, g))
DIVIDE = Elementwise(
    "divide",
    where_used(lambda g, y, a, b: g / b),
    where_used(lambda g, y, a, b: -(g * y) / b),
    nanoseconds=0.2,
)
DIVIDE_NO_NAN = Elementwise(
    "divide_no_nan",
    where_used(lambda g, y, a, b: divide_no_nan(g, b)),
    where_used(lambda g, y, a, b: divide_no_nan(-(g * y), b)),
    nanoseconds=0.2,
)
FLOOR_DIVIDE = Numeric("floor_divide", nanoseconds=5)
MOD = Numeric("mod", lambda g, *_: g, lambda g, y, a, b: weigh(a // b, -g), nanoseconds=5)
POWER = Elementwise(
    "power", where_used(_power_by_base), where_used(_power_by_exponent), nanoseconds=8
)
# At a tie the first input gets the whole gradient.
MAXIMUM = Elementwise(
    "maximum", lambda g, y, a, b: where(a >= b, g, 0), lambda g, y, a, b: where(a >= b, 0, g)
)
MINIMUM = Elementwise(
    "minimum", lambda g, y, a, b: where(a <= b, g, 0), lambda g, y, a, b: where(a <= b, 0, g)
)
NEGATIVE = Numeric("negative", lambda g, *_: -g)
ABSOLUTE = Elementwise("absolute", lambda g, y, x: weigh(sign(x), g))
SIGN = Elementwise("sign")
SQUARE = Elementwise("square", lambda g, y, x: weigh(x + x, g))


def add(x1: Any, x2: Any) -> Tensor:
    """x1 + x2. For booleans, whether either is true."""
    if not (type(x1) is Tensor and x1._spec.is_float):
        x1, x2 = promote(x1, x2)
    return binary(MAXIMUM if x1._spec.dtype == "bool" else ADD, x1, x2)


def subtract(x1: Any, x2: Any) -> Tensor:
    """x1 - x2"""
    return binary(SUBTRACT, x1, x2)


def multiply(x1: Any, x2: Any) -> Tensor:
    """x1 * x2"""
    return binary(MULTIPLY, x1, x2)


def divide(x1: Any, x2: Any) -> Tensor:
    """x1 / x2, as floats."""
    return binary(DIVIDE, x1, x2, floating=True)


def divide_no_nan(x1: Any, x2: Any) -> Tensor:
    """x1 / x2, and 0 where x2 is 0."""
    return binary(DIVIDE_NO_NAN, x1, x2, floating=True)


def floor_divide(x1: Any, x2: Any) -> Tensor:
    """x1 // x2. An integer divided by zero gives zero."""
    return binary(FLOOR_DIVIDE, x1, x2)


def mod(x1: Any, x2: Any) -> Tensor:
    """x1 % x2, with the sign of x2."""
    return binary(MOD, x1, x2)


def power(x1: Any, x2: Any) -> Tensor:
    """x1 ** x2"""
    base, exponent = promote(x1, x2)
    if isinstance(x2, int | float) and x2 in (2, 3, 4):  # vectorised, unlike the general power
        squared = square(base)
        return squared if x2 == 2 else squared * (base if x2 == 3 else squared)
    if base._spec.dtype == COMPLEX:
        safe = where(base == 0, 1, base)
        return where(base == 0, exponent == 0, op_table.exp(exponent * op_table.log(safe)))
    return binary(POWER, base, exponent)


def maximum(x1: Any, x2: Any) -> Tensor:
    """The larger of each pair, or NaN if either is."""
    return binary(MAXIMUM, x1, x2)


def minimum(x1: Any, x2: Any) -> Tensor:
    """The smaller of each pair, or NaN if either is."""
    return binary(MINIMUM, x1, x2)


def clip(x: Any, x_min: Any, x_max: Any) -> Tensor:
    """`x` held between two bounds.

    Args:
        x: A tensor.
        x_min: The least result: a number, a tensor that broadcasts, or None.
        x_max: The greatest, in the same way.
    """
    x = promote(x)[0] if x_min is None else maximum(x, x_min)
    return x if x_max is None else minimum(x, x_max)


def negative(x: Any) -> Tensor:
    """-x"""
    return unary(NEGATIVE, x)


def absolute(x: Any) -> Tensor:
    """|x|, which for complex numbers is float32."""
    x = x if type(x) is Tensor else as_tensor(x)
    return unary(MAGNITUDE if x._spec.dtype == COMPLEX else ABSOLUTE, x)


def sign(x: Any) -> Tensor:
    """-1, 0 or 1, as `x` is negative, zero or positive. For complex numbers, x / |x|."""
    x = x if type(x) is Tensor else as_tensor(x)
    return divide_no_nan(x, absolute(x)) if x._spec.dtype == COMPLEX else unary(SIGN, x)


def square(x: Any) -> Tensor:
    """x * x"""
    return unary(SQUARE, x)


abs = absolute
true_divide = divide
