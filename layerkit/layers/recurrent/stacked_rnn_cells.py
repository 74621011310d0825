"""Several cells as one."""

from collections.abc import Sequence
from typing import Any

from layerkit.core.errors import ArgumentError
from layerkit.core.tree import flatten
from layerkit.layers.base.layer import Layer
from layerkit.layers.recurrent.cell_calls import (
    build_cell,
    call_cell,
    checked_cell,
    initial_state_of,
)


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

    def call(self, inputs: Any, states: Any, training: bool = False, **kwargs: Any) -> Any:
        """One step: gives the last cell's output and the new states."""
        new_states = []
        for cell, own in zip(self.cells, states_by_cell(self, states)):
            inputs, own = call_cell(cell, inputs, own, **kwargs)
            new_states.append(own)
        return inputs, new_states[0] if len(new_states) == 1 else new_states


def states_by_cell(layer: StackedRNNCells, states: Any) -> list[list[Any]]:
    """Takes the states nested in any way."""
    leaves = flatten(states)
    counts = [len(flatten(size)) for size in layer.state_size]
    if len(leaves) != sum(counts):
        raise ArgumentError(f"expected {counts} states for the cells, got {len(leaves)} in all")
    return [[leaves.pop(0) for _ in range(count)] for count in counts]


def _output_size(cell: Any) -> Any:
    return getattr(cell, "output_size", None) or flatten(cell.state_size)[0]
