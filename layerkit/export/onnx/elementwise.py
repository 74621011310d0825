"""Translations of the ops that work value by value."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.export.onnx.graph import RULES, Graph, composed, rule
from layerkit.export.onnx.layout import in_any_layout
from layerkit.export.onnx.patterns import one_constant
from layerkit.ops.numpy.elementwise import broadcast_shapes

_ON_FLOATS = {
    "arcsinh": "Asinh",
    "cos": "Cos",
    "divide": "Div",
    "erf": "Erf",
    "exp": "Exp",
    "floor": "Floor",
    "log": "Log",
    "round": "Round",
    "sigmoid": "Sigmoid",
    "sin": "Sin",
    "softplus": "Softplus",
    "sqrt": "Sqrt",
    "tanh": "Tanh",
}
_ON_NUMBERS = {
    "absolute": "Abs",
    "add": "Add",
    "maximum": "Max",
    "minimum": "Min",
    "multiply": "Mul",
    "negative": "Neg",
    "power": "Pow",
    "relu": "Relu",
    "sign": "Sign",
    "subtract": "Sub",
}
_COMPARISONS = {"equal": "Equal", "less": "Less", "less_equal": "LessOrEqual"}
_COMPOSED: dict[str, Callable[..., Any]] = {
    "square": lambda x: x * x,
    "rsqrt": lambda x: 1 / ops.sqrt(x),
    "expm1": lambda x: ops.where(abs(x) < 1e-2, x * (1 + x / 2 * (1 + x / 3)), ops.exp(x) - 1),
    "log1p": lambda x: ops.where(abs(x) < 1e-2, x * (1 - x * (1 / 2 - x / 3)), ops.log(1 + x)),
    "log2": lambda x: ops.log(x) / math.log(2),
    "log10": lambda x: ops.log(x) / math.log(10),
    "cbrt": lambda x: ops.sign(x) * abs(x) ** (1 / 3),
    "erfc": lambda x: 1 - ops.erf(x),
    "hypot": lambda x, y: ops.sqrt(x * x + y * y),
    "copysign": lambda x, y: ops.where((y < 0) | (1 / y < 0), -abs(x), abs(x)),
    "divide_no_nan": lambda x, y: ops.where(y == 0, 0, x / y),
    "masked_scale": lambda x, mask: ops.where(mask == 0, 0, x * mask),
    "weigh": lambda x, weight: ops.where(weight == 0, 0, x * weight),
    "relu6": lambda x: ops.clip(x, 0, 6),
    # These are spelt as runtimes expect them, to make one op of each.
    "hard_silu": lambda x: x * ops.hard_sigmoid(x),
    "silu": lambda x: x * ops.sigmoid(x),
    "gelu": lambda x: x * (ops.erf(x / math.sqrt(2)) + 1) * 0.5,
    "tanh_gelu": lambda x: (
        0.5 * x * (1 + ops.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * ops.power(x, 3.0))))
    ),
}
_NARROW = ("bool", "uint8", "int8", "int16")


def widened(graph: Graph, x: Tensor) -> Any:
    """Runtimes do little on bytes and booleans, so those are worked on as int32."""
    return graph.cast(x, "int32") if x.dtype in _NARROW else x


def narrowed(graph: Graph, name: str, like: Tensor) -> str:
    return graph.cast(name, like.dtype) if like.dtype in _NARROW else name


def _arithmetic(kind: str, graph: Graph, *inputs: Tensor) -> str:
    return narrowed(graph, _widely(kind, graph, *inputs), inputs[0])


def _widely(kind: str, graph: Graph, *inputs: Tensor) -> str:
    return graph.add(kind, *[widened(graph, x) for x in inputs])


def _logic(kind: str, graph: Graph, x: Tensor, y: Tensor) -> str:
    return graph.add(kind if x.dtype == "bool" else f"Bitwise{kind}", x, y)


for _name, _kind in {**_ON_FLOATS, **_ON_NUMBERS}.items():
    RULES[_name] = functools.partial(_arithmetic, _kind)
for _name, _kind in _COMPARISONS.items():
    RULES[_name] = functools.partial(_widely, _kind)
for _kind in ("And", "Or", "Xor"):
    RULES[f"bitwise_{_kind.lower()}"] = functools.partial(_logic, _kind)
for _name, _function in _COMPOSED.items():
    composed(_name, _function)


def activated(graph: Graph, name: str, activation: str | None) -> str:
    """For the activations that products and convolutions fuse."""
    return graph.add(activation.capitalize(), name) if activation else name


@rule("cast")
def _cast(graph: Graph, x: Tensor, dtype: str) -> str:
    return graph.cast(x, dtype)


@rule("not_equal")
def _not_equal(graph: Graph, x: Tensor, y: Tensor) -> str:
    return graph.add("Not", _widely("Equal", graph, x, y))


@rule("where")
def _where(graph: Graph, condition: Tensor, yes: Tensor, no: Tensor) -> str:
    chosen = graph.add("Where", condition, widened(graph, yes), widened(graph, no))
    return narrowed(graph, chosen, yes)


def _truncated_remainder(graph: Graph, x: Tensor, y: Tensor) -> tuple[str, str]:
    """It is exact, and has the sign of `x`. Also gives where that is not the divisor's."""
    rest, zero = graph.add("Mod", x, y, fmod=1), np.zeros((), x.dtype)
    signs_differ = graph.add("Xor", graph.add("Less", rest, zero), graph.add("Less", y, zero))
    return rest, graph.add("And", graph.add("Not", graph.add("Equal", rest, zero)), signs_differ)


