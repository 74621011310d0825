"""Model: a layer that can be trained, saved and exported."""

import collections
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from layerkit.console.output import say
from layerkit.core.context import context
from layerkit.core.errors import ArgumentError, UnsupportedError
from layerkit.core.pickling import fill_record, flatten_record, is_built_in, note_moved_names
from layerkit.core.serialization import (
    custom_object_scope,
    deserialize,
    serialize,
)
from layerkit.core.strategy import current_strategy
from layerkit.core.symbolic import Node, SymbolicTensor
from layerkit.core.tracebacks import with_short_traceback
from layerkit.core.trackable import Edges, Kind, find_all, mark_changed, remembered, state_grew
from layerkit.core.tree import flatten, sorted_leaves
from layerkit.core.validation import one_of
from layerkit.distribution.group import is_chief, on_chief
from layerkit.layers.base.advice import advise_on_padded_outputs
from layerkit.layers.base.base_layer import is_between_layers
from layerkit.layers.base.calling import attach_masks
from layerkit.layers.base.layer import Layer, Replaceable
from layerkit.layers.base.network import Network, names_of, operation_key, operations_in_order
from layerkit.layers.base.nodes import NoHistoryError
from layerkit.layers.base.running import run
from layerkit.layers.core.input_layer import InputLayer
from layerkit.layers.core.side_outputs import AddLoss, AddMetric
from layerkit.models import text_split
from layerkit.models.connecting import connect, with_sides
from layerkit.models.inputs import conform, match, unwrapped
from layerkit.models.state import SAVED_FIELDS, ModelState
from layerkit.training.explaining import Explainable
from layerkit.training.trainer import Trainer


