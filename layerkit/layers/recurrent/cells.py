"""The cells: one step of a recurrent layer."""

from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.core.errors import ArgumentError
from layerkit.core.tree import flatten, is_nest, map_nest
from layerkit.layers.layer import Layer
from layerkit.layers.recurrent.gated import _GatedCell, own_arguments

__all__ = ["GRUCell", "LSTMCell", "SimpleRNNCell", "StackedRNNCells"]


class SimpleRNNCell(_GatedCell):
    """One step of `SimpleRNN`, which describes the arguments."""

    _kind = "simple"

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


class LSTMCell(_GatedCell):
    """One step of `LSTM`, which describes the arguments. The states are [h, c]."""

    _kind = "lstm"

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


class GRUCell(_GatedCell):
    """One step of `GRU`, which describes the arguments."""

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
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        reset_after: bool = True,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(own_arguments(locals()), **kwargs)
        self._kind = "gru_reset_after" if reset_after else "gru_reset_before"


class StackedRNNCells(Layer):
    """Cells that act as one, each feeding the next. The states are a list with each cell's."""

    def __init__(self, cells: Sequence[Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not cells:
            raise ArgumentError("StackedRNNCells needs at least one cell")
        self.cells = [checked_cell(cell) for cell in cells]

    @property
    def state_size(self) -> list[Any]:
        """Each cell's `state_size`."""
        return [cell.state_size for cell in self.cells]

    @property
    def output_size(self) -> Any:
        """The width of the last cell's output."""
        return _output_size(self.cells[-1])

    def get_initial_state(self, batch_size: Any = None) -> list[Any]:
        """Each cell's initial state."""
        return [initial_state_of(cell, batch_size, self.dtype) for cell in self.cells]

    def build(self, input_shape: Any) -> None:
        for cell in self.cells:
            build_cell(cell, input_shape)
            input_shape = (flatten(input_shape)[0], *flatten(_output_size(cell)))

    def _states_by_cell(self, states: Any) -> list[list[Any]]:
        """Takes the states nested in any way."""
        leaves = flatten(states)
        counts = [len(flatten(size)) for size in self.state_size]
        if len(leaves) != sum(counts):
            raise ArgumentError(f"expected {counts} states for the cells, got {len(leaves)} in all")
        return [[leaves.pop(0) for _ in range(count)] for count in counts]

    def call(self, inputs: Any, states: Any, training: bool = False, **kwargs: Any) -> Any:
        """One step: gives the last cell's output and the new states."""
        new_states = []
        for cell, own in zip(self.cells, self._states_by_cell(states)):
            inputs, own = call_cell(cell, inputs, own, **kwargs)
            new_states.append(own)
        return inputs, new_states[0] if len(new_states) == 1 else new_states


def checked_cell(cell: Any) -> Any:
    for name in ("call", "state_size"):
        if getattr(cell, name, None) is None:
            raise ArgumentError(
                f"a cell needs a `call(inputs, states)` method and a `state_size`, but {cell!r} "
                f"has no `{name}`"
            )
    return cell


def _output_size(cell: Any) -> Any:
    return getattr(cell, "output_size", None) or flatten(cell.state_size)[0]


def build_cell(cell: Any, input_shape: Any) -> None:
    if isinstance(cell, Layer) and not cell.built:
        cell.build(input_shape)


def initial_state_of(cell: Any, batch_size: Any, dtype: str) -> list[Any]:
    if hasattr(cell, "get_initial_state"):
        return as_states(cell.get_initial_state(batch_size=batch_size))
    return map_nest(lambda size: ops.zeros((batch_size, size), dtype), as_states(cell.state_size))


def as_states(states: Any) -> list[Any]:
    return list(states) if isinstance(states, list | tuple) else [states]


def call_cell(cell: Any, inputs: Any, states: list[Any], **kwargs: Any) -> tuple[Any, list[Any]]:
    result = (cell if callable(cell) else cell.call)(inputs, states, **kwargs)
    if not (is_nest(result) and len(result) == 2):
        raise ArgumentError(f"a cell must return (output, new_states), got {result!r:.80}")
    return result[0], as_states(result[1])
