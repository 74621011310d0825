"""Ordinary, grouped and dilated convolutions."""

from typing import Any

from layerkit import ops
from layerkit.core.conversion import promote
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.layers.base.arguments import whole_number
from layerkit.layers.base.lora_layer import (
    LoraLayer,
    adaptable_weight,
    enable_lora_if_asked,
    set_lora_options,
)
from layerkit.layers.base.weight_options import add_weight_from_options
from layerkit.layers.convolutional.base import BaseConv
from layerkit.ops.nn.convolution import convolve
from layerkit.ops.nn.windows import Window, from_channels_last, to_channels_last


class _Conv(BaseConv, LoraLayer):
    kernel = adaptable_weight("kernel")

    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str | None = None,
        dilation_rate: Any = 1,
        groups: int = 1,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        lora_rank: int | None = None,
        lora_alpha: float | None = None,
        **kwargs: Any,
    ) -> None:
        self._lk_configure(locals())
        self.filters, self.groups = whole_number(filters, "filters"), whole_number(groups, "groups")
        if self.filters % self.groups:
            raise ArgumentError(f"`groups` must divide `filters`, got {groups} and {filters}")
        set_lora_options(self, lora_rank, lora_alpha)

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        enable_lora_if_asked(self)

    def _lk_add_kernels(self, channels: int) -> int:
        if channels % self.groups:
            raise ShapeError(f"{self.groups} groups must divide the input's {channels} channels")
        shape = (*self.kernel_size, channels // self.groups, self.filters)
        self.kernel = add_weight_from_options(self, "kernel", shape)
        return self.filters

    def _lk_convolve(self, x: Tensor, window: Window, activation: str | None) -> Tensor:
        if not self.lora_enabled or (lora := self._lk_lora) is None:
            return convolve(x, self.kernel, window, self.groups, self.bias, activation)
        # A narrow convolution with `a`, which all groups share, and a pointwise one with `b`.
        groups, ones = self.groups, (1,) * self._lk_rank
        narrow = convolve(x, ops.concatenate([lora.a] * groups, axis=-1), window, groups)
        b = ops.reshape(lora.scaled(lora.b), (*ones, *lora.b.shape))
        update = convolve(narrow, b, Window(ones, ones, "valid", ones), groups)
        y = convolve(x, lora.weight, window, groups, self.bias) + update
        return y if activation is None else self.activation(y)

    def convolution_op(self, inputs: Any, kernel: Any) -> Tensor:
        """This layer's convolution with any kernel, and no bias. A subclass may override it.

        Args:
            inputs: A batch, in the layer's data format.
            kernel: The weights, in the shape of the layer's own.
        """
        x, kernel = promote(inputs, kernel, floating=True)
        y = convolve(to_channels_last(x, self.data_format), kernel, self._lk_window(), self.groups)
        return from_channels_last(y, self.data_format)

    def call(self, inputs: Any) -> Any:
        if type(self).convolution_op is _Conv.convolution_op:
            return super().call(inputs)
        y = self.convolution_op(inputs, self.kernel)
        if self.bias is not None:
            y = from_channels_last(
                to_channels_last(y, self.data_format) + self.bias, self.data_format
            )
        return y if self.activation is None else self.activation(y)


class Conv1D(_Conv):
    """activation(conv(inputs, kernel) + bias), over sequences.

    Args:
        filters: The number of output channels.
        kernel_size: The size of the window.
        strides: The step from one window to the next.
        padding: "valid" for none, "same" for zeros that keep ceil(steps / stride) steps, or
            "causal" for zeros in front, so that no step sees a later one.
        data_format: "channels_last", or "channels_first", which costs two transposes.
        dilation_rate: The distance between the window's places.
        groups: Into how many independent groups the channels and the filters are split.
        activation: A function or its name; none by default.
        use_bias: Whether there is a bias.
        kernel_initializer: The first values of the kernel.
        bias_initializer: The first values of the bias.
        kernel_regularizer: A penalty on the kernel, added to the loss.
        bias_regularizer: A penalty on the bias, added to the loss.
        activity_regularizer: A penalty on the output, added to the loss.
        kernel_constraint: Applied to the kernel after each update.
        bias_constraint: Applied to the bias after each update.
        lora_rank: If given, `enable_lora` is called with it as the layer is built.
        lora_alpha: Scales LoRA's update by `lora_alpha / lora_rank`. By default the rank.

    Input shape:
        `(batch, steps, channels)`, or with the channels second.

    Output shape:
        `(batch, new_steps, filters)`, or likewise.
    """

    _lk_rank, _lk_other_paddings = 1, ("causal",)


class Conv2D(_Conv):
    """activation(conv(inputs, kernel) + bias), over images.

    Args:
        filters: The number of output channels.
        kernel_size: The size of the window, for all axes or for each.
        strides: The step from one window to the next, for all axes or for each.
        padding: "valid" for none, or "same" for zeros that keep ceil(size / stride) positions.
        data_format: "channels_last", or "channels_first", which costs two transposes.
        dilation_rate: The distance between the window's places, for all axes or for each.
        groups: Into how many independent groups the channels and the filters are split.
        activation: A function or its name; none by default.
        use_bias: Whether there is a bias.
        kernel_initializer: The first values of the kernel.
        bias_initializer: The first values of the bias.
        kernel_regularizer: A penalty on the kernel, added to the loss.
        bias_regularizer: A penalty on the bias, added to the loss.
        activity_regularizer: A penalty on the output, added to the loss.
        kernel_constraint: Applied to the kernel after each update.
        bias_constraint: Applied to the bias after each update.
        lora_rank: If given, `enable_lora` is called with it as the layer is built.
        lora_alpha: Scales LoRA's update by `lora_alpha / lora_rank`. By default the rank.

    Input shape:
        `(batch, height, width, channels)`, or with the channels second.

    Output shape:
        `(batch, new_height, new_width, filters)`, or likewise.

    Example:
        ```python
        import layerkit as keras

        layer = keras.layers.Conv2D(16, 3, strides=2, padding="same", activation="relu")
        assert layer(keras.ops.ones((8, 28, 28, 3))).shape == (8, 14, 14, 16)
        ```
    """

    _lk_rank = 2


class Conv3D(_Conv):
    """activation(conv(inputs, kernel) + bias), over volumes.

    Args:
        filters: The number of output channels.
        kernel_size: The size of the window, for all axes or for each.
        strides: The step from one window to the next, for all axes or for each.
        padding: "valid" for none, or "same" for zeros that keep ceil(size / stride) positions.
        data_format: "channels_last", or "channels_first", which costs two transposes.
        dilation_rate: The distance between the window's places, for all axes or for each.
        groups: Into how many independent groups the channels and the filters are split.
        activation: A function or its name; none by default.
        use_bias: Whether there is a bias.
        kernel_initializer: The first values of the kernel.
        bias_initializer: The first values of the bias.
        kernel_regularizer: A penalty on the kernel, added to the loss.
        bias_regularizer: A penalty on the bias, added to the loss.
        activity_regularizer: A penalty on the output, added to the loss.
        kernel_constraint: Applied to the kernel after each update.
        bias_constraint: Applied to the bias after each update.
        lora_rank: If given, `enable_lora` is called with it as the layer is built.
        lora_alpha: Scales LoRA's update by `lora_alpha / lora_rank`. By default the rank.

    Input shape:
        `(batch, depth, height, width, channels)`, or with the channels second.

    Output shape:
        `(batch, new_depth, new_height, new_width, filters)`, or likewise.
    """

    _lk_rank = 3


Convolution1D, Convolution2D, Convolution3D = Conv1D, Conv2D, Conv3D
