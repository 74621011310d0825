"""The Identity layer."""

from typing import Any

from layerkit.layers.base.layer import Layer


class Identity(Layer):
    """Gives its input back."""

    supports_masking = True

    def call(self, inputs: Any) -> Any:
        return inputs
