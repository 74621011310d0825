"""The LSTM layer, and its cell."""

from typing import Any

from layerkit.layers.recurrent.gated_cell import GatedCell, own_arguments
from layerkit.layers.recurrent.rnn import RNNWithOwnCell


class LSTMCell(GatedCell):
    """One step of long short-term memory, for use in `RNN`:

    ```text
    i, f, g, o = split(x @ kernel + h @ recurrent_kernel + bias)
    c = gate(f) * c + gate(i) * activation(g)
    h = gate(o) * activation(c)
    ```

    `gate` is `recurrent_activation`. The output is `h`.

    Args:
        units: The width of the output, and of each state.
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
        kernel_constraint: Applied to `kernel` after each update.
        recurrent_constraint: Applied to `recurrent_kernel` after each update.
        bias_constraint: Applied to the bias after each update.
        dropout: The share of the input's features that training drops, the same at every step.
        recurrent_dropout: The share of `h` that training drops before its product, the same at
            every step.
        seed: Starts the layer's own random stream.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Call arguments:
        inputs: The step `x`, of shape `(batch, features)`.
        states: `[h, c]`, each `(batch, units)`.
        training: Whether dropout is on.

    Returns:
        The output `h`, of shape `(batch, units)`, and the new states.
    """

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
    """Long short-term memory, run along a sequence. At each step `x`:

    ```text
    i, f, g, o = split(x @ kernel + h @ recurrent_kernel + bias)
    c = gate(f) * c + gate(i) * activation(g)
    h = gate(o) * activation(c)
    ```

    `gate` is `recurrent_activation`. The output is `h`.

    Args:
        units: The width of the output, and of each state.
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
        unroll: A hint that changes no result.
        use_cudnn: A hint that changes no result: "auto", True or False.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Call arguments:
        sequences: Shape `(batch, steps, features)`.
        initial_state: `[h, c]`, each `(batch, units)`; by default, zeros.
        mask: The steps that count, `(batch, steps)`; by default, the input's own mask. A masked
            step keeps the states and repeats the output before it.
        training: Whether dropout is on.

    Output shape:
        `(batch, units)`, or with `return_sequences` `(batch, steps, units)`. Each state is
        `(batch, units)`.

    Example:
        ```python
        import layerkit as keras

        x = keras.random.normal((4, 10, 8))
        assert keras.layers.LSTM(16)(x).shape == (4, 16)
        steps, h, c = keras.layers.LSTM(16, return_sequences=True, return_state=True)(x)
        assert steps.shape == (4, 10, 16)
        ```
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
