"""A network to and from the config of a Functional model, in Keras 3's form."""

import collections
import math
from collections.abc import Callable
from typing import Any

from layerkit.core.dim import Dim
from layerkit.core.errors import ArgumentError, LayerkitError
from layerkit.core.serialization import deserialize, serialize, sharing_scope
from layerkit.core.symbolic import Node, SymbolicTensor
from layerkit.core.tree import map_nest, sorted_leaves
from layerkit.layers.base.layer import Layer, is_functional
from layerkit.layers.base.network import (
    Network,
    names_of,
    operation_key,
    operations_in_order,
    unknowns_in,
)
from layerkit.layers.core.input_layer import InputLayer
from layerkit.models import op_configs


def _first_output_number(layer: Any) -> int:
    """In `output_layers`, and only there, Keras counts a nested Functional's calls from 1."""
    return int(is_functional(layer))


def _is_input(tensor: SymbolicTensor) -> bool:
    return isinstance(tensor._origin[0].operation, InputLayer)


def describe(network: Network) -> dict[str, Any]:
    """The `layers`, `input_layers` and `output_layers` of the config."""
    writer = _Writer(network)
    with sharing_scope():
        layers = [writer.entry(operation) for operation in operations_in_order(network)]
    return {
        "layers": layers,
        "input_layers": map_nest(writer.end, network.inputs),
        "output_layers": map_nest(writer.end, network.outputs),
        **({"added_layers": [writer.end(x) for x in network.added]} if network.added else {}),
    }


class _Writer:
    def __init__(self, network: Network) -> None:
        self.places, self.names = network.places, names_of(network)
        self.calls: dict[int, list[Node]] = {}
        self.numbers: dict[Node, int] = {}
        for node in network.nodes:
            calls = self.calls.setdefault(id(operation_key(node)), [])
            self.numbers[node] = len(calls)
            calls.append(node)

    def entry(self, operation: Any) -> dict[str, Any]:
        name = self.names[id(operation)]
        if isinstance(operation, Node):
            entry, args, kwargs = op_configs.describe(operation)
            entry["config"] = {"name": name, **serialize(entry["config"])}
            calls = [(args, kwargs)]
        else:
            entry = serialize(operation)
            calls = [(node.args, node.kwargs) for node in self.calls.get(id(operation), ())]
        nodes = [{"args": self.value(args), "kwargs": self.value(kwargs)} for args, kwargs in calls]
        entry.update(name=name, inbound_nodes=nodes)
        return entry

    def address(self, tensor: SymbolicTensor) -> list[Any]:
        node, index = tensor._origin
        return [self.names[id(operation_key(node))], self.numbers.get(node, 0), index]

    def end(self, tensor: SymbolicTensor) -> list[Any]:
        name, number, index = self.address(tensor)
        return [name, number + _first_output_number(tensor._origin[0].operation), index]

    def value(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self.value(item) for item in value]
        if isinstance(value, dict):
            return {key: self.value(item) for key, item in value.items()}
        if isinstance(value, slice):
            ends = {name: self.value(getattr(value, name)) for name in ("start", "stop", "step")}
            return {"class_name": "__slice__", "config": ends}
        if type(value) is SymbolicTensor:
            config = {"shape": list(value.shape), "dtype": value.dtype}
            config["keras_history"] = self.address(value)
            return {"class_name": "__keras_tensor__", "config": config}
        if type(value) is Dim:
            return {"class_name": "__size__", "config": self.size(value)}
        return serialize(value)

    def size(self, size: Dim) -> dict[str, Any]:
        """An axis of a tensor, a quotient of sizes, or a sum of products of them."""
        tensor, axis = self.places.get(size, (None, 0))
        # A formula's first place may be the output of the very call that is being described.
        if tensor is not None and (unknowns_in(size) == {size} or _is_input(tensor)):
            return {"of": self.address(tensor), "axis": axis}

        def factor(atom: Any) -> dict[str, Any]:
            if atom[0] == "symbol":
                return self.size(Dim((((atom,), 1),)))
            return {"quotient": [self.size(Dim(terms)) for terms in atom[1:]]}

        return {"sum": [[scale, [factor(atom) for atom in atoms]] for atoms, scale in size.terms]}


class _NotYetError(Exception):
    """A call's input comes from a call that has not been made."""


