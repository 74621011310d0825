"""The ELU layer."""

from typing import Any

from layerkit import activations
from layerkit.layers.base.layer import Layer


class ELU(Layer):
    """x where it is positive, and alpha * (exp(x) - 1) elsewhere."""

    supports_masking = True

    def __init__(self, alpha: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.alpha = float(alpha)

    def call(self, inputs: Any) -> Any:
        return activations.elu(inputs, self.alpha)
