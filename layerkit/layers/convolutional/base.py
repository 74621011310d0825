"""What all convolution layers share."""

from typing import Any, ClassVar

from layerkit import activations
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import data_format_of
from layerkit.core.variable import Variable
from layerkit.layers.base.advice import advise_on_softmax
from layerkit.layers.base.arguments import refuse_quantization
from layerkit.layers.base.input_spec import InputSpec
from layerkit.layers.base.layer import Layer
from layerkit.layers.base.weight_options import add_weight_from_options, keep_weight_options
from layerkit.layers.core.dense import FUSED
from layerkit.ops.nn.windows import (
    Window,
    from_channels_last,
    padding_of,
    per_axis,
    to_channels_last,
)


class BaseConv(Layer):
    """Subclasses make their kernels in `_add_kernels` and apply them in `_convolve`."""

    _lk_rank: ClassVar[int]
    _lk_other_paddings: ClassVar[tuple[str, ...]] = ()
    bias: Variable | None = None

    def _lk_configure(self, arguments: dict[str, Any]) -> None:
        """Takes the arguments that every constructor has, and those about weights."""
        refuse_quantization(arguments["kwargs"])
        Layer.__init__(self, **arguments["kwargs"])
        self.rank = self._lk_rank
        self.kernel_size = per_axis(arguments["kernel_size"], self._lk_rank, "kernel_size")
        self.strides = per_axis(arguments["strides"], self._lk_rank, "strides")
        self.dilation_rate = per_axis(arguments["dilation_rate"], self._lk_rank, "dilation_rate")
        self.padding = padding_of(arguments["padding"], *self._lk_other_paddings)
        self.data_format = data_format_of(arguments["data_format"])
        self.activation = activations.get(arguments["activation"])
        self.use_bias = bool(arguments["use_bias"])
        keep_weight_options(self, arguments)
        self.input_spec = InputSpec(ndim=self._lk_rank + 2)

    @property
    def _lk_mixes_steps(self) -> bool:  # type: ignore[override]
        return self.kernel_size[0] > 1 and self.padding != "causal"

    def _lk_add_kernels(self, channels: int) -> int:
        """Gives the number of output channels."""
        raise NotImplementedError

    def _lk_convolve(self, x: Tensor, window: Window, activation: str | None) -> Tensor:
        raise NotImplementedError

    def build(self, input_shape: Any) -> None:
        axis = -1 if self.data_format == "channels_last" else 1
        if input_shape[axis] is None:
            raise ShapeError(f"the number of channels must be known, got shape {input_shape}")
        outputs = self._lk_add_kernels(input_shape[axis])
        advise_on_softmax(self, self.activation, outputs if axis == -1 else None)
        if self.use_bias:
            self.bias = add_weight_from_options(self, "bias", (outputs,))
        self.input_spec = InputSpec(ndim=self._lk_rank + 2, axes={axis: input_shape[axis]})

    def _lk_window(self) -> Window:
        window = Window(self.kernel_size, self.strides, self.padding, self.dilation_rate)
        if self.padding == "causal":
            return window._replace(padding=((window.extents()[0] - 1, 0),))
        return window

    def call(self, inputs: Any) -> Any:
        x = to_channels_last(as_tensor(inputs, self._lk_layer.dtype), self.data_format)
        y = self._lk_convolve(x, self._lk_window(), FUSED.get(self.activation))
        y = from_channels_last(y, self.data_format)
        return y if self.activation in FUSED else self.activation(y)
