"""Transposed convolutions."""

from typing import Any

from layerkit.core.tensor import Tensor
from layerkit.layers.base.arguments import whole_number
from layerkit.layers.base.weight_options import add_weight_from_options
from layerkit.layers.convolutional.base import BaseConv
from layerkit.ops.nn.convolution import convolve_transposed, transposed_window
from layerkit.ops.nn.windows import Window, per_axis


class _ConvTranspose(BaseConv):
    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        output_padding: Any = None,
        data_format: str | None = None,
        dilation_rate: Any = 1,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        self._lk_configure(locals())

    def _lk_configure(self, arguments: dict[str, Any]) -> None:
        super()._lk_configure(arguments)
        self.filters, extra = (
            whole_number(arguments["filters"], "filters"),
            arguments["output_padding"],
        )
        self.output_padding = (
            None if extra is None else per_axis(extra, self._lk_rank, "output_padding", least=0)
        )
        self._lk_window()  # refuses too much output padding

    def _lk_window(self) -> Window:
        return transposed_window(super()._lk_window(), self.output_padding)

    def _lk_add_kernels(self, channels: int) -> int:
        shape = (*self.kernel_size, self.filters, channels)
        self.kernel = add_weight_from_options(self, "kernel", shape)
        return self.filters

    def _lk_convolve(self, x: Tensor, window: Window, activation: str | None) -> Tensor:
        return convolve_transposed(x, self.kernel, window, self.bias, activation)


class Conv1DTranspose(_ConvTranspose):
    """The transpose of Conv1D: each position adds a copy of the kernel to a larger output.

    Args:
        filters: The number of output channels.
        kernel_size: The size of the window.
        strides: How far apart the copies of the kernel are.
        padding: "valid" for the whole result, or "same" for `strides` times the input's size.
        output_padding: Extra positions at the end, fewer than the stride.
        data_format: "channels_last", or "channels_first", which costs two transposes.
        dilation_rate: The distance between the window's places.
        activation: A function or its name; none by default.
        use_bias: Whether there is a bias.
        kernel_initializer: The first values of the kernel.
        bias_initializer: The first values of the bias.
        kernel_regularizer: A penalty on the kernel, added to the loss.
        bias_regularizer: A penalty on the bias, added to the loss.
        activity_regularizer: A penalty on the output, added to the loss.
        kernel_constraint: Applied to the kernel after each update.
        bias_constraint: Applied to the bias after each update.

    Input shape:
        `(batch, steps, channels)`, or with the channels second.

    Output shape:
        `(batch, new_steps, filters)`, or likewise.
    """

    _lk_rank = 1


class Conv2DTranspose(_ConvTranspose):
    """The transpose of Conv2D: each position adds a copy of the kernel to a larger output.

    Args:
        filters: The number of output channels.
        kernel_size: The size of the window, for all axes or for each.
        strides: How far apart the copies of the kernel are, for all axes or for each.
        padding: "valid" for the whole result, or "same" for `strides` times the input's size.
        output_padding: Extra positions at the end, fewer than the stride, for all axes or for each.
        data_format: "channels_last", or "channels_first", which costs two transposes.
        dilation_rate: The distance between the window's places, for all axes or for each.
        activation: A function or its name; none by default.
        use_bias: Whether there is a bias.
        kernel_initializer: The first values of the kernel.
        bias_initializer: The first values of the bias.
        kernel_regularizer: A penalty on the kernel, added to the loss.
        bias_regularizer: A penalty on the bias, added to the loss.
        activity_regularizer: A penalty on the output, added to the loss.
        kernel_constraint: Applied to the kernel after each update.
        bias_constraint: Applied to the bias after each update.

    Input shape:
        `(batch, height, width, channels)`, or with the channels second.

    Output shape:
        `(batch, new_height, new_width, filters)`, or likewise.
    """

    _lk_rank = 2


class Conv3DTranspose(_ConvTranspose):
    """The transpose of Conv3D: each position adds a copy of the kernel to a larger output.

    Args:
        filters: The number of output channels.
        kernel_size: The size of the window, for all axes or for each.
        strides: How far apart the copies of the kernel are, for all axes or for each.
        padding: "valid" for the whole result, or "same" for `strides` times the input's size.
        output_padding: Extra positions at the end, fewer than the stride, for all axes or for each.
        data_format: "channels_last", or "channels_first", which costs two transposes.
        dilation_rate: The distance between the window's places, for all axes or for each.
        activation: A function or its name; none by default.
        use_bias: Whether there is a bias.
        kernel_initializer: The first values of the kernel.
        bias_initializer: The first values of the bias.
        kernel_regularizer: A penalty on the kernel, added to the loss.
        bias_regularizer: A penalty on the bias, added to the loss.
        activity_regularizer: A penalty on the output, added to the loss.
        kernel_constraint: Applied to the kernel after each update.
        bias_constraint: Applied to the bias after each update.

    Input shape:
        `(batch, depth, height, width, channels)`, or with the channels second.

    Output shape:
        `(batch, new_depth, new_height, new_width, filters)`, or likewise.
    """

    _lk_rank = 3

    # Keras has `data_format` before `output_padding` in this one.
    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str | None = None,
        output_padding: Any = None,
        dilation_rate: Any = 1,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        self._lk_configure(locals())


Convolution1DTranspose = Conv1DTranspose
Convolution2DTranspose = Conv2DTranspose
Convolution3DTranspose = Conv3DTranspose
