"""The op table. Each file in rows/ adds rows, and every row drives every test in test_table.py."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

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
    """

    name: str
    function: Callable
    reference: Callable
    inputs: Callable
    order: int = 2
    tolerance: float = 2e-6
    symbolic: bool = True


def row(*args, **kwargs):
    ROWS.append(Row(*args, **kwargs))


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