class Model(Trainer, Explainable):
    """A layer with `fit`, `predict`, `save` and `summary`.

    Make one as `Model(inputs, outputs)` from symbolic tensors, each alone or in lists and dicts, or
    subclass it and define `call`. The tensors may lie in the middle of other models, nested ones
    too, and the new model shares their layers.

    Args:
        *args: `inputs`, `outputs` and `name`, in that order. A subclass needs none.
        **kwargs: The same by keyword, and `Layer`'s arguments.

    Example:
        ```python
        import layerkit as keras

        inputs = keras.Input((4,))
        hidden = keras.layers.Dense(8, activation="relu")(inputs)
        model = keras.Model(inputs, keras.layers.Dense(1)(hidden))

        class Regressor(keras.Model):  # the same, as a subclass
            def __init__(self):
                super().__init__()
                self.hidden = keras.layers.Dense(8, activation="relu")
                self.head = keras.layers.Dense(1)

            def call(self, inputs):
                return self.head(self.hidden(inputs))

        x = keras.ops.ones((2, 4))
        assert model(x).shape == Regressor()(x).shape == (2, 1)
        ```
    """

    _lk_family = "models"
    _lk_kind = Kind.MODEL
    _lk_untracked = frozenset({"_lk_model"})
    _lk_model: ModelState

    @Replaceable
    def distribute_strategy(self) -> Any:
        """The current `tf.distribute` strategy, or None in a program that uses no `tf`."""
        return current_strategy()

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        is_functional = cls is Model and (args or "inputs" in kwargs)
        model = super().__new__(Functional if is_functional else cls, *args, **kwargs)
        vars(model)["_lk_model"] = ModelState()
        return model

    @with_short_traceback
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if len(args) > 3:
            raise ArgumentError(f"Model takes inputs, outputs and a name; got {len(args)} values")
        if len(args) == 1 and (args[0] is self or isinstance(args[0], str)):
            args = ()  # Keras ignores it, and much-copied tutorials pass one or the other
        kwargs.update(zip(("inputs", "outputs", "name"), args))
        inputs, outputs = kwargs.pop("inputs", None), kwargs.pop("outputs", None)
        if (inputs is None) != (outputs is None):
            raise ArgumentError("Model needs both `inputs` and `outputs`, or neither in a subclass")
        super().__init__(**kwargs)
        if inputs is None:
            return
        _adopt(self, connect(inputs, outputs))
        if type(self).call is Model.call:  # each Input says what to convert its data to
            self._lk_layer.converts_inputs, self._lk_layer.cast_to = False, None
        if "trainable" in kwargs:
            self.trainable = kwargs["trainable"]
        self.built = self.built or not self._lk_methods.build
        state_grew(self)

    @property
    def _lk_network(self) -> Network | None:
        return self._lk_model.current_network()

    def _lk_edges(self) -> Edges:
        edges, layers = super()._lk_edges(), self._lk_model.layers
        return [("layers", layers), *edges] if layers else edges

    def _lk_text_split(self) -> text_split.NetworkSplit | None:
        network, state = self._lk_network, self._lk_model
        if network is None or network.sides or not is_built_in(type(self).call):
            return None
        if state.text_split is None or state.text_split[0] is not network:
            state.text_split = (network, text_split.split(network))
        return state.text_split[1]

    def _lk_slice_rows(self, batch: Any, rows: int) -> int:
        from layerkit.models.slicing import rows_at_once

        return rows_at_once(self, batch, rows)

    def _lk_save(self) -> dict[str, Any]:
        self._lk_model.current_network()
        return flatten_record(super()._lk_save(), "model", SAVED_FIELDS)

    def _lk_load(self, state: dict[str, Any]) -> None:
        self._lk_model = fill_record(ModelState(), state, SAVED_FIELDS)
        super()._lk_load(state)

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        """Runs the layers between the model's inputs and outputs. Subclasses override it."""
        if (network := self._lk_model.current_network()) is None:
            raise UnsupportedError(
                f"{type(self).__name__} must define call(self, inputs), or be given `inputs` and "
                "`outputs`"
            )
        if is_outside_call(self, training):
            arguments = {"training": training, "mask": mask}
            return run(self, Model.call.__get__(self), (inputs,), arguments, True)
        values = list(map(conform, match(network.inputs, inputs), network.sources))
        if mask is not None:
            values = list(map(attach_masks, values, match(network.inputs, mask)))
        outputs = unwrapped(network.run(values))
        if training:
            advise_on_padded_outputs(self, outputs)
        return outputs

    def add_loss(self, loss: Any) -> None:
        """Adds a scalar to this call's loss, or a symbolic tensor's mean to that of every call."""
        if _is_for_graph(self, loss):
            add_side_outputs(self, [AddLoss()(loss)])
        else:
            super().add_loss(loss)

    def add_metric(self, value: Any, name: str | None = None, aggregation: Any = None) -> None:
        """As on a layer. A symbolic `value` is reported, under `name`, for every call."""
        if _is_for_graph(self, value):
            add_side_outputs(self, [AddMetric(aggregation, name)(value)])
        else:
            super().add_metric(value, name, aggregation)

    @property
    def layers(self) -> list[Layer]:
        """The layers that the model holds directly."""
        return list(
            remembered(self, _own_layers) if self._lk_network is None else self._lk_model.all_layers
        )

    @layers.setter
    def layers(self, _: Any) -> None:
        raise ReservedNameError("`layers` is Model's own attribute: keep yours under another name")

    @Replaceable
    def operations(self) -> list[Any]:
        """The layers, and a record with a `name`, `input` and `output` for each call of an op."""
        network = _network_for(self, "operations")
        names = names_of(network)
        return [
            OpCall(names[id(x)], unwrapped(x.inputs), x.outputs) if type(x) is Node else x
            for x in operations_in_order(network)
        ]

    def get_layer(self, name: str | None = None, index: int | None = None) -> Any:
        """One of the model's `layers`, by name or by place.

        Args:
            name: The layer's name.
            index: Its place in `layers`, in place of a name. A negative one counts from the end.
        """
        layers = self.layers
        if (name is None) == (index is None):
            raise ArgumentError("get_layer takes either `name` or `index`")
        if index is not None:
            if not -len(layers) <= index < len(layers):
                raise ArgumentError(f"there is no layer {index}: the model has {len(layers)}")
            return layers[index]
        for layer in layers:
            if layer.name == name:
                return layer
        raise ArgumentError(f"there is no layer {name!r} among {[x.name for x in layers]}")

    @property
    def input(self) -> Any:
        """The symbolic inputs, nested as they were given."""
        return super().input if self._lk_network is None else self._lk_network.inputs

    @property
    def output(self) -> Any:
        """The symbolic outputs, nested as they were given."""
        return super().output if self._lk_network is None else self._lk_network.outputs

    @Replaceable
    def inputs(self) -> list[Any]:
        """The symbolic inputs as a list, with a dict's in the order of its keys."""
        return list(_network_for(self, "inputs").sources)

    @Replaceable
    def outputs(self) -> list[Any]:
        """The symbolic outputs as a list, with a dict's in the order of its keys."""
        return sorted_leaves(_network_for(self, "outputs").outputs)

    @Replaceable
    def input_shape(self) -> Any:
        """The shape of the input, or a list of them."""
        return unwrapped([x.shape for x in _network_for(self, "input_shape").sources])

    @Replaceable
    def output_shape(self) -> Any:
        """The shape of the output, or a list of them."""
        outputs = sorted_leaves(_network_for(self, "output_shape").outputs)
        return unwrapped([x.shape for x in outputs])

    @Replaceable
    def output_names(self) -> list[str]:
        """For each output, the name of the layer that gives it."""
        network = _network_for(self, "output_names")
        operations = [operation_key(x._origin[0]) for x in flatten(network.outputs)]
        names = names_of(network) if Node in map(type, operations) else {}
        return [names.get(id(operation)) or operation.name for operation in operations]

    @with_short_traceback
    def summary(
        self,
        line_length: int | None = None,
        positions: Sequence[float] | None = None,
        print_fn: Callable[[str], Any] | None = None,
        expand_nested: bool = False,
        show_trainable: bool = False,
        layer_range: Sequence[str] | None = None,
    ) -> None:
        """Prints a table of the layers, with their output shapes and numbers of parameters.

        Args:
            line_length: The table's width. By default it fits its contents.
            positions: Where each column ends, as fractions of the width.
            print_fn: Is given each line, in place of `print`.
            expand_nested: Whether the layers of nested models are listed too.
            show_trainable: Whether a column says which layers are trained.
            layer_range: Patterns for the names of the first and the last layer to show.
        """
        if print_fn or is_chief():
            from layerkit.models.summary import print_summary

            print_summary(
                self, line_length, positions, print_fn, expand_nested, show_trainable, layer_range
            )

    def get_state_tree(self, value_format: str = "backend_tensor") -> dict[str, Any]:
        """The values of all the variables, in dicts that are nested as their paths are.

        Args:
            value_format: "backend_tensor" for tensors, or "numpy_array".

        Returns:
            A dict with the keys "trainable_variables", "non_trainable_variables",
            "optimizer_variables" and "metrics_variables".
        """
        from layerkit.models.state_tree import state_tree_of

        return state_tree_of(self, value_format)

    def set_state_tree(self, state_tree: Mapping[str, Any]) -> None:
        """Assigns variables by their paths. If any value does not fit, none is assigned.

        Args:
            state_tree: What `get_state_tree` gave, or any part of it.
        """
        from layerkit.models.state_tree import assign_state_tree

        assign_state_tree(self, state_tree)

    @with_short_traceback
    def save(
        self, filepath: Any, overwrite: bool = True, zipped: bool | None = None, **kwargs: Any
    ) -> None:
        """Writes the config, the weights and the optimizer's state, for `load_model`.

        Whatever goes wrong, a path holds the whole of either the old file or the new one. Sound
        weights are not replaced by NaN, nor by a model that is yet to be built.

        Args:
            filepath: A path that ends in ".h5", the native format, or in ".keras", which Keras
                opens too. A binary file object gets the latter.
            overwrite: Whether a file that is there may be replaced.
            zipped: False writes the members of a ".keras" archive into a folder of any name.
            **kwargs: `include_optimizer` and `save_format`, as for `saving.save_model`.
        """
        from layerkit.saving.model_files import save_model  # files take a fifth of all import time

        save_model(self, filepath, overwrite, zipped, **kwargs)

    @with_short_traceback
    def save_weights(
        self,
        filepath: Any,
        overwrite: bool = True,
        max_shard_size: Any = None,
        *,
        save_format: str | None = None,
    ) -> None:
        """Writes the weights and the optimizer's state, for `load_weights`.

        Args:
            filepath: A path or a binary file object. If the path ends in ".weights.h5", Keras opens
                the file too.
            overwrite: Whether a file that is there may be replaced.
            max_shard_size: Must be None.
            save_format: Keras 2's "h5" or "tf". Either gives the one file that `load_weights`
                reads, which TensorFlow cannot.
        """
        from layerkit.saving.model_files import save_weights

        one_of("save_format", save_format, (None, "h5", "hdf5", "tf", "tensorflow"))
        save_weights(self, filepath, overwrite, max_shard_size)

    @with_short_traceback
    def load_weights(self, filepath: Any, skip_mismatch: bool = False, **kwargs: Any) -> Any:
        """Loads weights, and the state of a like optimizer. If it fails, nothing has changed.

        Args:
            filepath: A path or a binary file object, of weights or of a whole model.
            skip_mismatch: Whether what does not fit is left alone, with a warning.
            **kwargs: `by_name` and `part`, as for `saving.load_weights`.
        """
        from layerkit.saving.weights_files import load_weights

        return load_weights(self, filepath, skip_mismatch, **kwargs)

    @with_short_traceback
    def export(
        self,
        filepath: Any,
        format: str = "onnx",
        verbose: bool | None = None,
        input_signature: Any = None,
        *,
        opset_version: int | None = None,
    ) -> None:
        """Writes what the model computes in inference as an ONNX file, for any batch size.

        Args:
            filepath: A path or a binary file object.
            format: Only "onnx".
            verbose: Whether to say where the file went.
            input_signature: An InputSpec, an Input or an example array for each argument of `call`,
                nested as that argument is. By default they are those the model was built for.
            opset_version: From 18, the default, to 21.
        """
        if format != "onnx":
            raise UnsupportedError(f"layerkit exports only to format='onnx', got {format!r}")
        from layerkit.export.onnx.exporting import export_onnx

        on_chief(lambda: export_onnx(self, filepath, input_signature, opset_version))
        if verbose:
            say(f"Exported {self.name!r} to {filepath}")

    def get_config(self) -> dict[str, Any]:
        """The layers and their connections, or for a subclass its constructor's arguments."""
        if self._lk_network is None or not takes(type(self), "inputs"):
            return super().get_config()
        from layerkit.models import functional_config

        return {
            "name": self.name,
            "trainable": self.trainable,
            **functional_config.describe(self._lk_network),
        }

    @classmethod
    def from_config(
        cls, config: dict[str, Any], custom_objects: Mapping[str, Any] | None = None
    ) -> Any:
        """A model with new weights.

        Args:
            config: What `get_config` gave.
            custom_objects: Your own classes and functions, by name.
        """
        from layerkit.models import functional_config

        with custom_object_scope(custom_objects):
            if "input_layers" not in config:
                return super().from_config(config)
            inputs, outputs, sides = functional_config.rebuild(config)
            known = ("layers", "input_layers", "output_layers", "trainable")
            options = deserialize({key: config[key] for key in config if key not in known})
        model = cls(inputs=inputs, outputs=outputs, **options)
        add_side_outputs(model, sides)
        model._lk_trainable = bool(config.get("trainable", True))  # each layer has said its own
        return model

    def to_json(self, **kwargs: Any) -> str:
        """The class and the config as JSON, for `model_from_json`. Options go to `json.dumps`."""
        import json

        return json.dumps(serialize(self), **kwargs)


