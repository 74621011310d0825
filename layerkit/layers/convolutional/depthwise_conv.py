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
    """DepthwiseConv2D over (batch, steps, channels). `padding` may also be "causal"."""

    _lk_rank, _lk_other_paddings = 1, ("causal",)


class DepthwiseConv2D(_DepthwiseConv):
    """Convolves each channel with filters of its own. The arguments are Conv2D's, and:

    Args:
        depth_multiplier: The number of filters for each channel.
        depthwise_initializer, depthwise_regularizer, depthwise_constraint: For the kernel.
    """

    _lk_rank = 2
