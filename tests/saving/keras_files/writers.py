"""Small files in the forms that each release of Keras wrote, made with h5py alone."""

import io
import json
import zipfile

import h5py
import numpy as np


def normal(*shape):
    """The same values for the same shape."""
    return np.random.default_rng(shape).normal(size=shape).astype("float32")


def layer(kind, name, *calls, **config):
    """An entry as Keras 2 wrote it. A call is a list of inputs: names or [name, call, output]."""
    nodes = [[[x, 0, 0, {}] if isinstance(x, str) else x for x in call] for call in calls]
    entry = {"class_name": kind, "config": {"name": name, "trainable": True, **config}}
    return {**entry, "name": name, "inbound_nodes": nodes}


def start(name, *shape, dtype="float32"):
    entry = layer("InputLayer", name, batch_input_shape=[None, *shape], dtype=dtype, sparse=False)
    del entry["config"]["trainable"]
    return entry


def sequential(*layers, name="stack"):
    return {"class_name": "Sequential", "config": {"name": name, "layers": list(layers)}}


def graph(layers, inputs, outputs, name="graph"):
    ends = [[[x, 0, 0] if isinstance(x, str) else x for x in each] for each in (inputs, outputs)]
    config = {"name": name, "layers": layers, "input_layers": ends[0], "output_layers": ends[1]}
    return {"class_name": "Model", "config": config}


def called(model, *calls):
    """A nested model's entry."""
    return {**layer("", model["config"]["name"], *calls), **model}


def legacy(config, weights, version="2.2.4", backend="tensorflow", training=None, slots=None):
    """A `.h5`, of weights alone if there is no config. A layer's arrays are a list or a dict."""

    def fill(group, arrays):
        named = (
            arrays if isinstance(arrays, dict) else {f"w/{n}:0": x for n, x in enumerate(arrays)}
        )
        group.attrs["weight_names"] = [name.encode() for name in named]
        for name, array in named.items():
            group[name] = array

    stream = io.BytesIO()
    with h5py.File(stream, "w") as file:
        if version:
            file.attrs.update(keras_version=np.bytes_(version), backend=backend)
        for key, value in (("model_config", config), ("training_config", training)):
            if value is not None:
                file.attrs[key] = json.dumps(value)
        root = file if config is None else file.create_group("model_weights")
        root.attrs["layer_names"] = list(weights)
        for name, arrays in weights.items():
            fill(root.create_group(name), arrays)
        if slots:
            fill(file.create_group("optimizer_weights"), slots)
    return stream


def grouped(groups):
    """A `.weights.h5`, from each group's arrays."""
    stream = io.BytesIO()
    with h5py.File(stream, "w") as file:
        for path, arrays in groups.items():
            for name, array in arrays.items() if isinstance(arrays, dict) else enumerate(arrays):
                file[f"{path}/vars/{name}"] = array
    return stream


def members(config, weights, version="3.3.3"):
    return {
        "metadata.json": json.dumps({"keras_version": version}).encode(),
        "config.json": json.dumps(config).encode(),
        "model.weights.h5": (grouped(weights) if isinstance(weights, dict) else weights).getvalue(),
    }


def zipped(files, compression=zipfile.ZIP_STORED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream


def layer_3(kind, name, **config):
    """An entry as Keras 3 writes it."""
    policy = {"module": "keras", "class_name": "DTypePolicy", "config": {"name": "float32"}}
    config = {"name": name, "trainable": True, "dtype": policy, **config}
    return {"module": "keras.layers", "class_name": kind, "config": config, "registered_name": None}


def start_3(*shape, dtype="float32"):
    config = {"name": "x", "batch_shape": [None, *shape], "dtype": dtype, "sparse": False}
    return {"module": "keras.layers", "class_name": "InputLayer", "config": config}


def tensor_3(name):
    return {"class_name": "__keras_tensor__", "config": {"keras_history": [name, 0, 0]}}
