"""Normalizations that treat each sample alone."""

import math
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axis, as_int
from layerkit.layers.arguments import number_in, whole_number
from layerkit.layers.layer import Layer
from layerkit.layers.normalization.base import _Normalization, axis_argument, fix_axes
from layerkit.ops.nn.normalization import layer_normalization, rms_normalization

__all__ = ["GroupNormalization", "LayerNormalization", "RMSNormalization", "UnitNormalization"]


class LayerNormalization(_Normalization):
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
        self._configure(locals())
        self.rms_scaling = bool(rms_scaling)

    def build(self, input_shape: Any) -> None:
        shape = fix_axes(self, self.axis, input_shape)
        self._add_gamma_and_beta(
            shape, self.scale or self.rms_scaling, self.center and not self.rms_scaling
        )

    def call(self, inputs: Any) -> Tensor:
        x = as_tensor(inputs, self._dtype)
        return layer_normalization(
            x, self.gamma, self.beta, self.axis, self.epsilon, rms_scaling=self.rms_scaling
        )


class GroupNormalization(_Normalization):
    """Layer normalization of each group of channels, over all of a sample's positions.

    Args:
        groups: How many groups there are, or -1 for one a channel (instance normalization).
        axis: The axis of channels. Each channel has its own gamma and beta.
        center, scale: Whether there is a beta, and a gamma.
    """

    def __init__(
        self,
        groups: int = 32,
        axis: int = -1,
        epsilon: float = 0.001,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        beta_regularizer: Any = None,
        gamma_regularizer: Any = None,
        beta_constraint: Any = None,
        gamma_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        self._configure(locals())
        self.axis = as_int(axis, "`axis`")
        self.groups = -1 if groups == -1 else whole_number(groups, "groups")

    def build(self, input_shape: Any) -> None:
        (channels,) = fix_axes(self, self.axis, input_shape)
        if channels % self.groups or not channels or not as_axis(self.axis, len(input_shape)):
            raise ShapeError(
                f"{self.groups} groups must divide the channels, on an axis after the batch's; "
                f"got axis {self.axis} of shape {input_shape}"
            )
        self._add_gamma_and_beta((channels,), self.scale, self.center)

    def call(self, inputs: Any) -> Tensor:
        x = ops.moveaxis(as_tensor(inputs, self._dtype), self.axis, -1)
        batch, *image, channels = shape = ops.shape(x)
        groups = channels if self.groups == -1 else self.groups

        def group_mean(values: Tensor) -> Tensor:
            """For each channel, so that every large op runs along whole rows."""
            grouped = ops.reshape(ops.mean(values, 1), (batch, groups, channels // groups))
            means = ops.broadcast_to(ops.mean(grouped, 2, keepdims=True), ops.shape(grouped))
            return ops.reshape(means, (batch, 1, channels))

        x = ops.reshape(x, (batch, math.prod(image), channels))
        centred = x - group_mean(x)
        scale = ops.rsqrt(group_mean(ops.square(centred)) + self.epsilon)
        y = centred * (scale if self.gamma is None else scale * self.gamma)
        y = y if self.beta is None else y + self.beta
        return ops.moveaxis(ops.reshape(y, shape), -1, self.axis)


class RMSNormalization(Layer):
    """scale * inputs / sqrt(mean(inputs^2) + epsilon), with the mean over one axis or several."""

    def __init__(self, axis: Any = -1, epsilon: float = 1e-6, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axis, self.epsilon = axis_argument(axis), number_in(epsilon, "epsilon")

    def build(self, input_shape: Any) -> None:
        self.scale = self.add_weight(fix_axes(self, self.axis, input_shape), "ones", name="scale")

    def call(self, x: Any) -> Tensor:
        return rms_normalization(as_tensor(x, self._dtype), self.scale, self.axis, self.epsilon)


class UnitNormalization(Layer):
    """Scales the inputs to a Euclidean length of 1 over one axis or several."""

    supports_masking = True

    def __init__(self, axis: Any = -1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axis = axis_argument(axis)

    def call(self, inputs: Any) -> Tensor:
        return ops.normalize(inputs, self.axis, epsilon=1e-12)
