"""Convolutions of each channel by itself."""

from typing import Any

from layerkit.core.tensor import Tensor
from layerkit.layers.base.arguments import whole_number
from layerkit.layers.base.weight_options import add_weight_from_options
from layerkit.layers.convolutional.base import BaseConv
from layerkit.ops.nn.convolution import convolve_depthwise
from layerkit.ops.nn.windows import Window


class _DepthwiseConv(BaseConv):
    def __init__(
        self,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        depth_multiplier: int = 1,
        data_format: str | None = None,
        dilation_rate: Any = 1,
        activation: Any = None,
        use_bias: bool = True,
        depthwise_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        depthwise_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        depthwise_constraint: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        self._lk_configure(locals())
        self.depth_multiplier = whole_number(depth_multiplier, "depth_multiplier")

    def _lk_add_kernels(self, channels: int) -> int:
        shape = (*self.kernel_size, channels, self.depth_multiplier)
        self.kernel = add_weight_from_options(self, "depthwise", shape, name="kernel")
        return channels * self.depth_multiplier

    def _lk_convolve(self, x: Tensor, window: Window, activation: str | None) -> Tensor:
        return convolve_depthwise(x, self.kernel, window, self.bias, activation)


class DepthwiseConv1D(_DepthwiseConv):
    """Convolves each channel of sequences with filters of its own.

    Args:
        kernel_size: The size of the window.
        strides: The step from one window to the next.
        padding: "valid" for none, "same" for zeros that keep ceil(steps / stride) steps, or
            "causal" for zeros in front, so that no step sees a later one.
        depth_multiplier: The number of depthwise filters for each channel.
        data_format: "channels_last", or "channels_first", which costs two transposes.
        dilation_rate: The distance between the window's places.
        activation: A function or its name; none by default.
        use_bias: Whether there is a bias.
        depthwise_initializer: The first values of the depthwise kernel.
        bias_initializer: The first values of the bias.
        depthwise_regularizer: A penalty on the depthwise kernel, added to the loss.
        bias_regularizer: A penalty on the bias, added to the loss.
        activity_regularizer: A penalty on the output, added to the loss.
        depthwise_constraint: Applied to the depthwise kernel after each update.
        bias_constraint: Applied to the bias after each update.

    Input shape:
        `(batch, steps, channels)`, or with the channels second.

    Output shape:
        `(batch, new_steps, channels * depth_multiplier)`, or likewise.
    """

    _lk_rank, _lk_other_paddings = 1, ("causal",)


class DepthwiseConv2D(_DepthwiseConv):
    """Convolves each channel of images with filters of its own.

    Args:
        kernel_size: The size of the window, for all axes or for each.
        strides: The step from one window to the next, for all axes or for each.
        padding: "valid" for none, or "same" for zeros that keep ceil(size / stride) positions.
        depth_multiplier: The number of depthwise filters for each channel.
        data_format: "channels_last", or "channels_first", which costs two transposes.
        dilation_rate: The distance between the window's places, for all axes or for each.
        activation: A function or its name; none by default.
        use_bias: Whether there is a bias.
        depthwise_initializer: The first values of the depthwise kernel.
        bias_initializer: The first values of the bias.
        depthwise_regularizer: A penalty on the depthwise kernel, added to the loss.
        bias_regularizer: A penalty on the bias, added to the loss.
        activity_regularizer: A penalty on the output, added to the loss.
        depthwise_constraint: Applied to the depthwise kernel after each update.
        bias_constraint: Applied to the bias after each update.

    Input shape:
        `(batch, height, width, channels)`, or with the channels second.

    Output shape:
        `(batch, new_height, new_width, channels * depth_multiplier)`, or likewise.
    """

    _lk_rank = 2
