"""Layers that run another layer in both directions, or at every step."""

import inspect
from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.core.dim import public_shape, shapes_agree
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.serialization import (
    custom_object_scope,
    is_built_in,
    registered_name,
    serialize,
)
from layerkit.core.tensor import Tensor
from layerkit.core.trackable import Trackable, walk
from layerkit.core.tree import flatten, map_nest
from layerkit.layers import calling
from layerkit.layers.core.passing import Wrapper
from layerkit.layers.layer import Layer
from layerkit.layers.recurrent.cells import as_states
from layerkit.layers.recurrent.rnn import _OverTime
from layerkit.ops.nn.rnn_steps import reverse_time

__all__ = ["Bidirectional", "TimeDistributed"]

_MERGES = {
    "concat": lambda a, b: ops.concatenate([a, b], axis=-1),
    "sum": ops.add,
    "mul": ops.multiply,
    "ave": lambda a, b: (a + b) / 2,
}


def _checked(layer: Any) -> Any:
    if not isinstance(layer, Layer):
        raise ArgumentError(f"expected a layer to wrap, got {layer!r:.80}")
    return layer


def _fresh_copy(layer: Layer, direction: str, **changes: Any) -> Any:
    """An unbuilt layer with the same config. The user's classes in it need not be registered."""
    owners = [node for node, _, _ in walk(layer) if isinstance(node, Trackable)]
    parts = [*owners, *[value for owner in owners for value in vars(owner).values()]]
    kinds = [part if inspect.isfunction(part) else type(part) for part in parts]
    custom = [x for x in kinds if inspect.isfunction(x) or hasattr(x, "from_config")]
    name = f"{direction}_{layer.name.removeprefix('forward_').removeprefix('backward_')}"
    config = {**_unshared(serialize(layer.get_config())), "name": name, **changes}
    with custom_object_scope({registered_name(x): x for x in custom if not is_built_in(x)}):
        return type(layer).from_config(config)


def _unshared(config: Any) -> Any:
    """Takes out of a new config what would have its cells found again, in place of made again."""
    for node, _, _ in list(walk(config)):
        if isinstance(node, dict):
            node.pop("shared_object_id", None)
    return config


class Bidirectional(_OverTime):
    """Runs a recurrent layer forwards and a second one backwards, and merges their outputs.

    Args:
        layer: The recurrent layer, which is copied.
        merge_mode: "concat", "sum", "mul", "ave", or None for both outputs.
        weights: The first values of the weights: the forward layer's and then the backward one's.
        backward_layer: A layer with `go_backwards=True` to use in place of a second copy.
    """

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
            if not hasattr(_checked(each), "go_backwards"):
                raise ArgumentError(f"expected a recurrent layer, got a {type(each).__name__}")
        self.forward_layer = _fresh_copy(layer, "forward")
        self.backward_layer = _checked(
            backward_layer or _fresh_copy(layer, "backward", go_backwards=True)
        )
        if self.forward_layer.go_backwards == self.backward_layer.go_backwards:
            raise ArgumentError("the two layers must differ in go_backwards")
        for name in ("stateful", "return_sequences", "return_state"):
            if getattr(layer, name) != getattr(self.backward_layer, name):
                raise ArgumentError(f"the two layers must agree in {name}")
        self.stateful, self.merge_mode = layer.stateful, merge_mode
        self.return_sequences, self.return_state = layer.return_sequences, layer.return_state
        for each in (self.forward_layer, self.backward_layer):
            each.zero_output_for_mask = self.return_sequences
        self._first_weights = list(weights or [])

    def get_config(self) -> dict[str, Any]:
        layers = {"layer": self.forward_layer, "backward_layer": self.backward_layer}
        return {**self._common_config(), "merge_mode": self.merge_mode, **serialize(layers)}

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
        if self._first_weights:
            self.set_weights(self._first_weights)
            self._first_weights = []

    def compute_mask(self, inputs: Any, previous_mask: Any) -> Any:
        mask = flatten(previous_mask)[0] if self.return_sequences else None
        return [mask, mask] if self.merge_mode is None else mask

    def call(
        self, sequences: Any, initial_state: Any = None, mask: Any = None, training: Any = None
    ) -> Any:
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


class TimeDistributed(Wrapper, _OverTime):
    """Applies a layer to every step of (batch, time, ...), as one batch of batch * time rows."""

    def build(self, input_shape: Any = None) -> None:
        def of_one_step(shape: tuple[Any, ...]) -> tuple[Any, ...]:
            if len(shape) < 3:
                raise ShapeError(f"expected (batch, time, ...) with at least 3 axes, got {shape}")
            return (None, *shape[2:])

        super().build(calling.map_shapes(of_one_step, input_shape))

    def call(self, inputs: Any, training: Any = None, mask: Any = None) -> Any:
        batch, steps, *step_shape = ops.shape(flatten(inputs)[0])

        def join(x: Tensor) -> Tensor:
            if not shapes_agree(ops.shape(x)[:2], (batch, steps)):
                wanted = public_shape((batch, steps))
                raise ShapeError(f"expected a shape that starts {wanted}, got {x.shape}")
            return ops.reshape(x, (batch * steps, *ops.shape(x)[2:]))

        options = {}
        # A mask of whole steps says nothing about what is inside one.
        if isinstance(mask, Tensor) and (mask.ndim > 2 or len(step_shape) == 1):
            if "mask" in self.layer._call_signature.names:
                options["mask"] = join(mask)
        outputs = self.layer(map_nest(join, inputs), **options)
        return map_nest(lambda y: ops.reshape(y, (batch, steps, *ops.shape(y)[1:])), outputs)
