"""The benchmark models, written against the Keras API so that layerkit and Keras can both run them.

`k` is the framework's module. `width` multiplies the hidden sizes and `depth` the number of blocks.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


def tabular(k: Any, width: float = 1, depth: int = 1) -> Any:
    hidden = [k.layers.Dense(round(64 * width), activation="relu") for _ in range(2 * depth)]
    return k.Sequential([k.Input((32,)), *hidden, k.layers.Dense(2)])


def mlp(k: Any, width: float = 1, depth: int = 1) -> Any:
    sizes = [round(size * width) for size in (512, 256)] * depth
    hidden = [k.layers.Dense(size, activation="relu") for size in sizes]
    return k.Sequential([k.Input((784,)), *hidden, k.layers.Dense(10)])


def cnn(k: Any, width: float = 1, depth: int = 1) -> Any:
    layers, stack = k.layers, [k.Input((28, 28, 1))]
    for filters in (32, 64):
        for padding in ["valid", *["same"] * (depth - 1)]:
            stack.append(layers.Conv2D(round(filters * width), 3, 1, padding, activation="relu"))
        stack.append(layers.MaxPooling2D())
    return k.Sequential([*stack, layers.Flatten(), layers.Dropout(0.5), layers.Dense(10)])


def resnet(k: Any, width: float = 1, depth: int = 1) -> Any:
    layers = k.layers

    def normalised(x: Any, filters: int, size: int, strides: int = 1) -> Any:
        convolve = layers.Conv2D(round(filters * width), size, strides, "same", use_bias=False)
        return layers.BatchNormalization()(convolve(x))

    image = k.Input((32, 32, 3))
    x = layers.ReLU()(normalised(image, 16, 3))
    stages = [(16, 1), (32, 2), (64, 2)]
    for filters, strides in [(f, s if i == 0 else 1) for f, s in stages for i in range(depth)]:
        shortcut = x if strides == 1 else normalised(x, filters, 1, strides)
        y = normalised(layers.ReLU()(normalised(x, filters, 3, strides)), filters, 3)
        x = layers.ReLU()(layers.Add()([y, shortcut]))
    return k.Model(image, layers.Dense(10)(layers.GlobalAveragePooling2D()(x)))


def lstm(k: Any, width: float = 1, depth: int = 1) -> Any:
    layers = k.layers
    body = [layers.Embedding(5000, round(64 * width))]
    body += [layers.LSTM(round(128 * width), return_sequences=i < depth - 1) for i in range(depth)]
    return k.Sequential([k.Input((80,), dtype="int32"), *body, layers.Dense(2)])


def transformer(k: Any, width: float = 1, depth: int = 1) -> Any:
    layers, head = k.layers, round(32 * width)
    tokens = k.Input((64,), dtype="int32")
    x = layers.Embedding(5000, 4 * head)(tokens)
    for _ in range(2 * depth):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, head)(x, x))
        widened = layers.Dense(16 * head, activation="gelu")(x)
        x = layers.LayerNormalization()(x + layers.Dense(4 * head)(widened))
    return k.Model(tokens, layers.Dense(2)(layers.GlobalAveragePooling1D()(x)))


class Workload(NamedTuple):
    build: Callable[..., Any]
    input_shape: tuple[int, ...]
    classes: int
    batch_size: int
    steps: int  # in an epoch
    vocabulary: int = 0  # 0 for float inputs

    def data(self, rows: int | None = None) -> tuple[Any, Any]:
        """Random inputs and labels."""
        rng = np.random.default_rng(0)
        shape = (rows or self.batch_size * self.steps, *self.input_shape)
        if self.vocabulary:
            x = rng.integers(1, self.vocabulary, shape, np.int32)
        else:
            x = rng.random(shape, np.float32)
        return x, rng.integers(0, self.classes, len(x))

    def compiled(self, k: Any, run_eagerly: bool = False, **sizes: Any) -> Any:
        """The model with Adam, a cross-entropy and an accuracy metric."""
        model = self.build(k, **sizes)
        loss = k.losses.SparseCategoricalCrossentropy(from_logits=True)
        model.compile("adam", loss, metrics=["accuracy"], run_eagerly=run_eagerly)
        return model


WORKLOADS = {
    "tabular": Workload(tabular, (32,), 2, 32, 1024),
    "mlp": Workload(mlp, (784,), 10, 128, 128),
    "cnn": Workload(cnn, (28, 28, 1), 10, 128, 32),
    "resnet": Workload(resnet, (32, 32, 3), 10, 64, 8),
    "lstm": Workload(lstm, (80,), 2, 32, 32, 5000),
    "transformer": Workload(transformer, (64,), 2, 32, 8, 5000),
}
