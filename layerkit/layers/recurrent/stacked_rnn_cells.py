"""Several cells as one."""

from collections.abc import Sequence
from typing import Any

from layerkit.core.errors import ArgumentError
from layerkit.core.tree import flatten, is_nest
from layerkit.layers.core.wrapper import Holder, freeze_parts_if_frozen
from layerkit.layers.recurrent.cell_calls import (
    batch_size_from,
    build_cell,
    call_cell,
    checked_cell,
    initial_state_of,
)


class StackedRNNCells(Holder):
    """Cells that act as one, each feeding the next, for use in `RNN`.

    Args:
        cells: A list of cells, first to last.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Call arguments:
        inputs: One step, of shape `(batch, features)`.
        states: A list with each cell's states.
        training: Passed to the cells.

    Returns:
        The last cell's output, and the new states.
    """

    def __init__(self, cells: Sequence[Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not cells:
            raise ArgumentError("StackedRNNCells needs at least one cell")
        self.cells = [checked_cell(cell) for cell in cells]
        freeze_parts_if_frozen(self)

    @property
    def state_size(self) -> list[Any]:
        """Each cell's `state_size`."""
        return [cell.state_size for cell in self.cells]

    @property
    def output_size(self) -> Any:
        """The width of the last cell's output."""
        return _output_size(self.cells[-1])

    def get_initial_state(self, batch_size: Any = None, *, inputs: Any = None) -> list[Any]:
        """Each cell's initial state: a list, or one tensor for a cell that only states one size.

        Args:
            batch_size: The number of rows.
            inputs: A batch whose number of rows to take, in place of `batch_size`.
        """
        rows = batch_size_from(batch_size, inputs)
        states = [initial_state_of(cell, rows, self.dtype) for cell in self.cells]
        return [own[0] if _has_bare_state(cell) else own for cell, own in zip(self.cells, states)]

    def build(self, input_shape: Any) -> None:
        for cell in self.cells:
            build_cell(cell, input_shape)
            input_shape = (flatten(input_shape)[0], *flatten(_output_size(cell)))

    def call(self, inputs: Any, states: Any, training: bool = False, **kwargs: Any) -> Any:
        """One step: gives the last cell's output and the new states."""
        new_states = []
        for cell, own in zip(self.cells, states_by_cell(self, states)):
            inputs, own = call_cell(cell, inputs, own, **kwargs)
            new_states.append(own[0] if _has_bare_state(cell) else own)
        return inputs, new_states[0] if len(new_states) == 1 else new_states


def states_by_cell(layer: StackedRNNCells, states: Any) -> list[list[Any]]:
    """Takes the states nested in any way."""
    leaves = flatten(states)
    counts = [len(flatten(size)) for size in layer.state_size]
    if len(leaves) != sum(counts):
        raise ArgumentError(f"expected {counts} states for the cells, got {len(leaves)} in all")
    return [[leaves.pop(0) for _ in range(count)] for count in counts]


def _has_bare_state(cell: Any) -> bool:
    return not (hasattr(cell, "get_initial_state") or is_nest(cell.state_size))


def _output_size(cell: Any) -> Any:
    return getattr(cell, "output_size", None) or flatten(cell.state_size)[0]
