"""Functions that work value by value, with NumPy's broadcasting."""

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any, Protocol

from layerkit import ops
from layerkit.core.conversion import as_tensor, promote
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError
from layerkit.core.functions import rules_for
from layerkit.core.tensor import Tensor
from layerkit.ops.numpy.complex_records import from_parts
from layerkit.ops.numpy.slopes import weigh
from layerkit.tf_ops.conversion import dtype_name, loose, operand
from layerkit.tf_ops.publishing import published


class Unary(Protocol):
    def __call__(self, x: Any, name: str | None = None) -> Any: ...


class Binary(Protocol):
    def __call__(self, x: Any, y: Any, name: str | None = None) -> Any: ...


def unary(path: str, function: Callable[[Any], Any], doc: str | None = None) -> Unary:
    """Publishes a function of `layerkit.ops` under TensorFlow's signature."""

    def call(x: Any, name: str | None = None) -> Any:
        return function(operand(x))

    call.__doc__, call.__qualname__ = doc or function.__doc__, path
    return published(path)(call)


def binary(path: str, function: Callable[[Any, Any], Any], doc: str) -> Binary:
    def call(x: Any, y: Any, name: str | None = None) -> Any:
        return function(loose(x), loose(y))

    call.__doc__, call.__qualname__ = doc, path
    return published(path)(call)


def _true_divide(x: Any, y: Any) -> Any:
    if rules_for(x) is None and rules_for(y) is None:
        x, y = promote(x, y)
        if x._spec.dtype in ("int32", "int64"):
            x = as_tensor(x, "float64")
    return ops.divide(x, y)


def truncated_quotient(x: Any, y: Any) -> Tensor:
    x, y = promote(x, y)
    return ops.trunc(x / y) if x._spec.is_float else (x - ops.fmod(x, y)) // y


def _where_nonzero(function: Callable[[Tensor, Tensor], Tensor]) -> Callable[[Any, Any], Tensor]:
    def guarded(x: Any, y: Any) -> Tensor:
        x, y = promote(x, y, floating=True)
        return ops.where(x == 0, 0, function(x, ops.where(x == 0, 1, y)))

    return guarded


def _squared_difference(x: Any, y: Any) -> Any:
    gap = ops.subtract(x, y)
    return gap * ops.conj(gap) if gap.dtype == "complex64" else ops.square(gap)


abs = unary("math.abs", ops.absolute)
acos = unary("math.acos", ops.arccos)
acosh = unary("math.acosh", ops.arccosh)
asin = unary("math.asin", ops.arcsin)
asinh = unary("math.asinh", ops.arcsinh)
atan = unary("math.atan", ops.arctan)
atanh = unary("math.atanh", ops.arctanh)
ceil = unary("math.ceil", ops.ceil)
conj = unary("math.conj", ops.conjugate)
cos = unary("math.cos", ops.cos)
cosh = unary("math.cosh", ops.cosh)
exp = unary("math.exp", ops.exp)
expm1 = unary("math.expm1", ops.expm1)
floor = unary("math.floor", ops.floor)
invert = unary("bitwise.invert", ops.bitwise_invert)
is_finite = unary("math.is_finite", ops.isfinite)
is_inf = unary("math.is_inf", ops.isinf)
is_nan = unary("math.is_nan", ops.isnan)
log = unary("math.log", ops.log)
log1p = unary("math.log1p", ops.log1p)
log_sigmoid = unary("math.log_sigmoid", ops.log_sigmoid)
logical_not = unary("math.logical_not", ops.logical_not)
negative = unary("math.negative", ops.negative)
reciprocal = unary("math.reciprocal", ops.reciprocal)
reciprocal_no_nan = unary(
    "math.reciprocal_no_nan", lambda x: ops.divide_no_nan(1, x), "1 / x, and 0 where x is 0."
)
rint = unary("math.rint", ops.round, "The nearest whole number, with halves going to the even one.")
round = unary("math.round", ops.round, "The same as `rint`.")
rsqrt = unary("math.rsqrt", ops.rsqrt)
sigmoid = unary("math.sigmoid", ops.sigmoid)
sign = unary("math.sign", ops.sign)
sin = unary("math.sin", ops.sin)
sinh = unary("math.sinh", ops.sinh)
sqrt = unary("math.sqrt", ops.sqrt)
square = unary("math.square", ops.square)
tan = unary("math.tan", ops.tan)
tanh = unary("math.tanh", ops.tanh)

