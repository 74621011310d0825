"""The layer table. Each file in cases/ adds cases, and every case drives every contract test."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from layerkit.core.tree import map_nest

CASES = []


@dataclass
class Data:
    """One input. `draw(rng, shape)` makes it, where `shape` is (batch, *sizes)."""

    sizes: tuple
    dtype: str
    draw: Callable

    def make(self, rng, batch, floats="float32"):
        dtype = {"float": floats, "string": object}.get(self.dtype, self.dtype)
        return np.asarray(self.draw(rng, (batch, *self.sizes))).astype(dtype)


def floats(*sizes):
    """Values in (-2, 2) that keep clear of each other and of zero, and so of most kinks."""

    def draw(rng, shape):
        count = int(np.prod(shape))
        return ((rng.permutation(count) - count // 2 + 0.37) * 3.7 / count).reshape(shape)

    return Data(sizes, "float", draw)


def uniform(low, high, *sizes):
    return Data(sizes, "float", lambda rng, shape: rng.uniform(low, high, shape))


def integers(high, *sizes):
    return Data(sizes, "int32", lambda rng, shape: rng.integers(0, high, shape))


def booleans(*sizes):
    """Random, but true at the start of the last axis, so that no row is masked whole."""
    return Data(sizes, "bool", lambda rng, s: (rng.random(s) < 0.6) | (np.arange(s[-1]) == 0))


def text(words, *sizes):
    return Data(sizes, "string", lambda rng, shape: rng.choice(words, shape))


@dataclass
class Case:
    """One use of a layer.

    Attributes:
        name: The test's id.
        make: Takes nothing, and gives a new layer. It is also run with floatx set to float64.
        inputs: The call's first argument: a Data, or a list or dict of them.
        call: The call's other arguments by name. They may hold Data too.
        reference: If given, `reference(inputs, *weights)` gives the inference output in NumPy.
        mask: What becomes of a (batch, steps) mask on each input. "keeps": the first output has
            it. "uses": the layer reads it, so values at masked steps must not reach the first
            output's other steps. "drops": the output has none. None: not checked.
        random: Whether outputs in training are random.
        gradients: False if finite differences cannot check it.
        compiles: False if a step that holds it must run eagerly.
        batch: The batch size, if the layer needs a fixed one.
        onnx: False if export must refuse it by name.
        keras: False if real Keras has no such layer, or differs on purpose.
    """

    name: str
    make: Callable
    inputs: object
    call: dict = field(default_factory=dict)
    reference: Callable | None = None
    mask: str | None = None
    random: bool = False
    gradients: bool = True
    compiles: bool = True
    batch: int | None = None
    onnx: bool = True
    keras: bool = True

    def arguments(self, make):
        """(inputs, other arguments), with `make(data)` in place of each Data."""
        nest = (self.inputs, self.call)
        return map_nest(lambda leaf: make(leaf) if isinstance(leaf, Data) else leaf, nest)


def case(*args, **kwargs):
    CASES.append(Case(*args, **kwargs))


def load_cases():
    for path in sorted(Path(__file__).with_name("cases").glob("*.py")):
        importlib.import_module(f"tests.layers.cases.{path.stem}")
    return CASES
