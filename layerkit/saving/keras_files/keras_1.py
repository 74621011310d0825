"""Keras 1's layers and arrays, as Keras 2.0 would have written them."""

import re
from typing import Any

import numpy as np

from layerkit.core.errors import UnsupportedError
from layerkit.saving.keras_files.arguments import Config
from layerkit.saving.keras_files.files import Converted

_RENAMED = {
    "nb_filter": "filters",
    "filter_length": "kernel_size",
    "border_mode": "padding",
    "subsample": "strides",
    "subsample_length": "strides",
    "stride": "strides",
    "pool_length": "pool_size",
    "length": "size",
    "atrous_rate": "dilation_rate",
    "inner_activation": "recurrent_activation",
    "bias": "use_bias",
    "input_dtype": "dtype",
    "p": "rate",
    "sigma": "stddev",
    "dropout_W": "dropout",
    "dropout_U": "recurrent_dropout",
}
_WEIGHT_NAMES = {"W": "kernel", "U": "recurrent", "b": "bias"}
_WINDOWS = (("nb_row", "nb_col"), ("kernel_dim1", "kernel_dim2", "kernel_dim3"))
_GATE = re.compile(r"_([WUb])_([icfozrh])(_\d+)?(:0)?$")


def keras_1_layer(name: str, config: Config, left: dict[str, None]) -> tuple[str, Config]:
    if name == "BatchNormalization" and config.get("mode"):
        raise UnsupportedError(
            f"BatchNormalization's mode {config['mode']!r:.9} has no counterpart"
        )
    name = name.removeprefix("Atrous").replace("Convolution", "Conv")
    new: Config = {}
    for key, value in config.items():
        weight, _, option = key.partition("_")
        if key.endswith("init") or key == "consume_less" or (key == "mode" and name != "Merge"):
            continue
        if option in ("regularizer", "constraint"):
            weight = "embeddings" if (name, weight) == ("Embedding", "W") else weight
            new[f"{_WEIGHT_NAMES.get(weight, weight)}_{option}"] = value and _penalty(value)
        elif key == "dim_ordering":
            new["data_format"] = "channels_first" if value == "th" else "channels_last"
        else:
            new[_RENAMED.get(key, key)] = value
    for keys in _WINDOWS:
        if keys[0] in new:
            new["kernel_size"] = [new.pop(key) for key in keys]
    if name == "Embedding":
        if new.pop("dropout", 0):
            left["the dropout of an Embedding"] = None
    elif "output_dim" in new:
        new["units"] = new.pop("output_dim")
    if name.startswith("Conv") and config.get("dim_ordering") == "th":
        left["the flip of kernels that Theano trained, as Keras 1 names no backend"] = None
    if name == "TimeDistributedDense":
        outer = {key: new.pop(key, None) for key in ("name", "batch_input_shape")}
        return "TimeDistributed", {**outer, "layer": {"class_name": "Dense", "config": new}}
    return name, new


def _penalty(given: Config) -> Config:
    """A regularizer or a constraint, which had its class's name among its arguments."""
    config = {"max_value" if key == "m" else key: x for key, x in given.items() if key != "name"}
    return {"class_name": "L1L2" if "l1" in config else given["name"], "config": config}


def with_gates_joined(stored: list[Any]) -> list[Any]:
    """A recurrent layer could have three arrays for each gate, with an LSTM's as i, c, f, o."""
    arrays, waiting = [], {}
    for array in stored:
        if not (match := _GATE.search(array.path)):
            arrays.append(array)
            continue
        waiting[match[1], match[2]] = array
        for gates in ("ifco", "zrh"):
            if waiting.keys() == {(kind, gate) for kind in "WUb" for gate in gates}:
                arrays += [_Joined([waiting[kind, gate] for gate in gates]) for kind in "WUb"]
                waiting = {}
    return [*arrays, *waiting.values()]


class _Joined:
    def __init__(self, parts: list[Any]) -> None:
        self.path, self._parts = parts[0].path, parts
        self.shape = (*parts[0].shape[:-1], sum(sum(part.shape[-1:]) for part in parts))

    def read(self) -> Any:
        return np.concatenate([part.read() for part in self._parts], axis=-1)


def keras_1_kernel(layer: Any, stored: Any) -> Any:
    """A convolution's kernel could start with (out, in), and had a second axis even in 1-D."""
    shape, rank = stored.shape, len(stored.shape)
    order = tuple(range(rank))
    if len(layer.kernel_size) == 1 and rank == 4:
        order = order if shape[:2] == (*layer.kernel_size, 1) else (2, 3, 1, 0)
        shape = tuple(shape[order[axis]] for axis in (0, 2, 3))
    elif layer.data_format == "channels_first" and rank > 3:
        order = (*order[2:], 1, 0)
        shape = tuple(shape[axis] for axis in order)
    return Converted(stored, shape, lambda kernel: kernel.transpose(order).reshape(shape))
