"""Turns a config from any version of Keras into one that `deserialize` takes."""

from typing import Any

from layerkit.core.dtype_policy import HALF_POLICIES
from layerkit.core.errors import ArgumentError, UnsupportedError
from layerkit.core.serialization import UnknownObjectError, find_custom, find_object
from layerkit.core.tree import flatten
from layerkit.layers.attention.attention import Attention
from layerkit.layers.base.layer import Layer
from layerkit.layers.merging.base import BaseMerge
from layerkit.layers.recurrent.bidirectional import Bidirectional
from layerkit.layers.recurrent.rnn import RNN
from layerkit.layers.recurrent.time_distributed import TimeDistributed
from layerkit.saving.keras_files import graphs
from layerkit.saving.keras_files.arguments import (
    Config,
    current_class,
    keras_2_arguments,
    without_idle,
)
from layerkit.saving.keras_files.files import KerasFile
from layerkit.saving.keras_files.keras_1 import keras_1_layer
from layerkit.saving.keras_files.tensorflow_ops import OP_LAYERS

_OVER_TIME = (RNN, Bidirectional, TimeDistributed)
_LITERALS = ("__numpy__", "__tensor__", "__keras_tensor__", "__slice__", "__ellipsis__", "function")


def is_entry(value: Any) -> bool:
    return (
        isinstance(value, dict) and isinstance(value.get("class_name"), str) and "config" in value
    )


def plain_data(value: Any) -> Any:
    """Decodes the forms in which Keras 2 put tuples, shapes and arrays into JSON."""
    if isinstance(value, list):
        return [plain_data(item) for item in value]
    if not isinstance(value, dict):
        return value
    kind = value.get("class_name")
    if kind in ("__tuple__", "TensorShape", "__tensorshape__"):
        items = plain_data(value.get("items", value.get("config")))
        return None if items is None else tuple(items)
    if kind == "__ellipsis__":
        return {"class_name": kind, "config": {}}
    if value.keys() == {"type", "value"} and value["type"] == "ndarray":
        return value["value"]
    return {key: plain_data(item) for key, item in value.items()}


def _supplied(name: str, what: str) -> Config:
    return {"class_name": "__supplied__", "config": {"name": name, "what": what}}


