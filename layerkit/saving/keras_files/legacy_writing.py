"""Writes a whole-model `.h5` that Keras opens.

It is a file in layerkit's own format, to which Keras's attributes and groups are added. Their
datasets are second names for layerkit's, so the file is hardly larger, and loads here as it would
without them.
"""

import io
import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from layerkit.checkpoint.capture import Capture
from layerkit.checkpoint.format import layout
from layerkit.core.optional import require
from layerkit.core.serialization import find_object
from layerkit.core.tree import map_nest
from layerkit.core.variable import Variable
from layerkit.layers.base.base_layer import own_weights

_MOST_NAME_BYTES = 60_000  # in one attribute, to which HDF5 allows 64 KiB
_SHORT_NAMES = {"bce", "kld", "mae", "mape", "mse", "msle"}

_is_wanted = False


def write_h5_for_keras(enabled: bool = True) -> None:
    """Makes `save("a.h5")` write a file that Keras opens too."""
    global _is_wanted
    _is_wanted = enabled


def h5_pieces(model: Any, capture: Capture, keras_version: str) -> list[Any]:
    """The buffers of a model's `.h5`."""
    entry = capture.nodes[0].get("config")
    if not _is_wanted or entry is None or not hasattr(model, "layers"):
        return capture.pieces()
    buffer = io.BytesIO()
    buffer.writelines(capture.pieces({}))
    with require("h5py", "writing a file for Keras").File(buffer, "r+") as file:
        weights = file.create_group("model_weights")
        for group in (file, weights):
            group.attrs.update(backend="tensorflow", keras_version=keras_version)
        file.attrs["model_config"] = json.dumps({x: entry[x] for x in ("class_name", "config")})
        _set_names(weights, "layer_names", [layer.name for layer in model.layers])
        for layer in model.layers:
            variables = [*layer.trainable_weights, *layer.non_trainable_weights]
            _link(weights.require_group(layer.name), variables, capture)
        own = sorted(own_weights(model), key=lambda weight: not weight.trainable)
        _link(weights.require_group("top_level_model_weights"), own, capture)
        if (settings := entry.get("compile_config", {})).get("optimizer"):
            file.attrs["training_config"] = json.dumps(_training_config(settings))
            _link(file.create_group("optimizer_weights"), model.optimizer.variables, capture)
    return [buffer.getbuffer()]


def _link(group: Any, variables: Sequence[Variable], capture: Capture) -> None:
    names = []
    for place, variable in enumerate(variables):
        name = variable.path if variable.path not in group else f"{variable.path}_{place}"
        number = capture.value_of(variable)
        stored = None if number is None else group.file[f"{layout.GROUP}/values/{number}"]
        group[name] = variable.numpy() if stored is None else stored
        names.append(name)
    _set_names(group, "weight_names", names)


def _set_names(group: Any, attribute: str, names: list[str]) -> None:
    """Keras joins a long list from attributes that are numbered."""
    array = np.array([name.encode() for name in names], "S")
    count = _MOST_NAME_BYTES // array.itemsize or 1
    if len(array) <= count:
        group.attrs[attribute] = array
        return
    for number, first in enumerate(range(0, len(array), count)):
        group.attrs[f"{attribute}{number}"] = array[first : first + count]


def _training_config(settings: dict[str, Any]) -> dict[str, Any]:
    def is_entry(value: Any) -> bool:
        return isinstance(value, dict) and "class_name" in value

    config = {
        name: map_nest(_spelt_out, settings.get(name), is_leaf=is_entry)
        for name in ("loss", "metrics", "weighted_metrics", "loss_weights")
    }
    return {**config, "optimizer_config": settings["optimizer"]}


def _spelt_out(name: Any) -> Any:
    """Keras fails to load a function of its own by a short name, such as "mse"."""
    if not isinstance(name, str) or name.lower() not in _SHORT_NAMES:
        return name
    return find_object(name, "losses").__name__
