"""The LayerNormalization layer."""

from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axes
from layerkit.layers.normalization.base import (
    BaseNormalization,
    add_gamma_and_beta,
    configure_normalization,
    fix_axes,
    mask_along,
    masked_mean,
)
from layerkit.ops.nn.normalization import layer_normalization


class LayerNormalization(BaseNormalization):
    """gamma * (inputs - mean) / sqrt(variance + epsilon) + beta, with moments over `axis`.

    Args:
        axis: The axis, or the axes, of each mean and variance. Gamma and beta have their sizes.
            Masked steps do not count.
        epsilon: What is added to the variance, to keep the division finite.
        center: Whether there is a learnt offset, beta.
        scale: Whether there is a learnt factor, gamma.
        beta_initializer: The initial values of beta.
        gamma_initializer: The initial values of gamma.
        beta_regularizer: A penalty on beta.
        gamma_regularizer: A penalty on gamma.
        beta_constraint: Applied to beta after each update.
        gamma_constraint: Applied to gamma after each update.
        rms_scaling: For older models: gives `gamma * inputs / sqrt(variance + epsilon)`, whatever
            `center` and `scale` are.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        Any, with fixed sizes along `axis`.

    Output shape:
        The same.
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
        if x._notes and (mask := mask_along(x, self.axis)) is not None:
            return _without_masked_steps(self, x, mask)
        return layer_normalization(
            x, self.gamma, self.beta, self.axis, self.epsilon, rms_scaling=self.rms_scaling
        )


def _without_masked_steps(layer: LayerNormalization, x: Tensor, mask: Tensor) -> Tensor:
    axes = as_axes(layer.axis, x.ndim)
    x = ops.where(mask, x, 0)
    centred = x - masked_mean(x, mask, axes)
    scale = ops.rsqrt(masked_mean(ops.square(centred), mask, axes) + layer.epsilon)
    y = (x if layer.rms_scaling else centred) * scale
    shape = [size if axis in axes else 1 for axis, size in enumerate(ops.shape(x))]
    y = y if layer.gamma is None else y * ops.reshape(layer.gamma, shape)
    return y if layer.beta is None else y + ops.reshape(layer.beta, shape)
