"""Ops that work element by element."""

import functools
import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax

from layerkit.graph.engines.xla.rule import RULES, lowers


def relu(x: Array) -> Array:
    return jnp.maximum(x, 0)


def relu_gradient(g: Array, y: Array) -> Array:
    return jnp.where(y > 0, g, 0)


def _floor_divide(x: Array, y: Array) -> Array:
    by_zero = x / y if x.dtype.kind == "f" else jnp.zeros_like(x)
    return jnp.where(y == 0, by_zero, jnp.floor_divide(x, y))


def _power(x: Array, y: Array) -> Array:
    if x.dtype.kind == "f":
        return jnp.power(x, y)
    # jax's integer power reads only six bits of the exponent.
    x, y = jnp.broadcast_arrays(x, y)

    def square(bit: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        result, base = state
        return jnp.where((y >> bit.astype(y.dtype)) & 1, result * base, result), base * base

    result = lax.fori_loop(jnp.int32(0), 8 * x.dtype.itemsize, square, (jnp.ones_like(x), x))[0]
    return jnp.where((y < 0) & (jnp.abs(x) != 1), 0, result)


def _normal_cdf(x: Array) -> Array:
    return 0.5 * lax.erfc(x * -math.sqrt(0.5))


def _gelu_gradient(g: Array, x: Array) -> Array:
    return g * (_normal_cdf(x) + x * jnp.exp(-0.5 * x * x) * (1 / math.sqrt(2 * math.pi)))


def _silu_gradient(g: Array, x: Array) -> Array:
    gate = lax.logistic(x)
    return g * gate * (1 + x * (1 - gate))


# The tanh form of GELU is x sigmoid(x (LINEAR + CUBIC x^2)).
_LINEAR = 2 * math.sqrt(2 / math.pi)
_CUBIC = 0.044715 * _LINEAR


def _tanh_gelu_gate(x: Array) -> Array:
    return lax.logistic(x * (_LINEAR + _CUBIC * x * x))


def _tanh_gelu_gradient(g: Array, x: Array) -> Array:
    x = jnp.clip(x, -30, 30)  # further out the slope is 0 or 1, and the cube could overflow
    gate = _tanh_gelu_gate(x)
    return g * (gate + gate * (1 - gate) * x * (_LINEAR + 3 * _CUBIC * x * x))


def _binary_crossentropy(target: Array, logit: Array) -> Array:
    return relu(logit) - target * logit + jnp.log1p(jnp.exp(-jnp.abs(logit)))


def _arithmetic(function: Callable[..., Array], *inputs: Array) -> Array:
    """Booleans compute as 0 and 1, as they do in the C core."""
    if inputs[0].dtype != "bool":
        return function(*inputs)
    return function(*[x.astype("uint8") for x in inputs]).astype("bool")


_FUNCTIONS: dict[str, Callable[..., Array]] = {
    "add": jnp.add,
    "subtract": jnp.subtract,
    "multiply": jnp.multiply,
    "divide": jnp.divide,
    "divide_no_nan": lambda x, y: jnp.where(y == 0, 0, x / y),
    "floor_divide": _floor_divide,
    "mod": jnp.mod,
    "power": _power,
    "maximum": jnp.maximum,
    "minimum": jnp.minimum,
    "negative": jnp.negative,
    "absolute": jnp.abs,
    "sign": jnp.sign,
    "square": jnp.square,
    "equal": jnp.equal,
    "not_equal": jnp.not_equal,
    "less": jnp.less,
    "less_equal": jnp.less_equal,
    "bitwise_and": jnp.bitwise_and,
    "bitwise_or": jnp.bitwise_or,
    "bitwise_xor": jnp.bitwise_xor,
    "left_shift": jnp.left_shift,
    "right_shift": jnp.right_shift,
    "gcd": jnp.gcd,
    "exp": jnp.exp,
    "expm1": jnp.expm1,
    "log": jnp.log,
    "log1p": jnp.log1p,
    "log2": jnp.log2,
    "log10": jnp.log10,
    "sqrt": jnp.sqrt,
    "rsqrt": lax.rsqrt,
    "cbrt": jnp.cbrt,
    "sin": jnp.sin,
    "cos": jnp.cos,
    "arctan2": jnp.arctan2,
    "arcsinh": jnp.arcsinh,
    "hypot": jnp.hypot,
    "erf": lax.erf,
    "erfc": lax.erfc,
    "erfinv": lax.erf_inv,
    "igamma": lambda a, x: lax.igamma(*jnp.broadcast_arrays(a, x)),
    "igammac": lambda a, x: lax.igammac(*jnp.broadcast_arrays(a, x)),
    "betainc": lambda *inputs: lax.betainc(*jnp.broadcast_arrays(*inputs)),
    "zeta": lambda x, q: lax.zeta(*jnp.broadcast_arrays(x, q)),
    "complex": lambda x, y: lax.complex(*jnp.broadcast_arrays(x, y)),
    "real": jnp.real,
    "imag": jnp.imag,
    "conjugate": jnp.conjugate,
    "magnitude": jnp.abs,
    "floor": jnp.floor,
    "round": jnp.rint,
    "copysign": jnp.copysign,
    "nextafter": jnp.nextafter,
    "relu": relu,
    "relu_gradient": relu_gradient,
    "relu6": lambda x: jnp.where(x > 6, 6, relu(x)),
    "relu6_gradient": lambda g, y: jnp.where((y > 0) & (y < 6), g, 0),
    "hard_silu": lambda x: x * (jnp.clip(x + 3, 0, 6) / 6),
    "hard_silu_gradient": lambda g, x: g * jnp.where(x <= -3, 0, jnp.where(x >= 3, 1, x / 3 + 0.5)),
    "leaky_relu": lambda x, slope: jnp.where(x > 0, x, x * slope),
    "elu": lambda x, alpha: jnp.where(x > 0, x, alpha * jnp.expm1(x)),
    "tanh": jnp.tanh,
    "tanh_gradient": lambda g, y: g * (1 - y * y),
    "sigmoid": lax.logistic,
    "sigmoid_gradient": lambda g, y: g * (y * (1 - y)),
    "softplus": jax.nn.softplus,
    "silu": lambda x: x * lax.logistic(x),
    "silu_gradient": _silu_gradient,
    "gelu": lambda x: x * _normal_cdf(x),
    "gelu_gradient": _gelu_gradient,
    "tanh_gelu": lambda x: x * _tanh_gelu_gate(x),
    "tanh_gelu_gradient": _tanh_gelu_gradient,
    "masked_scale": lambda x, mask: jnp.where(mask == 0, mask, x * mask),
    "weigh": lambda x, weight: jnp.where(weight == 0, 0, x * weight),
    "drop_unused": lambda x, upstream: jnp.where((upstream == 0) & (x != x), 0, x),
    "binary_crossentropy": _binary_crossentropy,
}
RULES.update({name: functools.partial(_arithmetic, each) for name, each in _FUNCTIONS.items()})
RULES["where"] = jnp.where


@lowers("cast")
def _cast(x: Array, dtype: str) -> Array:
    if dtype == "bool":
        return x != 0
    return x.astype(dtype)  # like the C core, XLA saturates a float that does not fit an integer


@lowers("view")
def _view(x: Array, dtype: str) -> Array:
    return (x.astype("uint8") if x.dtype == "bool" else x).view(dtype)


def with_bias_and_activation(y: Array, bias: Array | None, activation: str | None) -> Array:
    """The end of a product or a convolution."""
    y = y if bias is None else y + bias
    return _FUNCTIONS[activation](y) if activation else y
