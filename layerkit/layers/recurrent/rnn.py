"""The layer that runs a cell along the time axis."""

import functools
from typing import Any

from layerkit import ops
from layerkit.core.context import depends_on
from layerkit.core.dim import agree, public_shape, shapes_agree
from layerkit.core.errors import ShapeError
from layerkit.core.functions import rules_for
from layerkit.core.pickling import note_moved_names
from layerkit.core.tensor import Tensor
from layerkit.core.trackable import Kind, Trackable
from layerkit.core.tree import flatten, map_nest, pack_like
from layerkit.core.validation import one_of, refuse
from layerkit.core.variable import Variable
from layerkit.layers.base import calling
from layerkit.layers.base.input_spec import InputSpec
from layerkit.layers.base.masks import SavesMaskSettings
from layerkit.layers.core.wrapper import Holder, freeze_parts_if_frozen
from layerkit.layers.recurrent.cell_calls import (
    as_states,
    batch_size_from,
    build_cell,
    call_cell,
    checked_cell,
    initial_state_of,
)
from layerkit.layers.recurrent.gated_cell import GatedCell, holding_dropout
from layerkit.layers.recurrent.stacked_rnn_cells import StackedRNNCells, states_by_cell
from layerkit.ops.nn.rnn_steps import reverse_time, scan_time


class RecurrentStates(Trackable):
    """A stateful layer's states, which are not among its weights."""

    _lk_kind = Kind.AUXILIARY

    def __init__(self, states: list[Any]) -> None:
        self.states = map_nest(lambda x: Variable(x, trainable=False, name="rnn_state"), states)


class SequenceLayer(Holder, SavesMaskSettings):
    """Passes its input's mask on, unless `supports_masking` is turned off, which is then saved."""

    supports_masking = True


