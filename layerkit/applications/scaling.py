"""The two layers that only applications use. Keras's files know them by these names."""

from typing import Any

from layerkit import initializers
from layerkit.layers.base.layer import Layer


class LayerScale(Layer):
    """Multiplies each channel by a weight of its own.

    Args:
        init_values: The weights' first value.
        projection_dim: The number of channels.
    """

    _lk_family = "src.applications.convnext"

    def __init__(self, init_values: float, projection_dim: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.init_values, self.projection_dim = init_values, projection_dim

    def build(self, input_shape: Any) -> None:
        first_value = initializers.Constant(self.init_values)
        self.gamma = self.add_weight((self.projection_dim,), first_value)

    def call(self, x: Any) -> Any:
        return x * self.gamma


class CustomScaleLayer(Layer):
    """shortcut + residual * scale, for the inputs [shortcut, residual].

    Args:
        scale: A fixed factor.
    """

    _lk_family = "src.applications.inception_resnet_v2"

    def __init__(self, scale: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.scale = scale

    def call(self, inputs: Any) -> Any:
        shortcut, residual = inputs
        return shortcut + residual * self.scale


LAYERS = (LayerScale, CustomScaleLayer)
