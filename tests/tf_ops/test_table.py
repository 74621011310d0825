"""Each row gives the same when it is compiled, and the same shapes when it is symbolic."""

import inspect

import numpy as np
import pytest

import layerkit as lk
import layerkit.tf as tf
from layerkit.core.context import isolated
from layerkit.core.functions import FUNCTIONS, published_name
from layerkit.core.symbolic import SymbolicTensor
from layerkit.graph.recorder import Recording
from tests.tf_ops.table import find, load_rows

NAMESPACES = ("bitwise", "dtypes", "linalg", "math", "nn", "random", "sets", "signal")
FOLDERS = ("arrays", "conversion", "linalg", "math", "nn", "random", "sets", "signal")
ROWS = load_rows()


def each_row(keep):
    return pytest.mark.parametrize("row", list(filter(keep, ROWS)), ids=lambda row: row.path)


def results(function, tensors):
    tf.random.set_seed(0)
    return [np.asarray(y) for y in function(*tensors) if y is not None]


@each_row(lambda row: not row.reads_values and row.arrays)
def test_compiled_and_symbolic_calls_give_what_an_eager_one_gives(row):
    def call(*tensors):
        return [y for y in row.call(tf, tensors) if y is not None]

    tensors = list(map(tf.constant, row.arrays))
    wanted, compiled = results(call, tensors), lk.function(call)
    for _ in range(2):
        found = results(compiled, tensors)
    for got, want in zip(found, wanted, strict=True):
        np.testing.assert_array_equal(got, want, strict=True)

    assert is_recordable(call, tensors)
    with isolated(symbolic=True):
        traced = call(*[SymbolicTensor(x.shape, x.dtype) for x in tensors])
    assert [(y.shape, y.dtype) for y in traced] == [(y.shape, y.dtype) for y in wanted]


def is_recordable(function, tensors):
    return Recording(function, tuple(tensors), tensors).refusal is None


def test_every_function_has_a_row():
    modules = [find(tf, name) for name in NAMESPACES]
    public = {getattr(module, name) for module in modules for name in module.__all__}
    public |= {
        function
        for name, function in FUNCTIONS.items()
        if name.count(".") == 1 and name.startswith("tf.")
    }
    ours = {
        published_name(function)
        for function in public
        if published_name(function) and inspect.unwrap(function).__module__.split(".")[2] in FOLDERS
    }
    assert ours - {published_name(find(tf, row.path)) for row in ROWS} == set()