class RNN(SequenceLayer):
    """Runs `output, states = cell(x, states)` for each step `x` of a sequence.

    Args:
        cell: A layer with `call(inputs, states)` and a `state_size`, and perhaps with
            `get_initial_state(batch_size)`. A list of cells is stacked.
        return_sequences: Whether to give every step's output, and not just the last.
        return_state: Whether the last states follow the output, in a tuple.
        go_backwards: Whether to start from the last step. Outputs come in the order in which they
            are made.
        stateful: Whether each batch starts from the last one's states, until `reset_state()`. It
            needs a fixed batch size.
        unroll: A hint that changes no result.
        zero_output_for_mask: Whether a masked step gives zeros, in a returned sequence.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Call arguments:
        sequences: Shape `(batch, steps, ...)`, or a nest of such tensors.
        initial_state: A list with a tensor for each state; by default, the cell's initial state.
        mask: The steps that count, `(batch, steps)`; by default, the input's own mask. A masked
            step keeps the states and repeats the output before it.
        training: Passed to the cell.

    Output shape:
        That of the cell's output, `(batch, ...)`, or with `return_sequences` `(batch, steps, ...)`.

    Example:
        ```python
        import layerkit as keras

        cells = [keras.layers.LSTMCell(16), keras.layers.GRUCell(4)]
        assert keras.layers.RNN(cells)(keras.ops.ones((2, 10, 8))).shape == (2, 4)
        ```
    """

    _lk_labels = {"_lk_carried": "_carried"}
    _lk_mixes_steps = True
    _lk_carried: RecurrentStates | None = None

    def __init__(
        self,
        cell: Any,
        return_sequences: bool = False,
        return_state: bool = False,
        go_backwards: bool = False,
        stateful: bool = False,
        unroll: bool = False,
        zero_output_for_mask: bool = False,
        **kwargs: Any,
    ) -> None:
        refuse("time_major", kwargs.pop("time_major", False), "transpose to (batch, time, ...)")
        super().__init__(**kwargs)
        if isinstance(cell, list | tuple):
            cell = StackedRNNCells(cell, dtype=self.dtype)
        self.cell = checked_cell(cell)
        self.return_sequences, self.return_state = return_sequences, return_state
        self.go_backwards, self.stateful, self.unroll = go_backwards, stateful, unroll
        self.zero_output_for_mask = zero_output_for_mask
        freeze_parts_if_frozen(self)

    @property
    def state_size(self) -> list[Any]:
        """The width of each state."""
        return as_states(self.cell.state_size)

    @property
    def states(self) -> list[Any] | None:
        """The variables that a built stateful layer carries from batch to batch, or None."""
        return None if self._lk_carried is None else self._lk_carried.states

    def get_initial_state(self, batch_size: Any = None, *, inputs: Any = None) -> list[Any]:
        """The states from which a sequence starts if the call gives none.

        Args:
            batch_size: The number of rows. As in Keras 2, a batch of inputs may stand here too.
            inputs: A batch whose number of rows to take, in place of `batch_size`.
        """
        batch_size = batch_size_from(batch_size, inputs)
        return initial_state_of(self.cell, batch_size, self.dtype)

    def _lk_zero_states(self, sequences_shape: tuple[Any, ...]) -> list[Any]:
        return self.get_initial_state(sequences_shape[0])

    def reset_state(self) -> None:
        """Sets a stateful layer's states to zeros."""
        for state in flatten(self.states or []):
            state.assign(ops.zeros_like(state))

    def reset_states(self) -> None:
        """The same as `reset_state`."""
        self.reset_state()

    def build(self, sequences_shape: Any, initial_state_shape: Any = None) -> None:
        shapes = []

        def of_one_step(shape: tuple[Any, ...]) -> tuple[Any, ...]:
            if len(shape) < 3:
                raise ShapeError(f"expected (batch, time, features), got shape {shape}")
            shapes.append(shape)
            return (shape[0], *shape[2:])

        build_cell(self.cell, calling.map_shapes(of_one_step, sequences_shape))
        if self.stateful:
            if shapes[0][0] is None:
                raise ShapeError(
                    f"a stateful layer needs a fixed batch size, got shape {shapes[0]}. Give it "
                    "with Input(shape, batch_size=...)."
                )
            states, stacked = self._lk_zero_states(shapes[0]), _is_stack(self)
            self._lk_carried = RecurrentStates(list(map(as_states, states)) if stacked else states)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        mask = mask_of_outputs(self, mask)
        return [mask, *[None] * len(self.state_size)] if self.return_state else mask

    def call(
        self, sequences: Any, initial_state: Any = None, mask: Any = None, training: bool = False
    ) -> Any:
        if type(sequences) is not Tensor and rules_for(sequences) is not None:
            from layerkit.layers.recurrent.ragged_sequences import call_on_padded

            return call_on_padded(
                lambda x, steps: RNN.call(self, x, initial_state, steps, training),
                *(sequences, mask, int(self.return_sequences), self.go_backwards),
            )
        shape = ops.shape(flatten(sequences)[0])
        if (mask := flatten(mask)[0]) is not None:
            mask = _step_mask(mask, shape)
        output, states = _run(
            *(self.cell, sequences, _first_states(self, shape, initial_state), mask, training),
            backwards=self.go_backwards,
            zero_masked=self.zero_output_for_mask and self.return_sequences,
            keeps_sequence=self.return_sequences,
        )
        if self.states is not None:
            for variable, state in zip(flatten(self.states), flatten(states)):
                variable.assign(state)
        return (output, *states) if self.return_state else output


def mask_of_outputs(layer: Any, mask: Any) -> Any:
    """The mask of a recurrent layer's sequence of outputs, if it gives one."""
    mask = flatten(mask)[0] if layer.return_sequences else None
    return ops.flip(mask, 1) if mask is not None and layer.go_backwards else mask


def _is_stack(layer: RNN) -> bool:
    return isinstance(layer.cell, StackedRNNCells)