class Upgrader:
    """Upgrades the configs of one file. `left` collects what could not come along."""

    def __init__(self, file: KerasFile, keeps_side_outputs: bool = True) -> None:
        self._file, release = file, file.release
        self._keeps_side_outputs, self.met_side_outputs = keeps_side_outputs, False
        self.is_keras_2, self._is_keras_1 = release < (3,), release < (2,)
        self._names_no_modules = file.is_legacy and not self.is_keras_2
        self._aligns_first_pixels = release < (2, 4) and not file.version.endswith("-tf")
        self._release = release
        self._layers: dict[tuple[str, str], list[Config]] = {}  # by class and name
        self.left: dict[str, None] = {}

    def value(self, value: Any, owner: str = "", family: str | None = None) -> Any:
        """Anything in a config, after `plain_data`. `owner` is the layer that it belongs to."""
        if isinstance(value, list | tuple):
            return type(value)(self.value(item, owner, family) for item in value)
        if is_entry(value):
            return self.entry(value, owner, family)
        if isinstance(value, dict):
            return {key: self.value(item, owner, family) for key, item in value.items()}
        return value

    def entry(self, entry: Config, owner: str = "", family: str | None = None) -> Config:
        name, config = entry["class_name"], entry["config"]
        if name == "__lambda__":
            return _supplied(owner, "a lambda, whose bytecode layerkit never runs")
        if name in _LITERALS or name.startswith("__"):
            return entry
        if graphs.is_function(entry):
            return {**entry, "config": _widened(config)}
        if name == "Sequential" and isinstance(config, list):
            config = {"layers": config, "name": entry.get("name")}
        if not isinstance(config, dict):
            raise ArgumentError(f"the config of a {name} should be a dict, got {config!r:.80}")
        owner = str(config.get("name") or owner)
        if self.is_keras_2 and name in OP_LAYERS:
            config = {"name": owner, "kind": name, "settings": config}
            return {
                **entry,
                "class_name": "TensorFlowOp",
                "config": config,
                "registered_name": None,
                "build_config": None,
            }
        entry = dict(entry)
        custom = find_custom(str(entry.get("registered_name") or name)) or find_custom(name)
        if custom is None:
            if self._is_keras_1 and family not in ("optimizers", "losses", "metrics"):
                name, config = keras_1_layer(name, config, self.left)
            name, config = current_class(name, config)
            custom = self._built_in(name, entry, owner, family)
            if name == "Lambda":  # which handles its own bytecode
                config = _keras_2_lambda(config) if self.is_keras_2 else config
                return {**entry, "config": {**config, "dtype": _policy(config.get("dtype"))}}
            config = self._built_in_arguments(custom, name, config, entry)
        elif self.is_keras_2:
            config = {key: x for key, x in config.items() if key != "batch_input_shape"}
        if "layers" in config and "input_layers" in config and self.is_keras_2:
            self.met_side_outputs |= graphs.has_side_outputs(config)
            config = graphs.upgraded_graph(config, self._keeps_side_outputs)
        elif name == "Sequential":
            config = graphs.with_input_layer(config, self.is_keras_2)
        arguments = {key: self._argument(key, value, owner) for key, value in config.items()}
        return {
            **entry,
            "class_name": name,
            "config": {k: x for k, x in arguments.items() if x is not ...},
        }

    def _built_in(self, name: str, entry: Config, owner: str, family: str | None) -> Any:
        """The class, unless the entry is of a user's class that only shares its name."""
        module, registered = entry.get("module"), str(entry.get("registered_name") or "")
        of_keras = module is None or "keras" in str(module).partition(".")[0]
        try:
            if ">" in registered and not of_keras:
                return find_object(registered, family)
            entry["registered_name"] = None
            return find_object(name, family)
        except UnknownObjectError as error:
            raise UnknownObjectError(f"{owner!r} is a {name}. {error}") from None

    def _built_in_arguments(self, cls: Any, name: str, config: Config, entry: Config) -> Config:
        if self.is_keras_2:
            if name == "Normalization":
                entry["build_config"] = entry.get("build_config") or self._adapted_shape(config)
            elif name != "Sequential":
                entry.pop("build_config", None)  # it will be built as it is called
            config = keras_2_arguments(name, config)
            if self._aligns_first_pixels and config.get("interpolation") == "bilinear":
                config["interpolation"] = "legacy_bilinear"
        if isinstance(cls, type) and (settings := _mask_settings(cls, self._release)):
            entry["build_config"] = {**(entry.get("build_config") or {}), **settings}
        if isinstance(cls, type) and not issubclass(cls, Layer):
            config = _widened(config)
        if name in ("Functional", "Sequential"):
            entry.pop("compile_config", None)
            return config
        return without_idle(cls, config) if isinstance(cls, type) else config

    def _adapted_shape(self, config: Config) -> Config | None:
        """A Normalization that was adapted before its model was made has no sizes in its config."""
        shape, stored = config.get("batch_input_shape"), self._file.layers.get(config["name"])
        if not (shape and stored):
            return None
        axes = sorted(axis % len(shape) for axis in flatten(config.get("axis") or ()))
        sizes = dict(zip(axes, stored[0].shape))
        return {"input_shape": [sizes.get(axis, size) for axis, size in enumerate(shape)]}

    def _argument(self, key: str, value: Any, owner: str) -> Any:
        """The argument's new value, or ... to leave it at its default."""
        if key == "dtype":
            return _policy(value) or ...
        if key == "layers" and isinstance(value, list):
            return [self._layer(entry) for entry in value]
        if key.endswith("_initializer") and is_entry(value):
            try:
                return self.entry(value, owner, "initializers")
            except UnknownObjectError:
                return ...  # the file's weights take the place of whatever it made
        return self.value(value, owner)

    def _layer(self, entry: Any) -> Any:
        if self._names_no_modules and is_entry(entry):
            entry = graphs.with_module_of_op(entry)
        if is_entry(entry) and entry["class_name"] == "Lambda":
            name = str(entry["config"].get("name"))
            if hasattr(find_custom(name), "get_build_config"):  # a whole layer in its place
                return {**entry, **_supplied(name, "a Lambda")}
        entry = self.value(entry, family="layers")
        if is_entry(entry) and isinstance(entry["config"], dict):
            self._mark_if_shared(entry)
        return entry

    def _mark_if_shared(self, entry: Config) -> None:
        """For a layer that is in two models, Keras may number only the second entry."""
        key = entry["class_name"], str(entry["config"].get("name"))
        same_name = self._layers.setdefault(key, [])
        if "shared_object_id" in entry and len(same_name) == 1:
            same_name[0].setdefault("shared_object_id", entry["shared_object_id"])
        same_name.append(entry)


def _policy(given: Any) -> Any:
    """A dtype policy by its name, unless it is a map of them."""
    name = given
    if is_entry(given) and given["class_name"] != "DTypePolicyMap":
        config = given["config"]
        name = config.get("name") or f"{config.get('mode')}_from_{config.get('source_name')}"
    if isinstance(name, str) and "_from_" in name:
        raise UnsupportedError(f"layerkit does not run quantized layers ({name})")
    return None if name == "_infer" else name


def _widened(config: Config) -> Config:
    """The config of something that takes a dtype but no policy, with float32 for half precision."""
    name = _policy(config.get("dtype"))
    return {**config, "dtype": "float32"} if str(name) in HALF_POLICIES else config


def _mask_settings(cls: type, release: tuple[int, ...]) -> Config:
    """What makes a layer treat masks as it did in a release of Keras."""
    settings, is_early_3 = {}, (3, 0) <= release < (3, 4)
    lost_after_lists = is_early_3 and issubclass(cls, BaseMerge | Attention)
    if lost_after_lists or (release == (3, 16, 0) and issubclass(cls, _OVER_TIME)):
        settings["supports_masking"] = False
    if (release < (3,) or is_early_3) and issubclass(cls, BaseMerge):
        settings["intersects_masks"] = True
    return settings


def _keras_2_lambda(config: Config) -> Config:
    """Keeps no code. Keras 2 says beside each function whether it is bytecode or a name."""
    kept: Config = {
        key: config[key] for key in ("name", "trainable", "dtype", "arguments") if key in config
    }
    for key in ("function", "mask", "output_shape"):
        value, kind = config.get(key), config.get(f"{key}_type")
        if kind == "lambda" or (
            isinstance(value, dict) and value.get("class_name") == "__lambda__"
        ):
            kept[key] = {"class_name": "__lambda__", "config": {}}
        elif kind == "function" and key != "output_shape":  # which tracing will find
            kept[key] = {"class_name": "function", "config": value}
        elif kind != "function":
            kept[key] = value
    return kept
