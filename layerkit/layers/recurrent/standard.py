"""SimpleRNN, LSTM and GRU."""

from typing import Any

from layerkit.layers.recurrent.cells import GRUCell, LSTMCell, SimpleRNNCell
from layerkit.layers.recurrent.gated import own_arguments
from layerkit.layers.recurrent.rnn import _WithOwnCell

__all__ = ["GRU", "LSTM", "SimpleRNN"]


class SimpleRNN(_WithOwnCell):
    """h = activation(x @ kernel + h @ recurrent_kernel + bias), at each step.

    Args:
        units: The width of the output.
        dropout, recurrent_dropout: The shares of x and of h that training drops. A sequence loses
            the same ones at every step.
        return_sequences, return_state, go_backwards, stateful, unroll: As in `RNN`.
    """

    def __init__(
        self,
        units: int,
        activation: Any = "tanh",
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        recurrent_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        return_sequences: bool = False,
        return_state: bool = False,
        go_backwards: bool = False,
        stateful: bool = False,
        unroll: bool = False,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(SimpleRNNCell, "simple_rnn_cell", own_arguments(locals()), **kwargs)


class LSTM(_WithOwnCell):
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


class GRU(_WithOwnCell):
    """Gated recurrent unit: h = z * h + (1 - z) * activation(x @ W + r * (h @ U)).

    The columns of the weights are those of z, r and the candidate, in that order.

    Args:
        reset_after: If false, the candidate takes (r * h) @ U, and there is no recurrent bias.
        The others: As in `LSTM`.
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
        reset_after: bool = True,
        use_cudnn: Any = "auto",
        **kwargs: Any,
    ) -> None:
        super().__init__(GRUCell, "gru_cell", own_arguments(locals()), **kwargs)