def _first_states(layer: RNN, shape: tuple[Any, ...], given: Any) -> list[Any]:
    if layer.states is not None and not agree(rows := flatten(layer.states)[0].shape[0], shape[0]):
        raise ShapeError(f"this stateful layer takes batches of {rows} rows, got {shape[0]}")
    if given is None and layer.states is None:
        return layer._lk_zero_states(shape)
    states = as_states(layer.states if given is None else given)
    states = map_nest(lambda x: ops.convert_to_tensor(x, layer.dtype), states)
    if given is None and _is_stack(layer):  # which carries a list for each cell
        return pack_like(layer._lk_zero_states(shape), flatten(states))
    if given is not None and isinstance(layer.cell, GatedCell):
        wanted, got = (
            [ops.shape(x) for x in flatten(each)] for each in (layer._lk_zero_states(shape), states)
        )
        if len(wanted) != len(got) or not all(map(shapes_agree, wanted, got)):
            raise ShapeError(
                f"expected an initial_state of shapes {list(map(public_shape, wanted))}, "
                f"got {list(map(public_shape, got))}"
            )
    return states


def _step_mask(mask: Any, shape: tuple[Any, ...]) -> Any:
    mask = ops.convert_to_tensor(mask, "bool")
    if not shapes_agree(ops.shape(mask)[:2], shape[:2]):
        raise ShapeError(f"expected a mask of shape {public_shape(shape[:2])}, got {mask.shape}")
    return mask if mask.ndim == 2 else ops.any(mask, axis=tuple(range(2, mask.ndim)))


def _is_plain(cell: Any, kind: Any) -> bool:
    """Whether calling the cell would run layerkit's own step and nothing else."""
    own_call = isinstance(cell, kind) and type(cell).call.__module__.startswith("layerkit.")
    return own_call and cell.activity_regularizer is None


def _run(cell: Any, x: Any, states: list[Any], mask: Any, training: bool, **options: bool) -> Any:
    """Gives what `scan_time` gives, by the fastest way that the cell allows."""
    if _is_plain(cell, GatedCell):
        return cell._lk_run_sequence(x, states, mask, training, **options)
    if _is_plain(cell, StackedRNNCells):  # a whole sequence through each cell in turn
        depends_on(cell)
        new_states, backwards = [], options["backwards"]
        for index, own in enumerate(states_by_cell(cell, states)):
            inner = {"keeps_sequence": True} if index < len(cell.cells) - 1 else {}
            settings = {**options, **inner, "backwards": backwards}
            x, own = _run(cell.cells[index], x, own, mask, training, **settings)
            if backwards and mask is not None:
                mask = reverse_time(mask)
            backwards = False
            new_states.append(own)
        return x, pack_like(states, flatten(new_states))
    with holding_dropout():
        return scan_time(functools.partial(call_cell, cell), x, states, mask, **options)


_LAYER_ARGUMENTS = (
    *("return_sequences", "return_state", "go_backwards", "stateful", "unroll"),
    "activity_regularizer",
)


class _OfCell:
    """An argument of a layer that its cell keeps."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, layer: Any, _: type) -> Any:
        return self if layer is None else getattr(layer.cell, self.name)

    def __set__(self, layer: Any, value: Any) -> None:
        setattr(layer.cell, self.name, value)


class RNNWithOwnCell(RNN):
    """A layer that makes its cell from its own arguments."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.__module__.startswith("layerkit."):
            for name in calling.Signature(cls.__init__).names:
                if name not in (*_LAYER_ARGUMENTS, "use_cudnn"):
                    setattr(cls, name, _OfCell(name))

    def __init__(
        self, kind: type, cell_name: str, arguments: dict[str, Any], /, **kwargs: Any
    ) -> None:
        use_cudnn = one_of("use_cudnn", arguments.pop("use_cudnn", "auto"), ("auto", True, False))
        kwargs |= {name: arguments.pop(name) for name in _LAYER_ARGUMENTS if name in arguments}
        if "implementation" in kwargs:
            arguments["implementation"] = kwargs.pop("implementation")
        super().__init__(kind(**arguments, name=cell_name, dtype=kwargs.get("dtype")), **kwargs)
        self.use_cudnn = use_cudnn
        self.input_spec = InputSpec(ndim=3)

    def _lk_common_config(self) -> dict[str, Any]:
        options = {"unroll": self.unroll, "zero_output_for_mask": self.zero_output_for_mask}
        return {**super()._lk_common_config(), **options}


note_moved_names(__name__, "_Carried")
