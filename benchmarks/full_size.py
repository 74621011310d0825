"""Inference and training on models of the sizes that people deploy."""

import importlib.util
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import trial

_RUNTIMES = ("onnxruntime", "openvino")


def _application(name: str) -> Callable[[Any, tuple[int, ...]], Any]:
    return lambda k, shape: getattr(k.applications, name)(weights=None, input_shape=shape)


def _segmenter(k: Any, shape: tuple[int, ...]) -> Any:
    """A U-Net of four levels."""
    layers = k.layers

    def level(x: Any, filters: int) -> Any:
        x = layers.Conv2D(filters, 3, padding="same", activation="relu")(x)
        x = layers.Conv2D(filters, 3, padding="same", activation="relu")(x)
        if filters == 256:
            return x
        coarse = layers.Conv2DTranspose(filters, 2, 2)(level(layers.MaxPooling2D()(x), 2 * filters))
        return layers.Conv2D(filters, 3, padding="same", activation="relu")(
            layers.concatenate([x, coarse])
        )

    image = k.Input(shape)
    return k.Model(image, layers.Conv2D(2, 1, activation="softmax")(level(image, 32)))


def _encoder(k: Any, shape: tuple[int, ...]) -> Any:
    """Six transformer blocks over vectors."""
    layers, width = k.layers, shape[-1]
    x = tokens = k.Input(shape)
    for _ in range(6):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(12, width // 12)(x, x))
        hidden = layers.Dense(4 * width, activation="gelu")(x)
        x = layers.LayerNormalization()(x + layers.Dense(width)(hidden))
    return k.Model(tokens, layers.Dense(2, activation="softmax")(x[:, 0]))


# The builder, and the shape of an input for inference and for training.
_MODELS = {
    "MobileNetV2": (_application("MobileNetV2"), (224, 224, 3), (96, 96, 3)),
    "EfficientNetB0": (_application("EfficientNetB0"), (224, 224, 3), (96, 96, 3)),
    "ResNet50": (_application("ResNet50"), (224, 224, 3), (96, 96, 3)),
    "U-Net": (_segmenter, (128, 128, 3), (64, 64, 3)),
    "Transformer": (_encoder, (128, 384), (64, 384)),
}


def _served(name: str) -> Any:
    """Its vectors are moved off zero and one, which a runtime could leave out."""
    build, shape, _ = _MODELS[name]
    model = build(trial.keras_module("layerkit"), shape)
    for weight in model.weights:
        if weight.ndim == 1:
            weight.assign_add(np.linspace(0.01, 0.1, weight.size))
    return model


def export(name: str, path: str) -> None:
    _served(name).export(path, format="onnx", verbose=False)


def _in_runtime(runtime: str, path: str, x: Any) -> Callable[[], Any]:
    threads = len(os.sched_getaffinity(0))
    if runtime == "onnxruntime":
        onnxruntime = importlib.import_module(runtime)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.set_denormal_as_zero", "1")
        session = onnxruntime.InferenceSession(path, options)
        name = session.get_inputs()[0].name
        return lambda: session.run(None, {name: x})
    # Its converter would load the telemetry package.
    sys.modules.update(dict.fromkeys(["openvino.tools.ovc", "openvino_telemetry"]))  # type: ignore[arg-type]
    core = importlib.import_module(runtime).Core()
    model = core.read_model(path)
    model.reshape(x.shape)
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads}
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    return lambda: request.infer(x, share_inputs=True)


def predict(framework: str, name: str, rows: int, path: str) -> dict[str, float]:
    x = np.random.default_rng(0).random((rows, *_MODELS[name][1]), np.float32)
    if framework != "layerkit":
        return trial.fastest(_in_runtime(framework, path, x), warm_up=2)
    model = _served(name)
    return trial.fastest(lambda: model.predict(x, batch_size=rows, verbose=0), warm_up=4)


def inference(rounds: int) -> None:
    """One call in float32, from an array to an array. The runtimes run layerkit's ONNX export."""
    peers = [
        x for x in _RUNTIMES if importlib.util.find_spec("onnx") and importlib.util.find_spec(x)
    ]
    with tempfile.TemporaryDirectory() as folder:
        cases = {}
        for name in _MODELS:
            path = str(Path(folder, f"{name}.onnx"))
            if peers:
                trial.finish(trial.launch(export, name, path))
            cases |= {
                f"{name}, {rows}": {"name": name, "rows": rows, "path": path} for rows in (1, 32)
            }
        trial.compare(predict, cases, peers, rounds)


def fit(framework: str, name: str, rows: int = 16, steps: int = 3) -> dict[str, float]:
    build, _, shape = _MODELS[name]
    model = build(trial.keras_module(framework), shape)
    model.compile("adam", "sparse_categorical_crossentropy")
    rng = np.random.default_rng(0)
    x = rng.random((rows * steps, *shape), np.float32)
    y = rng.integers(0, 2, (len(x), *model.output_shape[1:-1]))
    return trial.fastest(lambda: model.fit(x, y, rows, verbose=0), warm_up=2, per=steps)


def training(rounds: int) -> None:
    """A step of 16 rows with Adam, beside the same program in Keras."""
    peers = [peer for peer in trial.installed_peers() if peer == "keras-tf"]
    trial.compare(fit, {name: {"name": name} for name in _MODELS}, peers, rounds)
