"""The Activation layer."""

from typing import Any

from layerkit import activations
from layerkit.layers.base.advice import advise_on_softmax
from layerkit.layers.base.calling import is_shape
from layerkit.layers.base.layer import Layer


class Activation(Layer):
    """Applies an activation function.

    Args:
        activation: A function, or the name of one in `activations`, such as "relu".
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        Any.

    Output shape:
        The same.
    """

    supports_masking = _lk_is_stateless = True

    def __init__(self, activation: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.activation = activations.get(activation)

    def build(self, input_shape: Any) -> None:
        if is_shape(input_shape) and len(input_shape) > 1:
            advise_on_softmax(self, self.activation, input_shape[-1])

    def call(self, inputs: Any) -> Any:
        return self.activation(inputs)
