"""Turns the way Keras 2 wrote a model's connections into the way Keras 3 does."""

from typing import Any

from layerkit.core.errors import UnsupportedError
from layerkit.core.loader import loader
from layerkit.core.naming import snake_case
from layerkit.core.tree import flatten
from layerkit.saving.keras_files.arguments import Config
from layerkit.saving.keras_files.tensorflow_ops import OP_LAYERS

_GRAPH_MODELS = ("Model", "Functional")
# Keras 2 put their initial states in one list with their input.
_RECURRENT = ("RNN", "LSTM", "GRU", "Bidirectional", "ConvLSTM1D", "ConvLSTM2D", "ConvLSTM3D")
_IRREGULAR_OPS = ("BatchNorm", "LayerNorm", "RMSNorm", "ReLU", "SearchSorted")
_CONSTANT = "_CONSTANT_VALUE"


def is_function(entry: Config) -> bool:
    """Whether this is a call of one of Keras 3's ops, which has no legacy form."""
    return str(entry.get("module")).startswith(("keras.src.ops.", "keras.src.activations."))


def with_module_of_op(entry: Config) -> Config:
    """In a legacy file, only its lack of `trainable` tells Keras 3's op Add from the layer Add."""
    name = entry["class_name"]
    if "trainable" in entry["config"] or "inbound_nodes" not in entry:
        return entry
    if loader().published_function(snake_case(name)) or name in _IRREGULAR_OPS:
        return {**entry, "module": "keras.src.ops.numpy"}
    if loader().published_function(f"image.{snake_case(name)}"):
        return {**entry, "module": "keras.src.ops.image"}
    return entry


def with_input_layer(config: Config, is_keras_2: bool) -> Config:
    """A Sequential's config, with the input shape that its first layer had as an InputLayer."""
    layers = config.get("layers")
    if not is_keras_2 or not layers or layers[0]["class_name"] == "InputLayer":
        return config
    first = layers[0]["config"]
    if layers[0]["class_name"] == "Merge":
        raise UnsupportedError(
            "a Sequential starts with a Merge of others. Build it as Model(inputs, outputs), and "
            "call its load_weights with by_name=True."
        )
    if not isinstance(first, dict):  # a nested Sequential, which tells its own
        return config
    inner = first.get("layer", {}).get("config", {})
    shape = first.get("batch_input_shape") or inner.get("batch_input_shape")
    if shape is None:
        return config
    start = {"batch_input_shape": shape, "dtype": first.get("dtype")}
    start["name"] = f"{first.get('name')}_input"
    return {**config, "layers": [{"class_name": "InputLayer", "config": start}, *layers]}


def _name_of(entry: Config) -> str:
    return str(entry.get("name") or entry["config"]["name"])


class _Graph:
    """Reads the addresses [layer, call, output] in one model's config."""

    def __init__(self, entries: list[Config]) -> None:
        self.kinds = {_name_of(entry): entry["class_name"] for entry in entries}
        self.addresses: list[list[Any]] = []

    def is_address(self, item: Any) -> bool:
        if not (isinstance(item, list | tuple) and len(item) in (3, 4) and type(item[1]) is int):
            return False
        return isinstance(item[0], str) and (item[0] in self.kinds or item[0] == _CONSTANT)

    def address(self, item: Any) -> list[Any]:
        self.addresses.append(list(item[:3]))
        return self.addresses[-1]

    def value(self, item: Any, options: Config) -> Any:
        """A call's input in Keras 3's form. Its other arguments, wherever met, go in `options`."""
        if self.is_address(item):
            if len(item) == 4 and item[3] and not options:
                options.update(self.value(item[3], {}))
            if item[0] == _CONSTANT:
                return item[2]
            config = {"keras_history": self.address(item)}
            return {"class_name": "__keras_tensor__", "config": config}
        if isinstance(item, list | tuple):
            return type(item)(self.value(part, options) for part in item)
        if isinstance(item, dict):
            return {key: self.value(part, options) for key, part in item.items()}
        return item

    def ends(self, item: Any) -> Any:
        if self.is_address(item):
            return self.address(item)
        if isinstance(item, dict):
            return {key: self.ends(part) for key, part in item.items()}
        if not isinstance(item, list | tuple):
            raise LookupError(f"no layer {item!r:.80} among the inputs and outputs")
        return [self.ends(part) for part in item]

    def call(self, entry: Config, node: Any) -> Config:
        kind, options = entry["class_name"], dict[str, Any]()
        inputs = self.value(node, options)
        if isinstance(inputs, list) and len(inputs) == 1 and kind not in OP_LAYERS:
            inputs = inputs[0]
        elif isinstance(inputs, list) and kind.endswith(_RECURRENT):
            if entry["config"].get("num_constants"):
                raise UnsupportedError(f"the RNN {_name_of(entry)!r} takes `constants`")
            inputs, options["initial_state"] = inputs[0], inputs[1:]
        if kind.endswith("Attention") and entry["config"].get("causal") is True:
            options["use_causal_mask"] = True
        if kind not in OP_LAYERS:
            options = {name: value for name, value in options.items() if value is not None}
        return {"args": [inputs], "kwargs": options}

    def count_calls_from_zero(self) -> None:
        """Most nested models' calls are counted from 1. Every call is used, so the least tells."""
        first: dict[str, int] = {}
        for name, call, _ in self.addresses:
            first[name] = min(call, first.get(name, 1))
        for address in self.addresses:
            address[1] -= first[address[0]]


def _feeding(outputs: list[str], sources: dict[str, list[str]]) -> set[str]:
    reached, waiting = set(), list(outputs)
    while waiting:
        if (name := waiting.pop()) not in reached:
            reached.add(name)
            waiting += sources[name]
    return reached


def has_side_outputs(config: Config) -> bool:
    """Whether Keras 2's `model.add_loss` or `model.add_metric` added to this graph."""
    return any(entry["class_name"] in ("AddLoss", "AddMetric") for entry in config["layers"])


def upgraded_graph(config: Config, keeps_side_outputs: bool) -> Config:
    graph, entries, sources = _Graph(config["layers"]), [], {}
    for entry in config["layers"]:
        name, seen = _name_of(entry), len(graph.addresses)
        calls = [graph.call(entry, node) for node in entry.get("inbound_nodes", [])]
        sources[name] = [address[0] for address in graph.addresses[seen:]]
        settings = entry["config"]
        if entry["class_name"] in ("Attention", "AdditiveAttention"):
            settings = {key: value for key, value in settings.items() if key != "causal"}
        entries.append({**entry, "name": name, "config": settings, "inbound_nodes": calls})
    inputs, seen = graph.ends(config["input_layers"]), len(graph.addresses)
    outputs = graph.ends(config["output_layers"])
    graph.count_calls_from_zero()
    for address in graph.addresses[seen:]:
        address[1] += graph.kinds[address[0]] in _GRAPH_MODELS  # as Keras 3 counts them there
    if has_side_outputs(config) and not keeps_side_outputs:
        ends = [leaf for leaf in flatten([inputs, outputs]) if isinstance(leaf, str)]
        needed = _feeding(ends, sources)
        entries = [entry for entry in entries if entry["name"] in needed]
    return {
        **config,
        "layers": entries,
        "input_layers": _alone(inputs),
        "output_layers": _alone(outputs),
    }


def _alone(ends: Any) -> Any:
    """Keras 2 put a single input or output in a list."""
    return ends[0] if isinstance(ends, list) and len(ends) == 1 else ends
