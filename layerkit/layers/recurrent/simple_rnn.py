"""The fully connected recurrent layer, and its cell."""

from typing import Any

from layerkit.layers.recurrent.gated_cell import GatedCell, own_arguments
from layerkit.layers.recurrent.rnn import RNNWithOwnCell


class SimpleRNNCell(GatedCell):
    """One step of `SimpleRNN`, which describes the arguments."""

    _lk_cell_kind = "simple"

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
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(own_arguments(locals()), **kwargs)


class SimpleRNN(RNNWithOwnCell):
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
