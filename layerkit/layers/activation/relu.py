"""The ReLU layer."""

from typing import Any

from layerkit import activations
from layerkit.layers.base.arguments import number_in
from layerkit.layers.base.layer import Layer


class ReLU(Layer):
    """`min(x, max_value)` above `threshold`, and `negative_slope * (x - threshold)` below it.

    Args:
        max_value: The greatest output, or None for no limit.
        negative_slope: The slope below the threshold, at least 0.
        threshold: The value, at least 0, that `x` must exceed to pass unchanged.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        Any.

    Output shape:
        The same.
    """

    supports_masking = _lk_is_stateless = True

    def __init__(
        self,
        max_value: float | None = None,
        negative_slope: float = 0.0,
        threshold: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.max_value = None if max_value is None else number_in(max_value, "max_value")
        self.negative_slope = number_in(negative_slope, "negative_slope")
        self.threshold = number_in(threshold, "threshold")

    def call(self, inputs: Any) -> Any:
        return activations.relu(inputs, self.negative_slope, self.max_value, self.threshold)
