"""Activations, dropout and biases."""

from collections.abc import Callable
from typing import Any, Protocol

from layerkit import ops, random
from layerkit.core.conversion import promote
from layerkit.core.dim import agree
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.tf_ops.conversion import operand
from layerkit.tf_ops.nn.layouts import has_channels_first
from layerkit.tf_ops.publishing import published
from layerkit.tf_ops.random import next_key


class Activation(Protocol):
    def __call__(self, features: Any, name: str | None = None) -> Any: ...


def _activation(path: str, function: Callable[[Any], Any], doc: str | None = None) -> Activation:
    def call(features: Any, name: str | None = None) -> Any:
        return function(operand(features))

    call.__doc__, call.__qualname__ = doc or function.__doc__, path
    return published(path)(call)


def _relu6(x: Any) -> Any:
    return ops.clip(x, 0, 6) if x.dtype.is_integer else ops.relu6(x)


relu = _activation("nn.relu", ops.relu)
relu6 = _activation("nn.relu6", _relu6, "x held between 0 and 6.")
elu = _activation("nn.elu", ops.elu, "x where it is positive, and exp(x) - 1 elsewhere.")
selu = _activation("nn.selu", ops.selu)
softplus = _activation("nn.softplus", ops.softplus)
softsign = _activation("nn.softsign", ops.softsign)


@published("nn.leaky_relu")
def leaky_relu(features: Any, alpha: Any = 0.2, name: str | None = None) -> Any:
    """x where it is positive, and alpha * x elsewhere."""
    return ops.leaky_relu(operand(features), alpha)


@published("nn.gelu")
def gelu(features: Any, approximate: bool = False, name: str | None = None) -> Any:
    """x times the normal distribution's share below x, or with `approximate` its tanh form."""
    return ops.gelu(operand(features), approximate)


@published("nn.silu")
def silu(features: Any, beta: Any = 1.0) -> Any:
    """x * sigmoid(beta * x)"""
    x = operand(features)
    return ops.silu(x) if isinstance(beta, int | float) and beta == 1 else x * ops.sigmoid(beta * x)


@published("nn.crelu")
def crelu(features: Any, axis: int = -1, name: str | None = None) -> Tensor:
    """relu(x) and relu(-x), joined along `axis`."""
    x = operand(features)
    return ops.relu(ops.concatenate([x, -x], axis))


@published("nn.softmax")
def softmax(logits: Any, axis: Any = None, name: str | None = None) -> Any:
    """exp(logits) over its sum along `axis`, by default the last."""
    return ops.softmax(operand(logits), -1 if axis is None else axis)


@published("nn.log_softmax")
def log_softmax(logits: Any, axis: Any = None, name: str | None = None) -> Any:
    """The logarithm of `softmax`, without overflow."""
    return ops.log_softmax(operand(logits), -1 if axis is None else axis)


@published("nn.dropout")
def dropout(
    x: Any, rate: Any, noise_shape: Any = None, seed: Any = None, name: str | None = None
) -> Any:
    """Zeroes each value with probability `rate`, and divides the others by 1 - rate.

    The mask has `noise_shape`, and is broadcast. `seed` is as in `tf.random`.
    """
    if isinstance(rate, int | float) and not 0 <= rate < 1:
        raise ArgumentError(f"dropout: the rate must be at least 0 and below 1, got {rate}")
    return random.dropout(operand(x), rate, noise_shape, next_key(seed))


@published("nn.bias_add")
def bias_add(
    value: Any, bias: Any, data_format: str | None = None, name: str | None = None
) -> Tensor:
    """Adds a vector along the last axis, or for a `data_format` such as "NCHW" along the second."""
    x, bias = promote(value, bias)
    axis = 1 if has_channels_first(data_format) and x.ndim > 2 else x.ndim - 1
    if bias.ndim != 1 or not x.ndim or not agree(bias.size, x._spec.shape[axis]):
        raise ShapeError(f"bias_add: a bias of shape {bias.shape} does not fit {x.shape}")
    return x + ops.reshape(bias, (bias.size,) + (1,) * (x.ndim - axis - 1))
