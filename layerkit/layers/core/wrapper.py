"""The base of layers that wrap another."""

from typing import Any

from layerkit.core.errors import ArgumentError
from layerkit.layers.base.layer import Layer


class Wrapper(Layer):
    """A base for layers that change how another, `layer`, is used."""

    def __init__(self, layer: Layer, **kwargs: Any) -> None:
        if not isinstance(layer, Layer):
            raise ArgumentError(f"{type(self).__name__} wraps a layer, got {layer!r:.80}")
        super().__init__(**kwargs)
        self.layer = layer

    def build(self, input_shape: Any = None) -> None:
        if not self.layer.built and input_shape is not None:
            self.layer.build(input_shape)
