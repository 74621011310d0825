"""The RMSNormalization layer."""

from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.tensor import Tensor
from layerkit.layers.base.arguments import number_in
from layerkit.layers.base.layer import Layer
from layerkit.layers.normalization.base import (
    axis_argument,
    fix_axes,
)
from layerkit.ops.nn.normalization import rms_normalization


class RMSNormalization(Layer):
    """`scale * inputs / sqrt(mean(inputs^2) + epsilon)`, with a learnt `scale` that starts at 1.

    Args:
        axis: The axis, or the axes, of the mean. The scale has their sizes.
        epsilon: What is added to the mean, to keep the division finite.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        Any, with fixed sizes along `axis`.

    Output shape:
        The same.
    """

    def __init__(self, axis: Any = -1, epsilon: float = 1e-6, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axis, self.epsilon = axis_argument(axis), number_in(epsilon, "epsilon")

    def build(self, input_shape: Any) -> None:
        self.scale = self.add_weight(fix_axes(self, self.axis, input_shape), "ones", name="scale")

    def call(self, x: Any) -> Tensor:
        return rms_normalization(
            as_tensor(x, self._lk_layer.dtype), self.scale, self.axis, self.epsilon
        )