class OpCall(NamedTuple):
    name: str
    input: Any
    output: Any


def _adopt(model: Model, network: Network) -> None:
    check_names(layers := [x for x in operations_in_order(network) if isinstance(x, Layer)])
    state = model._lk_model
    state.network, state.all_layers = network, layers
    state.layers = [layer for layer in layers if not isinstance(layer, InputLayer)]


def _is_for_graph(model: Model, value: Any) -> bool:
    is_graph = model._lk_network is not None and type(model).call is Model.call
    return is_graph and type(value) is SymbolicTensor and not context.symbolic


def add_side_outputs(model: Model, sides: Sequence[Any]) -> None:
    if sides:
        _adopt(model, with_sides(_network_for(model, "inputs"), sides))
        mark_changed(model)
        state_grew(model)


def _network_for(model: Model, wanted: str) -> Network:
    if model._lk_network is None:
        raise NoHistoryError(
            f"the model {model.name!r} has no {wanted}, since it does not start with an Input "
            "and is not part of a model that does"
        )
    return model._lk_network


class Functional(Model):
    """What `Model(inputs, outputs)` makes: layers joined by symbolic tensors.

    Args:
        inputs: A symbolic tensor, or a list or dict of them.
        outputs: What layers and ops made of them, nested in any such way.
        name: The model's name.
        **kwargs: `Layer`'s other arguments, such as `trainable`.
    """

    _lk_family = "src.models.functional"  # Keras exports it from nowhere else

    @with_short_traceback
    def __init__(self, inputs: Any = None, outputs: Any = None, name: Any = None, **kwargs: Any):
        super().__init__(inputs, outputs, name, **kwargs)

    def _lk_config_value(self, name: str) -> Any:
        return None if name in ("inputs", "outputs") else super()._lk_config_value(name)


class ReservedNameError(ArgumentError, AttributeError):
    pass


def is_outside_call(model: Model, training: bool | None) -> bool:
    """Whether `call` was handed a training flag that its layers would not find in the frame."""
    return training is not None and ((frame := context.frame) is None or frame[2] != training)


def takes(cls: type, argument: str) -> bool:
    """Whether the constructor has this argument, or hands on whatever it is given."""
    parameters = inspect.signature(cls.__init__).parameters  # type: ignore[misc]
    return argument in parameters or any(p.kind is p.VAR_POSITIONAL for p in parameters.values())


def check_names(layers: Iterable[Layer]) -> None:
    counts = collections.Counter(layer.name for layer in {id(x): x for x in layers}.values())
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise ArgumentError(
            f"the layers of one model need different names, but several are called {repeated[0]!r}"
        )


def _own_layers(model: Model) -> list[Layer]:
    return find_all(model, Layer, is_between_layers)[1:]


note_moved_names(__name__, "model_from_json")
