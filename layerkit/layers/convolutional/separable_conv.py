"""A depthwise convolution, and then a pointwise one."""

from typing import Any

from layerkit.core.tensor import Tensor
from layerkit.layers.base.arguments import whole_number
from layerkit.layers.base.weight_options import add_weight_from_options
from layerkit.layers.convolutional.base import BaseConv
from layerkit.ops.nn.convolution import convolve, convolve_depthwise
from layerkit.ops.nn.windows import Window


class _SeparableConv(BaseConv):
    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str | None = None,
        dilation_rate: Any = 1,
        depth_multiplier: int = 1,
        activation: Any = None,
        use_bias: bool = True,
        depthwise_initializer: Any = "glorot_uniform",
        pointwise_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        depthwise_regularizer: Any = None,
        pointwise_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        depthwise_constraint: Any = None,
        pointwise_constraint: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        self._lk_configure(locals())
        self.filters = whole_number(filters, "filters")
        self.depth_multiplier = whole_number(depth_multiplier, "depth_multiplier")

    def _lk_add_kernels(self, channels: int) -> int:
        shape = (*self.kernel_size, channels, self.depth_multiplier)
        self.depthwise_kernel = add_weight_from_options(
            self, "depthwise", shape, name="depthwise_kernel"
        )
        shape = (*(1,) * self._lk_rank, channels * self.depth_multiplier, self.filters)
        self.pointwise_kernel = add_weight_from_options(
            self, "pointwise", shape, name="pointwise_kernel"
        )
        return self.filters

    def _lk_convolve(self, x: Tensor, window: Window, activation: str | None) -> Tensor:
        x, ones = convolve_depthwise(x, self.depthwise_kernel, window), (1,) * self._lk_rank
        point = Window(ones, ones, "valid", ones)
        return convolve(x, self.pointwise_kernel, point, 1, self.bias, activation)


class SeparableConv1D(_SeparableConv):
    """SeparableConv2D over (batch, steps, channels). `padding` may also be "causal"."""

    _lk_rank, _lk_other_paddings = 1, ("causal",)


class SeparableConv2D(_SeparableConv):
    """DepthwiseConv2D, then a 1x1 Conv2D that mixes the channels. It takes their arguments, and:

    Args:
        pointwise_initializer, pointwise_regularizer, pointwise_constraint: For the 1x1 kernel.
    """

    _lk_rank = 2


SeparableConvolution1D, SeparableConvolution2D = SeparableConv1D, SeparableConv2D
