"""The Identity layer."""

from typing import Any

from layerkit.layers.base.layer import Layer


class Identity(Layer):
    """Gives its input back, with its mask.

    Args:
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.
    """

    supports_masking = _lk_is_stateless = True

    def call(self, inputs: Any) -> Any:
        return inputs
