"""The LayerNormalization layer."""

from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.tensor import Tensor
from layerkit.layers.normalization.base import (
    BaseNormalization,
    add_gamma_and_beta,
    configure_normalization,
    fix_axes,
)
from layerkit.ops.nn.normalization import layer_normalization


class LayerNormalization(BaseNormalization):
    """gamma * (inputs - mean) / sqrt(variance + epsilon) + beta, with moments over `axis`.

    Args:
        axis: One axis or several. The weights have their shape.
        center, scale: Whether there is a beta, and a gamma.
        rms_scaling: By keyword, for older models: gamma * inputs / sqrt(variance + epsilon).
    """

    def __init__(
        self,
        axis: Any = -1,
        epsilon: float = 0.001,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        beta_regularizer: Any = None,
        gamma_regularizer: Any = None,
        beta_constraint: Any = None,
        gamma_constraint: Any = None,
        *,
        rms_scaling: bool = False,
        **kwargs: Any,
    ) -> None:
        configure_normalization(self, locals())
        self.rms_scaling = bool(rms_scaling)

    def build(self, input_shape: Any) -> None:
        shape = fix_axes(self, self.axis, input_shape)
        add_gamma_and_beta(
            self, shape, self.scale or self.rms_scaling, self.center and not self.rms_scaling
        )

    def call(self, inputs: Any) -> Tensor:
        x = as_tensor(inputs, self._lk_layer.dtype)
        return layer_normalization(
            x, self.gamma, self.beta, self.axis, self.epsilon, rms_scaling=self.rms_scaling
        )
