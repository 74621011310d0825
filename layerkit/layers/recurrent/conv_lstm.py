"""LSTMs whose products are convolutions."""

from typing import Any, ClassVar

from layerkit import ops
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_sizes, data_format_of
from layerkit.layers.base.input_spec import InputSpec
from layerkit.layers.recurrent.gated_cell import (
    GatedCell,
    add_cell_weights,
    own_arguments,
    state_list,
)
from layerkit.layers.recurrent.rnn import RNNWithOwnCell


class _ConvLSTMCell(GatedCell):
    _lk_cell_kind = "lstm"
    filters: int
    kernel_size: tuple[int, ...]
    strides: tuple[int, ...]
    dilation_rate: tuple[int, ...]

    def __init__(
        self, rank: int, name: str, dtype: str, implementation: int = 1, **arguments: Any
    ) -> None:
        for key in ("kernel_size", "strides", "dilation_rate"):
            sizes = as_sizes(given := arguments[key], key)
            arguments[key] = sizes * rank if len(sizes) == 1 else sizes
            if len(arguments[key]) != rank or min(sizes) < 1:
                raise ArgumentError(f"{key} must be 1 or {rank} positive numbers, got {given!r}")
        super().__init__(arguments, implementation, name=name, dtype=dtype)
        self.units = self.filters
        self.padding = str(arguments["padding"]).lower()
        self.data_format = data_format_of(arguments["data_format"])
        if self.padding not in ("valid", "same"):
            raise ArgumentError(f"padding must be 'valid' or 'same', got {self.padding!r}")
        if max(self.strides) > 1 and max(self.dilation_rate) > 1:
            raise ArgumentError("strides and dilation_rate cannot both be above 1")

    def build(self, input_shape: Any) -> None:
        first = self.data_format == "channels_first"
        add_cell_weights(self, self.kernel_size, input_shape[1 if first else -1])

    def _lk_input_product(self, x: Tensor, kernel: Any, bias: Any = None) -> Tensor:
        batch, steps, *frame = ops.shape(x)
        frames = ops.reshape(x, (batch * steps, *frame))
        y = ops.conv(
            frames, kernel, self.strides, self.padding, "channels_last", self.dilation_rate
        )
        return ops.reshape(y if bias is None else y + bias, (batch, steps, *ops.shape(y)[1:]))

    def _lk_state_product(self, h: Tensor, kernel: Any) -> Tensor:
        return ops.conv(h, kernel, 1, "same", "channels_last")

    def call(self, inputs: Any, states: Any, training: bool = False) -> tuple[Tensor, Any]:
        options = {"backwards": False, "zero_masked": False, "keeps_sequence": False}
        return self._lk_run_sequence(ops.expand_dims(inputs, 1), states, None, training, **options)

    def _lk_run_sequence(
        self, x: Tensor, states: Any, mask: Any, training: bool | None, **options: bool
    ) -> tuple[Tensor, list[Tensor]]:
        if self.data_format == "channels_last":
            return super()._lk_run_sequence(x, states, mask, training, **options)
        axis = -len(self.kernel_size) - 1
        x, *states = (ops.moveaxis(each, axis, -1) for each in (x, *state_list(self, states)))
        y, states = super()._lk_run_sequence(x, states, mask, training, **options)
        return ops.moveaxis(y, -1, axis), [ops.moveaxis(state, -1, axis) for state in states]


def _state_shape(layer: _ConvLSTMCell, input_shape: tuple[Any, ...]) -> tuple[Any, ...]:
    first = layer.data_format == "channels_first"
    batch, space, sizes = input_shape[0], input_shape[2:] if first else input_shape[1:-1], []
    for size, window, stride, dilation in zip(
        space, layer.kernel_size, layer.strides, layer.dilation_rate
    ):
        lost = (window - 1) * dilation if layer.padding == "valid" else 0
        if isinstance(size, int) and size <= lost:
            raise ShapeError(f"a window that spans {lost + 1} does not fit in {size}")
        sizes.append((size - lost + stride - 1) // stride)
    return (batch, layer.filters, *sizes) if first else (batch, *sizes, layer.filters)


class _ConvLSTM(RNNWithOwnCell):
    _lk_rank: ClassVar[int]

    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str | None = None,
        dilation_rate: Any = 1,
        activation: Any = "tanh",
        recurrent_activation: Any = "sigmoid",
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros",
        unit_forget_bias: bool = True,
        kernel_regularizer: Any = None,
        recurrent_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        seed: int | None = None,
        return_sequences: bool = False,
        return_state: bool = False,
        go_backwards: bool = False,
        stateful: bool = False,
        **kwargs: Any,
    ) -> None:
        arguments = {**own_arguments(locals()), "rank": self._lk_rank}
        super().__init__(_ConvLSTMCell, "conv_lstm_cell", arguments, **kwargs)
        self.input_spec = InputSpec(ndim=self._lk_rank + 3)

    def _lk_zero_states(self, sequences_shape: tuple[Any, ...]) -> list[Any]:
        shape = _state_shape(self.cell, (sequences_shape[0], *sequences_shape[2:]))
        return [ops.zeros(shape, self.dtype) for _ in range(2)]


class ConvLSTM1D(_ConvLSTM):
    """An `LSTM` over (batch, time, length, channels) whose products are convolutions.

    `strides`, `padding` and `dilation_rate` apply to the input. The state's keeps its size.
    """

    _lk_rank = 1


class ConvLSTM2D(_ConvLSTM):
    """An `LSTM` over (batch, time, height, width, channels) whose products are convolutions.

    `strides`, `padding` and `dilation_rate` apply to the input. The state's keeps its size.
    """

    _lk_rank = 2


class ConvLSTM3D(_ConvLSTM):
    """An `LSTM` over (batch, time, depth, height, width, channels) whose products are convolutions.

    `strides`, `padding` and `dilation_rate` apply to the input. The state's keeps its size.
    """

    _lk_rank = 3
