"""The op table. Each file in rows/ adds rows, and every row drives every test in test_table.py."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from layerkit import ops

ROWS = []


@dataclass
class Row:
    """One use of an op, beside an independent NumPy reference.

    Attributes:
        name: The test's id.
        function: Takes the inputs as tensors, and gives a tensor or a nest of them.
        reference: Takes the inputs as arrays, with floats as float64, and gives the same.
        inputs: Takes a Draw, and gives a list of arrays.
        order: Up to which order gradients are checked by finite differences.
        tolerance: For float32, relative to the largest value expected, or to 1.
        symbolic: False if the output's shape depends on the inputs' values.
        composed: Whether it only combines ops that other rows test. It then runs on one instruction
            set and on small inputs.
        reference_dtype: "float32" if the reference is no more exact than that.
    """

    name: str
    function: Callable
    reference: Callable
    inputs: Callable
    order: int = 2
    tolerance: float = 2e-6
    symbolic: bool = True
    composed: bool = False
    reference_dtype: str = "float64"


def row(*args, **kwargs):
    ROWS.append(Row(*args, **kwargs))


def like(library, names, inputs, *args, row_options=None, **kwargs):
    """A row for each named op, against the function of that name and arguments in `library`."""
    for name in names.split():
        ours, theirs = getattr(ops, name), getattr(library, name)
        shown = [name, *map(str, args), *(f"{key}={value}" for key, value in kwargs.items())]
        row(
            "-".join([*shown, inputs.__name__]).replace(" ", ""),
            lambda *xs, function=ours: function(*xs, *args, **kwargs),
            lambda *xs, function=theirs: function(*xs, *args, **kwargs),
            inputs,
            **(row_options or {}),
        )


def like_numpy(names, inputs, *args, **kwargs):
    like(np, names, inputs, *args, **kwargs)


def composed_like_numpy(names, inputs, *args, **kwargs):
    like(np, names, inputs, *args, row_options={"composed": True}, **kwargs)


def composed(*args, **kwargs):
    row(*args, composed=True, **kwargs)


class Draw:
    """Sizes and arrays for a row. `choose(low, high)` picks each size."""

    def __init__(self, choose, seed=0, scale=1):
        self.choose, self.scale, self.rng = choose, scale, np.random.default_rng(seed)

    def size(self, low=0, high=35):
        """A size that may be empty, and reaches past two of the widest vectors."""
        return self.choose(low, high)

    def long(self, low=0, high=35):
        """The same, but many times larger in the test of threads. Use it for one or two axes."""
        return self.choose(low, high) * self.scale + (self.scale > 1)

    def normal(self, *shape):
        return self.rng.standard_normal(shape)

    def uniform(self, low, high, *shape):
        return self.rng.uniform(low, high, shape)

    def distinct(self, *shape):
        """Values in (-2, 2) that keep clear of each other and of zero, for ops with kinks."""
        count = int(np.prod(shape))
        return ((self.rng.permutation(count) - count // 2 + 0.37) * 3.7 / max(count, 1)).reshape(
            shape
        )

    def integers(self, low, high, *shape, dtype="int32"):
        return self.rng.integers(low, high, shape).astype(dtype)

    def booleans(self, *shape):
        return np.asarray(self.rng.random(shape) < 0.5)


def load_rows():
    for path in sorted(Path(__file__).with_name("rows").glob("*.py")):
        importlib.import_module(f"tests.ops.rows.{path.stem}")
    return ROWS
