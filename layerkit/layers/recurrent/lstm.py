"""The LSTM layer, and its cell."""

from typing import Any

from layerkit.layers.recurrent.gated_cell import GatedCell, own_arguments
from layerkit.layers.recurrent.rnn import RNNWithOwnCell


class LSTMCell(GatedCell):
    """One step of `LSTM`, which describes the arguments. The states are [h, c]."""

    _lk_cell_kind = "lstm"

    def __init__(
        self,
        units: int,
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
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(own_arguments(locals()), **kwargs)


class LSTM(RNNWithOwnCell):
    """Long short-term memory: c = f * c + i * activation(g), and h = o * activation(c).

    The gates i, f, g and o are, in that order, the columns of x @ kernel + h @ recurrent_kernel +
    bias. All but g go through `recurrent_activation`.

    Args:
        unit_forget_bias: Whether the bias of f starts at 1.
        use_cudnn: "auto" or False, which mean the same on a CPU.
        The others: As in `SimpleRNN`.
    """

    def __init__(
        self,
        units: int,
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
        unroll: bool = False,
        use_cudnn: Any = "auto",
        **kwargs: Any,
    ) -> None:
        super().__init__(LSTMCell, "lstm_cell", own_arguments(locals()), **kwargs)
