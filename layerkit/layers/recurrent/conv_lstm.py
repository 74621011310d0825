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
    """An LSTM over a sequence of signals, whose products are convolutions. At each step `x`:

    ```text
    i, f, g, o = split(conv(x, kernel) + conv(h, recurrent_kernel) + bias)
    c = gate(f) * c + gate(i) * activation(g)
    h = gate(o) * activation(c)
    ```

    `gate` is `recurrent_activation`. The state's convolution always keeps its size.

    Args:
        filters: The number of channels of the output, and of each state.
        kernel_size: The size of both convolutions' windows.
        strides: How far the input's window moves.
        padding: For the input: "valid" for whole windows only, or "same" to pad with zeros.
        data_format: "channels_last", the default, or "channels_first", in which the channels come
            before the spatial axes in every shape.
        dilation_rate: The spacing of the input's window. It and `strides` cannot both be above 1.
        activation: The function, or its name, that `activation` stands for above.
        recurrent_activation: The gates' function, or its name.
        use_bias: Whether there is a bias.
        kernel_initializer: The initial values of `kernel`, the input's weights.
        recurrent_initializer: The initial values of `recurrent_kernel`, the state's weights.
        bias_initializer: The initial values of the bias.
        unit_forget_bias: Whether the forget gate's bias starts at 1, whatever `bias_initializer`
            is.
        kernel_regularizer: A penalty on `kernel`.
        recurrent_regularizer: A penalty on `recurrent_kernel`.
        bias_regularizer: A penalty on the bias.
        activity_regularizer: A penalty on the output.
        kernel_constraint: Applied to `kernel` after each update.
        recurrent_constraint: Applied to `recurrent_kernel` after each update.
        bias_constraint: Applied to the bias after each update.
        dropout: The share of the input's features that training drops, the same at every step.
        recurrent_dropout: The share of `h` that training drops before its product, the same at
            every step.
        seed: Starts the layer's own random stream.
        return_sequences: Whether to give every step's output, and not just the last.
        return_state: Whether the last states follow the output, in a tuple.
        go_backwards: Whether to start from the last step. Outputs come in the order in which they
            are made.
        stateful: Whether each batch starts from the last one's states, until `reset_state()`. It
            needs a fixed batch size.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Call arguments:
        sequences: Shape `(batch, steps, length, channels)`.
        initial_state: `[h, c]`, each of the shape of one step's output; by default, zeros.
        mask: The steps that count, `(batch, steps)`; by default, the input's own mask. A masked
            step keeps the states and repeats the output before it.
        training: Whether dropout is on.

    Output shape:
        `(batch, new_length, filters)`, with the sizes that `Conv1D` would give. With
        `return_sequences`, the steps follow the batch.
    """

    _lk_rank = 1


class ConvLSTM2D(_ConvLSTM):
    """An LSTM over a sequence of images, whose products are convolutions. At each step `x`:

    ```text
    i, f, g, o = split(conv(x, kernel) + conv(h, recurrent_kernel) + bias)
    c = gate(f) * c + gate(i) * activation(g)
    h = gate(o) * activation(c)
    ```

    `gate` is `recurrent_activation`. The state's convolution always keeps its size.

    Args:
        filters: The number of channels of the output, and of each state.
        kernel_size: The size of both convolutions' windows: one number, or `(height, width)`.
        strides: How far the input's window moves: one number, or `(height, width)`.
        padding: For the input: "valid" for whole windows only, or "same" to pad with zeros.
        data_format: "channels_last", the default, or "channels_first", in which the channels come
            before the spatial axes in every shape.
        dilation_rate: The spacing of the input's window. It and `strides` cannot both be above 1.
        activation: The function, or its name, that `activation` stands for above.
        recurrent_activation: The gates' function, or its name.
        use_bias: Whether there is a bias.
        kernel_initializer: The initial values of `kernel`, the input's weights.
        recurrent_initializer: The initial values of `recurrent_kernel`, the state's weights.
        bias_initializer: The initial values of the bias.
        unit_forget_bias: Whether the forget gate's bias starts at 1, whatever `bias_initializer`
            is.
        kernel_regularizer: A penalty on `kernel`.
        recurrent_regularizer: A penalty on `recurrent_kernel`.
        bias_regularizer: A penalty on the bias.
        activity_regularizer: A penalty on the output.
        kernel_constraint: Applied to `kernel` after each update.
        recurrent_constraint: Applied to `recurrent_kernel` after each update.
        bias_constraint: Applied to the bias after each update.
        dropout: The share of the input's features that training drops, the same at every step.
        recurrent_dropout: The share of `h` that training drops before its product, the same at
            every step.
        seed: Starts the layer's own random stream.
        return_sequences: Whether to give every step's output, and not just the last.
        return_state: Whether the last states follow the output, in a tuple.
        go_backwards: Whether to start from the last step. Outputs come in the order in which they
            are made.
        stateful: Whether each batch starts from the last one's states, until `reset_state()`. It
            needs a fixed batch size.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Call arguments:
        sequences: Shape `(batch, steps, height, width, channels)`.
        initial_state: `[h, c]`, each of the shape of one step's output; by default, zeros.
        mask: The steps that count, `(batch, steps)`; by default, the input's own mask. A masked
            step keeps the states and repeats the output before it.
        training: Whether dropout is on.

    Output shape:
        `(batch, new_height, new_width, filters)`, with the sizes that `Conv2D` would give. With
        `return_sequences`, the steps follow the batch.
    """

    _lk_rank = 2


