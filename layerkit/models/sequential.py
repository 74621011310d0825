"""A stack of layers."""

from collections.abc import Iterable, Mapping
from typing import Any

from layerkit.core.dtypes import FLOATS, STRING, floatx
from layerkit.core.errors import ArgumentError, StateError, SymbolicError
from layerkit.core.foreign import refuse_foreign
from layerkit.core.serialization import (
    custom_object_scope,
    deserialize,
    serialize,
    sharing_scope,
)
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor
from layerkit.core.tracebacks import with_short_traceback
from layerkit.core.trackable import Kind, mark_changed, state_grew
from layerkit.layers.base.advice import advise_on_padded_outputs
from layerkit.layers.base.calling import attach_masks, is_shape
from layerkit.layers.base.layer import Layer
from layerkit.layers.base.running import run
from layerkit.layers.core.input_layer import InputLayer
from layerkit.layers.core.wrapper import freeze_parts_if_frozen
from layerkit.models.inputs import conform, match
from layerkit.models.model import Model, check_names, is_outside_call, takes
from layerkit.models.state import ModelState


class Sequential(Model):
    """Layers of which each takes the output of the one before.

    Start with an `Input`, and each layer is built as it is added. Otherwise all are built by
    `build(batch_shape)` or by the first call.

    Args:
        layers: The layers, in order. The first item may be an `Input`.
        trainable: False freezes them all.
        name: The model's name.
        **kwargs: `Layer`'s other arguments.

    Example:
        ```python
        import layerkit as keras

        model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(8, activation="relu")])
        model.add(keras.layers.Dense(3, activation="softmax"))
        assert model.output_shape == (None, 3)
        ```
    """

    _lk_kind = Kind.SEQUENTIAL

    @with_short_traceback
    def __init__(
        self,
        layers: Iterable[Any] | None = None,
        trainable: bool = True,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        if isinstance(trainable, Layer):
            raise ArgumentError("a Sequential takes its layers in one list: Sequential([a, b])")
        super().__init__(trainable=trainable, name=name, **kwargs)
        self._lk_layer.cast_to = None  # the Input or the first layer knows better
        for layer in [layers] if isinstance(layers, Layer) else layers or ():
            self.add(layer)
        freeze_parts_if_frozen(self)

    @with_short_traceback
    def add(self, layer: Any, rebuild: bool = True) -> None:
        """Puts a layer on the end, and builds it if the input's shape is known.

        Args:
            layer: A layer, a model, or as the first item an `Input`.
            rebuild: Keras's hint about speed, which changes nothing.
        """
        if isinstance(layer, SymbolicTensor) and layer._origin and not layer._origin[0].args:
            layer = layer._origin[0].operation
        if not isinstance(layer, Layer):
            refuse_foreign(layer, "a layer")
            hint = " Call the class to make one." if isinstance(layer, type) else ""
            if isinstance(layer, SymbolicTensor):
                hint = " Add the layer without calling it, or use Model(inputs, outputs)."
            raise ArgumentError(f"a Sequential holds layers, got {layer!r:.80}.{hint}")
        state = self._lk_model
        is_first = not state.layers and state.input_layer is None
        if isinstance(layer, InputLayer):
            if not is_first:
                raise ArgumentError("an Input can only be the first item of a Sequential")
            _start_at(self, layer, declared=True)
            return
        if layer.name in state.names:
            check_names([layer, *state.layers])
        state.names.add(layer.name)
        if is_first and layer._lk_layer.input_shape_argument is not None:
            shape = layer._lk_layer.input_shape_argument
            _start_at(self, InputLayer(batch_shape=shape, dtype=layer.dtype), declared=True)
        elif is_first and isinstance(layer, Model) and layer._lk_network and len(layer.inputs) == 1:
            first = layer.inputs[0]
            _start_at(self, InputLayer(batch_shape=first.shape, dtype=first.dtype), declared=False)
        if (ends := _end_tensors(state)) is not None:
            state.ends = (ends[0], layer(ends[1]))
        state.layers.append(layer)
        mark_changed(self)
        self.built = ends is not None
        if self.built:
            state_grew(self)

    def pop(self, rebuild: bool = True) -> Layer:
        """Takes the last layer off, and gives it.

        Args:
            rebuild: Keras's hint about speed, which changes nothing.
        """
        if not self._lk_model.layers:
            raise StateError("the Sequential has no layer to pop")
        if (network := self._lk_network) is not None:
            self._lk_model.ends = (network.inputs, network.nodes[-1].args[0])
        mark_changed(self)
        return self._lk_model.layers.pop()

    @with_short_traceback
    def build(self, input_shape: Any = None) -> None:
        """Builds every layer for inputs of this shape, which includes the batch size."""
        if not self._lk_model.layers:
            raise StateError(f"the Sequential {self.name!r} has no layers yet: add some first")
        if input_shape is None or not is_shape(input_shape):
            return  # several inputs, which only the first call can trace
        if self._lk_model.input_layer is not None:
            known = self._lk_model.input_layer.batch_shape
            pairs = zip(known[1:], input_shape[1:])
            fits = len(known) == len(input_shape) and all(a in (b, None) for a, b in pairs)
            if not fits and not self._lk_layer.first_dtypes:
                raise ArgumentError(f"cannot build for {input_shape}: the input has shape {known}")
            return
        try:
            layer = InputLayer(batch_shape=input_shape, dtype=_likely_dtype(self))
            _start_at(self, layer, declared=False)
        except Exception as error:
            # A layer may need values. If the fault is real, the call that follows will meet it.
            if not self._lk_layer.first_dtypes and not isinstance(error, SymbolicError):
                raise

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        if is_outside_call(self, training):
            arguments = {"training": training, "mask": mask}
            return run(self, Sequential.call.__get__(self), (inputs,), arguments, True)
        if (expected := self._lk_model.declared_input) is not None:
            given = inputs if type(inputs) is Tensor else match(expected, inputs)[0]
            inputs = conform(given, expected, check_sizes=False)
        inputs = attach_masks(inputs, mask) if mask is not None else inputs
        for layer in self._lk_model.layers:
            inputs = layer(inputs)
        if training:
            advise_on_padded_outputs(self, inputs)
        return inputs

    def predict_proba(self, x: Any, batch_size: int | None = None, verbose: Any = 0) -> Any:
        """Keras 2's name for `predict`.

        Args:
            x: The inputs, in any form that `fit` takes.
            batch_size: The rows in a step, 32 by default. Batches that `x` gives keep their size.
            verbose: 0 for silence, 1 or "auto" for a progress bar, 2 for one line at the end.
        """
        return self.predict(x, batch_size, verbose)

    def predict_classes(self, x: Any, batch_size: int | None = None, verbose: Any = 0) -> Any:
        """Keras 2's: the best class for each row, or for one unit whether it is above 0.5.

        Args:
            x: The inputs, in any form that `fit` takes.
            batch_size: The rows in a step, 32 by default. Batches that `x` gives keep their size.
            verbose: 0 for silence, 1 or "auto" for a progress bar, 2 for one line at the end.
        """
        scores = self.predict(x, batch_size, verbose)
        return scores.argmax(-1) if scores.shape[-1] > 1 else (scores > 0.5).astype("int32")

    @property
    def layers(self) -> list[Layer]:
        """The layers in order, less the Input."""
        return list(self._lk_model.layers)

    @layers.setter
    def layers(self, value: Any) -> None:
        Model.layers.fset(self, value)  # type: ignore[attr-defined]

    def get_build_config(self) -> dict[str, Any] | None:
        """The Input's shape and not the first batch's, which Keras would refuse."""
        if self._lk_model.input_layer is None:
            return super().get_build_config()
        return {"input_shape": self._lk_model.input_layer.batch_shape}

    def get_config(self) -> dict[str, Any]:
        if not takes(type(self), "layers"):
            return {key: item for key, item in Layer.get_config(self).items() if key != "layers"}
        first = self._lk_model.input_layer
        with sharing_scope():
            layers = serialize([*filter(None, [first]), *self._lk_model.layers])
            config = {**self._lk_common_config(), "layers": layers}
        if first is not None:
            config["build_input_shape"] = first.batch_shape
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


def _end_tensors(state: ModelState) -> tuple[Any, Any] | None:
    if state.ends is not None or state.network is None:
        return state.ends
    return state.network.inputs, state.network.outputs


def _start_at(model: Sequential, layer: InputLayer, declared: bool) -> None:
    state = model._lk_model
    end = start = layer.output
    for later in state.layers:
        end = later(end)
    state.input_layer, state.ends = layer, (start, end)
    if declared:
        state.declared_input, model._lk_layer.converts_inputs = start, False


def _likely_dtype(model: Sequential) -> str:
    """A float, unless the first layer takes text or ids: a saved model casts to this."""
    first: Layer = model
    while isinstance(first, Sequential) and first._lk_model.layers:
        first = first._lk_model.layers[0]
    takes_ids = first._lk_layer.cast_to is None or not first._lk_layer.converts_inputs
    for given in model._lk_layer.first_dtypes:
        if given == STRING or (takes_ids and given not in FLOATS):
            return str(given)
    return first.dtype if first.dtype in (*FLOATS, STRING) else floatx()
