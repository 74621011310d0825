"""Calls of `tf` functions. Each file in rows/ adds some, and they drive two sets of tests.

test_table.py compares eager, compiled and symbolic results. tests_keras/tf/ compares each call
with real TensorFlow, so a row must not import either.
"""

import functools
import importlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from layerkit.core.tree import flatten, map_nest

ROWS = []


@dataclass
class Row:
    """One call. Each array among its arguments becomes a tensor, and each `Made` what it makes.

    Attributes:
        path: The function's name below `tf`.
        reads_values: Whether the call cannot be compiled.
        has_gradient: Whether the gradients of its float arrays are compared.
        then: Takes `tf` and the result, and gives what is compared in its place.
        tolerance: Relative to the largest value expected, or to 1.
    """

    path: str
    args: tuple
    kwargs: dict
    reads_values: bool = False
    has_gradient: bool = True
    then: Callable = lambda tf, result: result
    tolerance: float = 1e-5

    def but(self, **options):
        vars(self).update(options)
        return self

    @property
    def arrays(self):
        return [x for x in flatten((self.args, self.kwargs)) if isinstance(x, np.ndarray)]

    def call(self, tf, tensors):
        """The leaves of the result, with these tensors for the arrays."""
        remaining = iter(tensors)

        def given(leaf):
            if isinstance(leaf, Made):
                return leaf.make(tf)
            return next(remaining) if isinstance(leaf, np.ndarray) else leaf

        args, kwargs = map_nest(given, (self.args, self.kwargs))
        return flatten(self.then(tf, find(tf, self.path)(*args, **kwargs)))


@dataclass
class Made:
    """An argument that has to come from the `tf` under test."""

    make: Callable


def find(tf, path):
    return functools.reduce(getattr, path.split("."), tf)


def row(path, *args, **kwargs):
    ROWS.append(Row(path, args, kwargs))
    return ROWS[-1]


def rows(namespace, names, *args, but=None, **kwargs):
    for name in names.split():
        row(f"{namespace}.{name}".lstrip("."), *args, **kwargs).but(**but or {})


def _generator():
    return np.random.default_rng(next(_draws))


_draws = iter(range(10**9))


def normal(*shape):
    return np.asarray(_generator().normal(size=shape), "float32")


def uniform(low, high, *shape):
    return np.asarray(_generator().uniform(low, high, shape), "float32")


def integers(high, *shape, dtype="int32"):
    return np.asarray(_generator().integers(0, high, shape), dtype)


def floats(values):
    return np.array(values, "float32")


def ints(values):
    return np.array(values, "int32")


def complexes(*shape):
    return (normal(*shape) + 1j * normal(*shape)).astype("complex64")


@functools.cache
def load_rows():
    for path in sorted(Path(__file__).with_name("rows").glob("*.py")):
        importlib.import_module(f"tests.tf_ops.rows.{path.stem}")
    return ROWS
