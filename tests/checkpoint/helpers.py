"""Small models, and a way to seal an edited manifest into a file whose digests are right."""

import io
import json

import numpy as np

import layerkit as lk
from layerkit import layers
from layerkit.checkpoint.format import layout

ENDINGS = [".h5", ".weights.h5", ".keras"]


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, dtype="float32")


X, Y = noise(24, 4), noise(24, 2, seed=1)


def stack(*widths, names=()):
    names = names or [None] * len(widths)
    dense = [layers.Dense(n, name=x, bias_initializer="uniform") for n, x in zip(widths, names)]
    return lk.Sequential([lk.Input((4,)), *dense])


def regressor(optimizer="adam", steps=0, **options):
    middle = [layers.Dense(3, activation="tanh"), layers.BatchNormalization(), layers.Dropout(0.3)]
    model = lk.Sequential([lk.Input((4,)), *middle, layers.Dense(2)])
    model.compile(optimizer, "mse", metrics=["mae"], **options)
    for _ in range(steps):
        model.train_on_batch(X, Y)
    return model


def bits(holder):
    """Something that is equal only if every weight has the same bits."""
    variables = holder.weights if hasattr(holder, "weights") else holder.variables
    return [(v.shape, v.dtype, v.numpy().tobytes()) for v in variables]


def file_of(checkpoint):
    return checkpoint.save(io.BytesIO()).getvalue()


def _manifest_span(content):
    _, _, start, length, _ = layout.HEADER.unpack_from(content, layout.HEADER_START)
    return start, start + length


def manifest_of(content):
    return json.loads(content[slice(*_manifest_span(content))])


def resealed(content, manifest):
    """The file with another manifest, which is given as JSON's data or as bytes."""
    text = manifest if isinstance(manifest, bytes) else json.dumps(manifest).encode()
    values = content[layout.VALUES_START : _manifest_span(content)[0]]
    return b"".join(layout.surround([values], manifest_of(content)["values"], text))
