"""The Bidirectional layer."""

from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.core.errors import ArgumentError
from layerkit.core.functions import rules_for
from layerkit.core.serialization import (
    custom_object_scope,
    custom_objects_in,
    serialize,
)
from layerkit.core.tensor import Tensor
from layerkit.core.trackable import find_all
from layerkit.layers.base.layer import Layer
from layerkit.layers.core.wrapper import checked_layer, freeze_parts_if_frozen
from layerkit.layers.recurrent.cell_calls import as_states
from layerkit.layers.recurrent.rnn import SequenceLayer, mask_of_outputs
from layerkit.ops.nn.rnn_steps import reverse_time

_MERGES = {
    "concat": lambda a, b: ops.concatenate([a, b], axis=-1),
    "sum": ops.add,
    "mul": ops.multiply,
    "ave": lambda a, b: (a + b) / 2,
}


def _fresh_copy(layer: Layer, direction: str, **changes: Any) -> Any:
    """An unbuilt layer with the same config. The user's classes in it need not be registered."""
    name = f"{direction}_{layer.name.removeprefix('forward_').removeprefix('backward_')}"
    config = {**_unshared(serialize(layer.get_config())), "name": name, **changes}
    with custom_object_scope(custom_objects_in(layer)):
        return type(layer).from_config(config)


def _unshared(config: Any) -> Any:
    """Takes out of a new config what would have its cells found again, in place of made again."""
    for entry in find_all(config, dict):
        entry.pop("shared_object_id", None)
    return config


class Bidirectional(SequenceLayer):
    """Runs a recurrent layer forwards and a second one backwards, and merges their outputs.

    Args:
        layer: The recurrent layer. It is copied, with new weights, for each direction.
        merge_mode: "concat", "sum", "mul", "ave", or None for both outputs.
        weights: The first values of the weights: the forward layer's and then the backward one's.
        backward_layer: A layer with `go_backwards=True` to use in place of a second copy.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Call arguments:
        sequences: Shape `(batch, steps, features)`.
        initial_state: A list of the forward layer's states and then the backward one's.
        mask: The steps that count, `(batch, steps)`; by default, the input's own mask. In a
            returned sequence, a masked step gives zeros.
        training: Whether dropout is on.

    Output shape:
        The layer's, with twice the width for "concat". Returned sequences are in the input's order.
        With `return_state`, the forward and then the backward states follow.

    Example:
        ```python
        import layerkit as keras

        both = keras.layers.Bidirectional(keras.layers.LSTM(16))
        assert both(keras.ops.ones((2, 10, 8))).shape == (2, 32)
        ```
    """

    _lk_labels = {"_lk_first_weights": "_first_weights"}

    def __init__(
        self,
        layer: Any,
        merge_mode: str | None = "concat",
        weights: Sequence[Any] | None = None,
        backward_layer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if merge_mode not in (*_MERGES, None):
            raise ArgumentError(
                f"merge_mode must be None or in {list(_MERGES)}, got {merge_mode!r}"
            )
        for each in (layer, backward_layer or layer):
            if not hasattr(checked_layer(self, each), "go_backwards"):
                raise ArgumentError(f"expected a recurrent layer, got a {type(each).__name__}")
        self.forward_layer = _fresh_copy(layer, "forward")
        self.backward_layer = backward_layer or _fresh_copy(layer, "backward", go_backwards=True)
        if self.forward_layer.go_backwards == self.backward_layer.go_backwards:
            raise ArgumentError("the two layers must differ in go_backwards")
        for name in ("stateful", "return_sequences", "return_state"):
            if getattr(layer, name) != getattr(self.backward_layer, name):
                raise ArgumentError(f"the two layers must agree in {name}")
        self.stateful, self.merge_mode = layer.stateful, merge_mode
        self.return_sequences, self.return_state = layer.return_sequences, layer.return_state
        for each in (self.forward_layer, self.backward_layer):
            each.zero_output_for_mask = self.return_sequences
        self._lk_first_weights = list(weights or [])
        freeze_parts_if_frozen(self)

    def get_config(self) -> dict[str, Any]:
        layers = {"layer": self.forward_layer, "backward_layer": self.backward_layer}
        return {**self._lk_common_config(), "merge_mode": self.merge_mode, **serialize(layers)}

    @property
    def states(self) -> tuple[Any, ...] | None:
        """A stateful layer's states: the forward ones and then the backward ones."""
        if self.forward_layer.states is None:
            return None
        return (*self.forward_layer.states, *self.backward_layer.states)

    def reset_state(self) -> None:
        """Sets a stateful layer's states to zeros."""
        self.forward_layer.reset_state()
        self.backward_layer.reset_state()

    def reset_states(self) -> None:
        """The same as `reset_state`."""
        self.reset_state()

    def build(self, sequences_shape: Any, initial_state_shape: Any = None) -> None:
        for layer in (self.forward_layer, self.backward_layer):
            if not layer.built:
                layer.build(sequences_shape)
        if self._lk_first_weights:
            self.set_weights(self._lk_first_weights)
            self._lk_first_weights = []

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        mask = mask_of_outputs(self.forward_layer, mask)
        return [mask, mask] if self.merge_mode is None else mask

    def call(
        self, sequences: Any, initial_state: Any = None, mask: Any = None, training: Any = None
    ) -> Any:
        if type(sequences) is not Tensor and rules_for(sequences) is not None:
            from layerkit.layers.recurrent.ragged_sequences import call_on_padded

            count = self.return_sequences * (2 if self.merge_mode is None else 1)
            return call_on_padded(
                lambda x, steps: Bidirectional.call(self, x, initial_state, steps, training),
                *(sequences, mask, count, self.forward_layer.go_backwards),
            )
        first_states: list[Any] = [None, None]
        if initial_state is not None:
            half = len(given := as_states(initial_state)) // 2
            first_states = [given[:half], given[half:]]
        forward, backward = (
            as_states(layer(sequences, initial_state=states, mask=mask))
            for layer, states in zip((self.forward_layer, self.backward_layer), first_states)
        )
        outputs = [forward[0], reverse_time(backward[0]) if self.return_sequences else backward[0]]
        if self.merge_mode is not None:
            outputs = [_MERGES[self.merge_mode](*outputs)]
        outputs += forward[1:] + backward[1:]
        return outputs[0] if len(outputs) == 1 else tuple(outputs)
