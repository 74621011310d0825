"""The ELU layer."""

from typing import Any

from layerkit import activations
from layerkit.layers.base.layer import Layer


class ELU(Layer):
    """`x` where it is positive, and `alpha * (exp(x) - 1)` elsewhere.

    Args:
        alpha: How far below zero the output can go.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        Any.

    Output shape:
        The same.
    """

    supports_masking = _lk_is_stateless = True

    def __init__(self, alpha: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.alpha = float(alpha)

    def call(self, inputs: Any) -> Any:
        return activations.elu(inputs, self.alpha)