class ConvLSTM3D(_ConvLSTM):
    """An LSTM over a sequence of volumes, whose products are convolutions. At each step `x`:

    ```text
    i, f, g, o = split(conv(x, kernel) + conv(h, recurrent_kernel) + bias)
    c = gate(f) * c + gate(i) * activation(g)
    h = gate(o) * activation(c)
    ```

    `gate` is `recurrent_activation`. The state's convolution always keeps its size.

    Args:
        filters: The number of channels of the output, and of each state.
        kernel_size: The size of both convolutions' windows: one number, or
            `(depth, height, width)`.
        strides: How far the input's window moves: one number, or `(depth, height, width)`.
        padding: For the input: "valid" for whole windows only, or "same" to pad with zeros.
        data_format: "channels_last", the default, or "channels_first", in which the channels come
            before the spatial axes in every shape.
        dilation_rate: The spacing of the input's window. It and `strides` cannot both be above 1.
        activation: The function, or its name, that `activation` stands for above.
        recurrent_activation: The gates' function, or its name.
        use_bias: Whether there is a bias.
        kernel_initializer: The initial values of `kernel`, the input's weights.
        recurrent_initializer: The initial values of `recurrent_kernel`, the state's weights.
        bias_initializer: The initial values of the bias.
        unit_forget_bias: Whether the forget gate's bias starts at 1, whatever `bias_initializer`
            is.
        kernel_regularizer: A penalty on `kernel`.
        recurrent_regularizer: A penalty on `recurrent_kernel`.
        bias_regularizer: A penalty on the bias.
        activity_regularizer: A penalty on the output.
        kernel_constraint: Applied to `kernel` after each update.
        recurrent_constraint: Applied to `recurrent_kernel` after each update.
        bias_constraint: Applied to the bias after each update.
        dropout: The share of the input's features that training drops, the same at every step.
        recurrent_dropout: The share of `h` that training drops before its product, the same at
            every step.
        seed: Starts the layer's own random stream.
        return_sequences: Whether to give every step's output, and not just the last.
        return_state: Whether the last states follow the output, in a tuple.
        go_backwards: Whether to start from the last step. Outputs come in the order in which they
            are made.
        stateful: Whether each batch starts from the last one's states, until `reset_state()`. It
            needs a fixed batch size.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Call arguments:
        sequences: Shape `(batch, steps, depth, height, width, channels)`.
        initial_state: `[h, c]`, each of the shape of one step's output; by default, zeros.
        mask: The steps that count, `(batch, steps)`; by default, the input's own mask. A masked
            step keeps the states and repeats the output before it.
        training: Whether dropout is on.

    Output shape:
        `(batch, new_depth, new_height, new_width,
        filters)`, with the sizes that `Conv3D` would give. With `return_sequences`, the steps
        follow the batch.
    """

    _lk_rank = 3
