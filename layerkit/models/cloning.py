"""Copies of a model's structure, with new weights."""

from collections.abc import Callable
from typing import Any

from layerkit.core.errors import ArgumentError
from layerkit.core.foreign import refuse_foreign
from layerkit.core.serialization import (
    custom_object_scope,
    custom_objects_in,
    deserialize,
    serialize,
    sharing_scope,
)
from layerkit.core.symbolic import Node
from layerkit.core.tree import map_nest
from layerkit.layers.base.layer import Layer
from layerkit.layers.base.masks import mask_settings
from layerkit.layers.base.network import callable_of
from layerkit.layers.core.input_layer import InputLayer
from layerkit.layers.core.side_outputs import SideOutput
from layerkit.metrics.metric import Metric
from layerkit.models.inputs import match
from layerkit.models.model import Functional, Model, add_side_outputs, takes
from layerkit.models.sequential import Sequential
from layerkit.optimizers.optimizer import Optimizer
from layerkit.training.compile import compiled_of


def clone_model(
    model: Any,
    input_tensors: Any = None,
    clone_function: Callable[[Any], Any] | None = None,
    call_function: Callable[..., Any] | None = None,
    recursive: bool = False,
) -> Any:
    """A model of the same structure with new weights. Layers that were shared still are.

    The clone of a compiled model is compiled alike, with a new optimizer and new metrics.

    Args:
        model: Any model. A subclassed one is rebuilt from its config, and takes no other argument.
        input_tensors: Inputs to build on, in place of copies of the model's own.
        clone_function: Gives the layer that takes each layer's place.
        call_function: `call_function(layer, *args, **kwargs)` makes each call of a new layer, and
            may add layers around it. Only for a Functional model.
        recursive: Whether nested models are opened, rather than given to `clone_function` whole.
    """
    if not isinstance(model, Model):
        refuse_foreign(model, "a model")
        raise ArgumentError(f"expected a model, got {model!r:.80}")
    clone: Any
    with sharing_scope():
        if _is_made_of_layers(model):
            clone = _Cloner(clone_function, call_function, recursive).model(model, input_tensors)
        elif input_tensors is not None or clone_function or call_function or recursive:
            raise ArgumentError(
                f"{type(model).__name__} is a subclassed model, which clone_model can only rebuild "
                "from its config, with no other argument"
            )
        else:
            clone = _from_config(model)
    if model.compiled and type(clone).compile is Model.compile:
        _compile_like(clone, model)
    return clone


def _compile_like(clone: Any, model: Model) -> None:
    """Losses and functions hold no state, and so are shared. The rest is made again."""

    def fresh(given: Any) -> Any:
        if not isinstance(given, Metric | Optimizer):
            return given
        with custom_object_scope(custom_objects_in(given)):
            return type(given).from_config(given.get_config())

    try:
        arguments = map_nest(fresh, {"optimizer": model.optimizer, **compiled_of(model).arguments})
    except (ArgumentError, NotImplementedError, TypeError):
        return  # something of the user's has no config, and `fit` will ask for `compile`
    options = ("run_eagerly", "steps_per_execution", "jit_compile")
    clone.compile(
        **arguments, auto_scale_loss=False, **{name: getattr(model, name) for name in options}
    )


def _is_made_of_layers(layer: Layer) -> bool:
    if isinstance(layer, Sequential):
        return takes(type(layer), "layers")
    return isinstance(layer, Model) and layer._lk_network is not None


def _from_config(layer: Layer) -> Layer:
    entry = serialize(layer)
    entry["build_config"] = mask_settings(layer)  # with no shapes: it may be given other inputs
    entry.pop("compile_config", None)
    with custom_object_scope(custom_objects_in(layer)):
        clone: Layer = deserialize(entry, "layers")
    clone._lk_expect_loss_functions(len(layer._lk_loss_functions))
    return clone


class _Cloner:
    def __init__(self, clone: Any, call: Any, recursive: bool) -> None:
        self.clone, self.call, self.recursive = clone or _from_config, call, recursive
        self.clones: dict[int, Any] = {}

    def layer(self, layer: Layer) -> Any:
        if id(layer) not in self.clones:
            opened = self.recursive and _is_made_of_layers(layer)
            self.clones[id(layer)] = self.model(layer, None) if opened else self.clone(layer)
        return self.clones[id(layer)]

    def model(self, model: Any, inputs: Any) -> Model:
        make = self.sequential if isinstance(model, Sequential) else self.functional
        clone = make(model, inputs)
        clone._lk_trainable = model._lk_trainable
        clone._lk_expect_loss_functions(len(model._lk_loss_functions))
        return clone

    def sequential(self, model: Sequential, inputs: Any) -> Model:
        if self.call is not None:
            raise ArgumentError(
                "`call_function` needs a Functional model, but this is a Sequential"
            )
        if inputs is not None:
            start = inputs if isinstance(inputs, list | tuple) else [inputs]
        else:
            start = [_copy_of(model._lk_model.input_layer)] if model._lk_model.input_layer else []
        return type(model)([*start, *map(self.layer, model.layers)], name=model.name)

    def functional(self, model: Any, inputs: Any) -> Model:
        network = model._lk_network
        if inputs is None:
            inputs = map_nest(lambda x: _copy_of(x._origin[0].operation).output, network.inputs)
        sides = []

        def call(node: Node, args: Any, kwargs: Any) -> Any:
            result = self.node(node, args, kwargs)
            if isinstance(node.operation, SideOutput):
                sides.append(result)
            return result

        outputs = network.replay(match(network.inputs, inputs), call)
        cls = type(model) if takes(type(model), "inputs") else Functional
        add_side_outputs(clone := cls(inputs=inputs, outputs=outputs, name=model.name), sides)
        return clone

    def node(self, node: Node, args: Any, kwargs: Any) -> Any:
        if isinstance(node.operation, str):
            return callable_of(node)(*args, **kwargs)
        layer = self.layer(node.operation)
        return self.call(layer, *args, **kwargs) if self.call else layer(*args, **kwargs)


def _copy_of(layer: InputLayer) -> InputLayer:
    return InputLayer(**layer.get_config())