add = binary("math.add", ops.add, "x + y")
subtract = binary("math.subtract", ops.subtract, "x - y")
multiply = binary("math.multiply", ops.multiply, "x * y")
multiply_no_nan = binary(
    "math.multiply_no_nan", lambda x, y: weigh(*promote(x, y)), "x * y, and 0 where y is 0."
)
divide = binary("math.divide", _true_divide, "x / y. For int32 and int64 the result is float64.")
truediv = binary("math.truediv", _true_divide, "The same as `divide`.")
realdiv = binary("realdiv", ops.divide, "x / y, for floats.")
divide_no_nan = binary("math.divide_no_nan", ops.divide_no_nan, "x / y, and 0 where y is 0.")
floordiv = binary("math.floordiv", ops.floor_divide, "x // y")
floormod = binary("math.floormod", ops.mod, "x % y, with the sign of y.")
truncatediv = binary("truncatediv", truncated_quotient, "x / y, rounded towards zero.")
truncatemod = binary("truncatemod", ops.fmod, "The remainder of x / y, with the sign of x.")
pow = binary("math.pow", ops.power, "x ** y")
maximum = binary("math.maximum", ops.maximum, "The larger of x and y.")
minimum = binary("math.minimum", ops.minimum, "The smaller of x and y.")
squared_difference = binary("math.squared_difference", _squared_difference, "|x - y| ** 2")
xdivy = binary("math.xdivy", _where_nonzero(ops.divide), "x / y, and 0 where x is 0.")
xlogy = binary(
    "math.xlogy", _where_nonzero(lambda x, y: x * ops.log(y)), "x log(y), and 0 where x is 0."
)
xlog1py = binary(
    "math.xlog1py",
    _where_nonzero(lambda x, y: x * ops.log1p(y)),
    "x log(1 + y), and 0 where x is 0.",
)
equal = binary("math.equal", ops.equal, "x == y")
not_equal = binary("math.not_equal", ops.not_equal, "x != y")
less = binary("math.less", ops.less, "x < y")
less_equal = binary("math.less_equal", ops.less_equal, "x <= y")
greater = binary("math.greater", ops.greater, "x > y")
greater_equal = binary("math.greater_equal", ops.greater_equal, "x >= y")
logical_and = binary("math.logical_and", ops.logical_and, "Whether both x and y are true.")
logical_or = binary("math.logical_or", ops.logical_or, "Whether x or y is true.")
logical_xor = binary("math.logical_xor", ops.logical_xor, "Whether just one of x and y is true.")
bitwise_and = binary("bitwise.bitwise_and", ops.bitwise_and, "x & y")
bitwise_or = binary("bitwise.bitwise_or", ops.bitwise_or, "x | y")
bitwise_xor = binary("bitwise.bitwise_xor", ops.bitwise_xor, "x ^ y")
left_shift = binary("bitwise.left_shift", ops.left_shift, "x << y")
right_shift = binary("bitwise.right_shift", ops.right_shift, "x >> y, which keeps the sign.")


@published("math.atan2")
def atan2(y: Any, x: Any, name: str | None = None) -> Tensor:
    """The angle of the point (x, y), from -pi to pi."""
    return ops.arctan2(y, x)


@published("math.nextafter")
def nextafter(x1: Any, x2: Any, name: str | None = None) -> Tensor:
    """The float next to `x1` in the direction of `x2`."""
    return ops.nextafter(x1, x2)


@published("math.scalar_mul")
def scalar_mul(scalar: Any, x: Any, name: str | None = None) -> Any:
    """`x` times a single number."""
    if (factor := operand(scalar)).ndim:
        raise ShapeError(f"scalar_mul: expected a scalar, got shape {factor.shape}")
    return ops.multiply(scalar, loose(x))


@published("math.add_n")
def add_n(inputs: Any, name: str | None = None) -> Any:
    """The sum of a list of tensors of one shape."""
    parts = [operand(x) for x in inputs] if isinstance(inputs, Iterable) else []
    if not parts:
        raise ArgumentError(f"add_n: expected a list of at least one tensor, got {inputs!r:.60}")
    for part in parts:
        if not part.shape.is_compatible_with(parts[0].shape):
            raise ShapeError(f"add_n: expected one shape, got {parts[0].shape} and {part.shape}")
    return functools.reduce(ops.add, parts)


@published("math.accumulate_n")
def accumulate_n(
    inputs: Any, shape: Any = None, tensor_dtype: Any = None, name: str | None = None
) -> Any:
    """`add_n`, whose result must have `shape` and `tensor_dtype` if they are given."""
    total = add_n(inputs)
    total.set_shape(shape)
    if dtype_name(tensor_dtype, total.dtype) != total.dtype:
        raise DTypeError(f"accumulate_n: expected {tensor_dtype}, got {total.dtype}")
    return total


@published("math.polyval")
def polyval(coeffs: Any, x: Any, name: str | None = None) -> Tensor:
    """The polynomial at `x`, for a list of coefficients from the highest power down."""
    x = as_tensor(x)
    if not len(coeffs):
        return ops.zeros_like(x)
    first, *others = promote(x, *coeffs)[1:]
    return functools.reduce(lambda total, term: total * x + term, others, first)


@published("dtypes.complex")
def complex(real: Any, imag: Any, name: str | None = None) -> Tensor:
    """real + imag * 1j, as complex64."""
    return from_parts(as_tensor(real, "float32"), as_tensor(imag, "float32"))


@published("math.real")
def real(input: Any, name: str | None = None) -> Tensor:
    """The real part."""
    return ops.real(operand(input))


@published("math.imag")
def imag(input: Any, name: str | None = None) -> Tensor:
    """The imaginary part."""
    return ops.imag(operand(input))


@published("math.angle")
def angle(input: Any, name: str | None = None) -> Tensor:
    """The angle from the positive real axis, from -pi to pi."""
    x = operand(input)
    return ops.angle(x) if x.dtype == "complex64" else ops.cast(x < 0, x.dtype) * math.pi
