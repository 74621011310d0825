"""A stack of layers."""

from collections.abc import Iterable, Mapping
from typing import Any

from layerkit.core.dtypes import FLOATS, STRING, floatx
from layerkit.core.errors import ArgumentError, StateError, SymbolicError
from layerkit.core.serialization import (
    custom_object_scope,
    deserialize,
    register_built_in,
    serialize,
    sharing_scope,
)
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor
from layerkit.layers import InputLayer, Layer
from layerkit.layers.calling import attach_masks, is_shape
from layerkit.layers.running import run
from layerkit.models.inputs import conform, match
from layerkit.models.model import Model, check_names, is_outside_call, takes
from layerkit.models.network import Network

__all__ = ["Sequential"]


class Sequential(Model):
    """Layers of which each takes the output of the one before.

    Start with an `Input`, and each layer is built as it is added. Otherwise all are built by
    `build(batch_shape)` or by the first call.
    """

    _untracked = frozenset({"_ends", "_input_layer", "_declared_input", "_names"})
    _held_layers: list[Layer]
    # The symbolic input and output. They become a Network only when one is needed, so that adding
    # a layer costs the same however many there are.
    _ends: Network | tuple[Any, Any] | None = None
    _input_layer: InputLayer | None = None
    _declared_input: SymbolicTensor | None = None  # unless it was only inferred

    def __init__(
        self,
        layers: Iterable[Any] | None = None,
        trainable: bool = True,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(trainable=trainable, name=name, **kwargs)
        self._cast_to = None  # the Input or the first layer knows better
        self._held_layers = []
        self._names: set[str] = set()  # all that were ever added, so that most need no search
        for layer in [layers] if isinstance(layers, Layer) else layers or ():
            self.add(layer)

    @property
    def _network(self) -> Network | None:  # type: ignore[override]
        if isinstance(self._ends, tuple):
            self._ends = Network(*self._ends)
        return self._ends

    @property
    def _network_layers(self) -> list[Layer]:  # type: ignore[override]
        return self._held_layers

    def add(self, layer: Any, rebuild: bool = True) -> None:
        """Puts a layer on the end. It is built at once if it can be, whatever `rebuild` says."""
        if isinstance(layer, SymbolicTensor) and layer._origin and not layer._origin[0].args:
            layer = layer._origin[0].operation
        if not isinstance(layer, Layer):
            hint = " Call the class to make one." if isinstance(layer, type) else ""
            raise ArgumentError(f"a Sequential holds layers, got {layer!r:.80}.{hint}")
        is_first = not self._held_layers and self._input_layer is None
        if isinstance(layer, InputLayer):
            if not is_first:
                raise ArgumentError("an Input can only be the first item of a Sequential")
            self._start_at(layer, declared=True)
            return
        if layer.name in self._names:
            check_names([layer, *self._held_layers])
        self._names.add(layer.name)
        if is_first and layer._input_shape_argument is not None:
            shape = layer._input_shape_argument
            self._start_at(InputLayer(batch_shape=shape, dtype=layer.dtype), declared=True)
        elif is_first and isinstance(layer, Model) and layer._network and len(layer.inputs) == 1:
            first = layer.inputs[0]
            self._start_at(InputLayer(batch_shape=first.shape, dtype=first.dtype), declared=False)
        if self._ends is not None:
            start, end = self._end_tensors()
            self._ends = (start, layer(end))
        self._held_layers.append(layer)
        self._mark_changed()
        self.built = self._ends is not None
        if self.built:
            self._state_grew()

    def pop(self, rebuild: bool = True) -> Layer:
        """Takes the last layer off, and gives it."""
        if not self._held_layers:
            raise StateError("the Sequential has no layer to pop")
        if (network := self._network) is not None:
            self._ends = (network.inputs, network.nodes[-1].args[0])
        self._mark_changed()
        return self._held_layers.pop()

    def _end_tensors(self) -> tuple[Any, Any]:
        ends: Any = self._ends
        return ends if isinstance(ends, tuple) else (ends.inputs, ends.outputs)

    def _start_at(self, layer: InputLayer, declared: bool) -> None:
        end = start = layer.output
        for later in self._held_layers:
            end = later(end)
        self._input_layer, self._ends = layer, (start, end)
        if declared:
            self._declared_input, self._converts_inputs = start, False

    def build(self, input_shape: Any = None) -> None:
        """Builds every layer for inputs of this shape, which includes the batch size."""
        if not self._held_layers:
            raise StateError(f"the Sequential {self.name!r} has no layers yet: add some first")
        if input_shape is None or not is_shape(input_shape):
            return  # several inputs, which only the first call can trace
        if self._input_layer is not None:
            known = self._input_layer.batch_shape
            pairs = zip(known[1:], input_shape[1:])
            fits = len(known) == len(input_shape) and all(a in (b, None) for a, b in pairs)
            if not fits and not self._first_dtypes:
                raise ArgumentError(f"cannot build for {input_shape}: the input has shape {known}")
            return
        try:
            layer = InputLayer(batch_shape=input_shape, dtype=self._likely_dtype())
            self._start_at(layer, declared=False)
        except Exception as error:
            # A layer may need values. If the fault is real, the call that follows will meet it.
            if not self._first_dtypes and not isinstance(error, SymbolicError):
                raise

    def _likely_dtype(self) -> str:
        """A float, unless the first layer takes text or ids: a saved model casts to this."""
        first: Layer = self
        while isinstance(first, Sequential) and first._held_layers:
            first = first._held_layers[0]
        takes_ids = first._cast_to is None or not first._converts_inputs
        for given in self._first_dtypes:
            if given == STRING or (takes_ids and given not in FLOATS):
                return str(given)
        return first.dtype if first.dtype in (*FLOATS, STRING) else floatx()

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        if is_outside_call(self, training):
            arguments = {"training": training, "mask": mask}
            return run(self, Sequential.call.__get__(self), (inputs,), arguments, True)
        if (expected := self._declared_input) is not None:
            given = inputs if type(inputs) is Tensor else match(expected, inputs)[0]
            inputs = conform(given, expected, check_sizes=False)
        inputs = attach_masks(inputs, mask) if mask is not None else inputs
        for layer in self._held_layers:
            inputs = layer(inputs)
        return inputs

    @property
    def layers(self) -> list[Layer]:
        """The layers in order, less the Input."""
        return list(self._held_layers)

    @layers.setter
    def layers(self, value: Any) -> None:
        Model.layers.fset(self, value)  # type: ignore[attr-defined]

    def get_build_config(self) -> dict[str, Any] | None:
        """The Input's shape and not the first batch's, which Keras would refuse."""
        if self._input_layer is None:
            return super().get_build_config()
        return {"input_shape": self._input_layer.batch_shape}

    def get_config(self) -> dict[str, Any]:
        if not takes(type(self), "layers"):
            return {key: item for key, item in Layer.get_config(self).items() if key != "layers"}
        start = [self._input_layer] if self._input_layer else []
        with sharing_scope():
            config = {**self._common_config(), "layers": serialize(start + self._held_layers)}
        if self._input_layer:
            config["build_input_shape"] = self._input_layer.batch_shape
        return config

    @classmethod
    def from_config(cls, config: Any, custom_objects: Mapping[str, Any] | None = None) -> Any:
        options = dict(config) if isinstance(config, dict) else {"layers": config}
        shape = options.pop("build_input_shape", None)
        with custom_object_scope(custom_objects), sharing_scope():
            layers = deserialize(options.pop("layers", []), "layers")
            model = cls(**deserialize(options))
        for layer in layers:
            model.add(layer)
        if shape and not model.built and model.layers:
            model.build(tuple(shape))
        return model

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_ends": self._network}


vars(Sequential.call)["runs_network"] = True
register_built_in("layers", {"Sequential": Sequential})