def _on_integers(graph: Graph, divide: Callable[[Any, Any], str], x: Tensor, y: Tensor) -> str:
    """A divisor of 0 gives 0, where a runtime would fail."""
    if type(y) is Tensor and np.asarray(y).all():
        return narrowed(graph, divide(widened(graph, x), widened(graph, y)), x)
    dtype = "int64" if x.dtype == "int64" else "int32"
    parts = graph.translate(
        lambda: [ops.where(y == 0, n, ops.cast(z, dtype)) for n, z in enumerate((x, y))]
    )
    return narrowed(graph, divide(*parts), x)


@rule("floor_divide")
def _floor_divide(graph: Graph, x: Tensor, y: Tensor) -> str:
    if not x._spec.is_float:
        return _on_integers(graph, graph.floor_divide, x, y)
    rest, is_short = _truncated_remainder(graph, x, y)
    whole = graph.add("Round", graph.add("Div", graph.add("Sub", x, rest), y))
    floored = graph.add("Sub", whole, graph.cast(is_short, x.dtype))
    is_by_zero = graph.add("Equal", y, np.zeros((), x.dtype))
    return graph.add("Where", is_by_zero, graph.add("Div", x, y), floored)


@rule("mod")
def _mod(graph: Graph, x: Tensor, y: Tensor) -> Any:
    if not x._spec.is_float:
        return _on_integers(graph, functools.partial(graph.add, "Mod"), x, y)
    rest, is_short = _truncated_remainder(graph, x, y)
    return graph.add("Where", is_short, graph.add("Add", rest, y), rest)


@rule("arctan2")
def _arctan2(graph: Graph, y: Tensor, x: Tensor) -> str:
    ratio, turn = graph.translate(
        lambda: [
            ops.where((x == 0) & (y == 0), 0, y / x),
            ops.cast(x < 0, x.dtype) * ops.copysign(ops.full((), math.pi, x.dtype), y),
        ]
    )
    return graph.add("Add", graph.add("Atan", ratio), turn)


@rule("clip")
def _clip(graph: Graph, x: Tensor, bounds: tuple[float, float]) -> str:
    if bounds == (0, math.inf):
        return graph.add("Relu", x)
    return graph.add("Clip", x, *map(np.float32, bounds))


@rule("hard_sigmoid")
def _hard_sigmoid(graph: Graph, x: Tensor) -> str:
    return graph.add("HardSigmoid", x, alpha=1 / 6, beta=0.5)


@rule("leaky_relu")
def _leaky_relu(graph: Graph, x: Tensor, slope: Tensor) -> Any:
    if (alpha := one_constant(slope)) is not None and x.dtype == "float32":
        return graph.add("LeakyRelu", x, alpha=alpha)
    if x.dtype == "float32" and broadcast_shapes(x._spec.shape, slope._spec.shape) == x._spec.shape:
        return graph.add("PRelu", x, slope)
    return graph.translate(lambda: ops.where(x > 0, x, x * slope))


@rule("elu")
def _elu(graph: Graph, x: Tensor, scale: Tensor) -> Any:
    if (alpha := one_constant(scale)) is not None and x.dtype == "float32":
        return graph.add("Elu", x, alpha=alpha)
    return graph.translate(lambda: ops.where(x > 0, x, scale * ops.expm1(ops.minimum(x, 0))))


in_any_layout(*_ON_FLOATS, *_ON_NUMBERS, *_COMPARISONS, *_COMPOSED)
in_any_layout("bitwise_and", "bitwise_or", "bitwise_xor", "cast", "not_equal", "where")
in_any_layout("floor_divide", "mod", "arctan2", "clip", "hard_sigmoid", "leaky_relu", "elu")
