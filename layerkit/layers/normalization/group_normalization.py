"""The GroupNormalization layer."""

import math
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axis, as_int
from layerkit.layers.base.arguments import whole_number
from layerkit.layers.base.masks import mask_over_features
from layerkit.layers.normalization.base import (
    BaseNormalization,
    add_gamma_and_beta,
    configure_normalization,
    fix_axes,
    masked_mean,
)


class GroupNormalization(BaseNormalization):
    """`gamma * (inputs - mean) / sqrt(variance + epsilon) + beta`, for each group of channels.

    The moments are over one sample's positions that are not masked, and the group's channels.

    Args:
        groups: How many groups there are, which must divide the channels. -1 is one for each
            channel: instance normalization.
        axis: The axis of channels. Each channel has its own gamma and beta.
        epsilon: What is added to the variance, to keep the division finite.
        center: Whether there is a learnt offset, beta.
        scale: Whether there is a learnt factor, gamma.
        beta_initializer: The initial values of beta.
        gamma_initializer: The initial values of gamma.
        beta_regularizer: A penalty on beta.
        gamma_regularizer: A penalty on gamma.
        beta_constraint: Applied to beta after each update.
        gamma_constraint: Applied to gamma after each update.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, ...)`, with a fixed size along `axis`.

    Output shape:
        The same.
    """

    _lk_mixes_steps = True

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
        configure_normalization(self, locals())
        self.axis = as_int(axis, "`axis`")
        self.groups = -1 if groups == -1 else whole_number(groups, "groups")

    def build(self, input_shape: Any) -> None:
        (channels,) = fix_axes(self, self.axis, input_shape)
        if channels % self.groups or not channels or not as_axis(self.axis, len(input_shape)):
            raise ShapeError(
                f"{self.groups} groups must divide the channels, on an axis after the batch's; "
                f"got axis {self.axis} of shape {input_shape}"
            )
        add_gamma_and_beta(self, (channels,), self.scale, self.center)

    def call(self, inputs: Any) -> Tensor:
        x = ops.moveaxis(as_tensor(inputs, self._lk_layer.dtype), self.axis, -1)
        batch, *image, channels = shape = ops.shape(x)
        groups = channels if self.groups == -1 else self.groups
        rows = (batch, math.prod(image), channels)
        if (mask := mask_over_features(inputs)) is not None:
            mask = ops.moveaxis(ops.broadcast_to(mask, ops.shape(inputs)), self.axis, -1)
            x, mask = ops.where(mask, x, 0), ops.reshape(mask, rows)

        def group_mean(values: Tensor) -> Tensor:
            """For each channel, so that every large op runs along whole rows."""
            width = channels // groups
            if mask is None:
                means = ops.mean(ops.reshape(ops.mean(values, 1), (batch, groups, width)), 2)
            else:
                values, kept = (ops.reshape(y, (*rows[:2], groups, width)) for y in (values, mask))
                means = masked_mean(values, kept, (1, 3))
            means = ops.broadcast_to(ops.reshape(means, (batch, groups, 1)), (batch, groups, width))
            return ops.reshape(means, (batch, 1, channels))

        x = ops.reshape(x, rows)
        centred = x - group_mean(x)
        scale = ops.rsqrt(group_mean(ops.square(centred)) + self.epsilon)
        y = centred * (scale if self.gamma is None else scale * self.gamma)
        y = y if self.beta is None else y + self.beta
        return ops.moveaxis(ops.reshape(y, shape), -1, self.axis)
