"""The LeakyReLU layer."""

from typing import Any

from layerkit import ops
from layerkit.layers.base.arguments import number_in
from layerkit.layers.base.layer import Layer


class LeakyReLU(Layer):
    """`x` where it is positive, and `negative_slope * x` elsewhere.

    Args:
        negative_slope: The slope below zero, at least 0. Keras 2's `alpha` is another name for it.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        Any.

    Output shape:
        The same.
    """

    supports_masking = _lk_is_stateless = True

    def __init__(self, negative_slope: float = 0.3, **kwargs: Any) -> None:
        negative_slope = kwargs.pop("alpha", negative_slope)
        super().__init__(**kwargs)
        self.negative_slope = number_in(negative_slope, "negative_slope")

    def call(self, inputs: Any) -> Any:
        return ops.leaky_relu(inputs, self.negative_slope)
