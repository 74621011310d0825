"""The Activation layer."""

from typing import Any

from layerkit import activations
from layerkit.layers.base.layer import Layer


class Activation(Layer):
    """activation(inputs), for a function or its name."""

    supports_masking = True

    def __init__(self, activation: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.activation = activations.get(activation)

    def call(self, inputs: Any) -> Any:
        return self.activation(inputs)