def rebuild(config: dict[str, Any]) -> tuple[Any, Any, Any]:
    """The symbolic inputs, outputs and added tensors of new layers, joined as the config says."""
    try:
        with sharing_scope():
            reader = _Reader(config["layers"])
        reader.make_calls()
        added = reader.ends(config.get("added_layers", []))
        return reader.ends(config["input_layers"]), reader.ends(config["output_layers"]), added
    except LayerkitError:
        raise
    except (_NotYetError, LookupError, TypeError) as error:
        raise ArgumentError(f"the model's config is not sound: {error!r}") from error


class _Reader:
    def __init__(self, entries: list[dict[str, Any]]) -> None:
        self.operations: dict[str, Callable[..., Any]] = {}
        self.waiting: dict[str, list[Any]] = {}
        self.outputs: dict[str, list[list[Any]]] = {}
        # Before it had optional Inputs, Keras wrote each call's default `training` as if given.
        self.defaults_written = False
        for entry in entries:
            name = entry.get("name") or entry["config"]["name"]
            operation = self.operations[name] = _operation_for(entry)
            self.outputs[name] = []
            if isinstance(operation, InputLayer):
                self.outputs[name].append([operation.output])
                self.defaults_written |= "optional" not in entry["config"]
            elif entry["inbound_nodes"]:
                self.waiting[name] = entry["inbound_nodes"]

    def make_calls(self) -> None:
        """A shared layer's calls lie at different depths, so each waits for the call it needs."""
        ready = collections.deque(self.waiting)
        blocked: dict[tuple[str, int], list[str]] = {}  # by a layer's name and its call's number
        while ready:
            name = ready.popleft()
            made, nodes = self.outputs[name], self.waiting[name]
            try:
                while len(made) < len(nodes):
                    made.append(self.call(self.operations[name], nodes[len(made)]))
                    ready += blocked.pop((name, len(made) - 1), ())
                del self.waiting[name]
            except _NotYetError as needed:
                blocked.setdefault(needed.args, []).append(name)
        if self.waiting:
            raise ArgumentError(
                f"the model's config has a loop or a loose end at {list(self.waiting)[:5]}"
            )

    def call(self, operation: Callable[..., Any], node: dict[str, Any]) -> list[Any]:
        args, kwargs = self.value(node["args"]), self.value(node.get("kwargs", {}))
        if self.defaults_written and isinstance(operation, Layer):
            if kwargs.get("training") is operation._lk_methods.call.default_training:
                kwargs.pop("training", None)
        return sorted_leaves(operation(*args, **kwargs))

    def tensor(self, name: str, number: int, index: int) -> Any:
        if number >= len(self.outputs[name]):
            raise _NotYetError(name, number)
        return self.outputs[name][number][index]

    def ends(self, item: Any) -> Any:
        if isinstance(item, dict):
            if item.get("class_name") == "__tuple__":
                return self.ends(tuple(item["config"]))
            return {key: self.ends(part) for key, part in item.items()}
        if not isinstance(item, list | tuple):
            raise ArgumentError(f"expected [layer, call, output] in the config, got {item!r:.80}")
        if len(item) == 3 and isinstance(item[0], str):
            name, number, index = item
            return self.tensor(
                name, max(number - _first_output_number(self.operations[name]), 0), index
            )
        return (tuple if isinstance(item, tuple) else list)(self.ends(part) for part in item)

    def value(self, item: Any) -> Any:
        if isinstance(item, list | tuple):
            return type(item)(self.value(part) for part in item)
        if not isinstance(item, dict):
            return item
        kind, config = item.get("class_name"), item.get("config")
        if config is None or not isinstance(kind, str):
            return {key: self.value(part) for key, part in item.items()}
        if kind == "__keras_tensor__":
            return self.tensor(*config["keras_history"])
        if kind == "__tuple__":
            return tuple(self.value(config))
        if kind == "__slice__":
            return slice(*(self.value(config[name]) for name in ("start", "stop", "step")))
        return self.size(config) if kind == "__size__" else deserialize(item)

    def size(self, config: dict[str, Any]) -> Any:
        if "of" in config:
            return self.tensor(*config["of"])._spec.shape[config["axis"]]
        if "quotient" in config:
            return self.size(config["quotient"][0]) // self.size(config["quotient"][1])
        return sum(math.prod(map(self.size, parts), start=scale) for scale, parts in config["sum"])


def _operation_for(entry: dict[str, Any]) -> Callable[..., Any]:
    if op_configs.is_function(entry):
        return op_configs.function_for(entry)
    layer = deserialize(entry, "layers")
    if not isinstance(layer, Layer):
        raise ArgumentError(f"expected a layer in the model's config, got {layer!r:.80}")
    return layer
