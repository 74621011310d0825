"""Keras 2's ThresholdedReLU layer."""

from typing import Any

from layerkit import activations
from layerkit.layers.base.arguments import number_in
from layerkit.layers.base.layer import Layer


class ThresholdedReLU(Layer):
    """`x` above `theta`, and otherwise 0. It is Keras 2's name for `ReLU(threshold=theta)`.

    Args:
        theta: The threshold, at least 0.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.
    """

    supports_masking = _lk_is_stateless = True

    def __init__(self, theta: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.theta = number_in(theta, "theta")

    def call(self, inputs: Any) -> Any:
        return activations.relu(inputs, threshold=self.theta)
