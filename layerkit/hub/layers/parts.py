"""Makes the plain layers that the backbones are built of, each already built."""

from collections.abc import Callable
from typing import Any, TypeVar

from layerkit import activations
from layerkit.core.tensor import Tensor
from layerkit.initializers.random_initializers import TruncatedNormal
from layerkit.layers.base.layer import Layer
from layerkit.layers.core.dense import Dense
from layerkit.layers.core.embedding import Embedding
from layerkit.layers.normalization.layer_normalization import LayerNormalization
from layerkit.layers.normalization.rms_normalization import RMSNormalization

L = TypeVar("L", bound=Layer)

# By their published names.
ACTIVATIONS = {
    **{name: name for name in ("gelu", "relu", "silu", "tanh", "sigmoid", "mish", "linear")},
    **dict.fromkeys(("gelu_new", "gelu_fast", "gelu_pytorch_tanh"), "gelu_approximate"),
    "gelu_python": "gelu",
    "swish": "silu",
}


def gelu_approximate(x: Tensor) -> Tensor:
    return activations.gelu(x, approximate=True)


def activation_named(name: str | None) -> Callable[[Tensor], Tensor]:
    return gelu_approximate if name == "gelu_approximate" else activations.get(name)


def initializer() -> TruncatedNormal:
    return TruncatedNormal(stddev=0.02)


def built(layer: L, *shape: int | None) -> L:
    layer.build((None, *shape))
    return layer


def dense(
    owner: Layer,
    name: str,
    inputs: int,
    units: int,
    activation: str | None = None,
    use_bias: bool = True,
) -> Dense:
    options: dict[str, Any] = {"name": name, "dtype": owner.dtype}
    layer = Dense(units, activation_named(activation), use_bias, initializer(), **options)
    return built(layer, inputs)


def embedding(owner: Layer, name: str, rows: int, size: int) -> Embedding:
    return built(Embedding(rows, size, initializer(), name=name, dtype=owner.dtype))


def normalization(owner: Layer, name: str, size: int, epsilon: float, rms: bool = False) -> Layer:
    kind = RMSNormalization if rms else LayerNormalization
    return built(kind(epsilon=epsilon, name=name, dtype=owner.dtype), size)
