"""Ops whose results' sizes depend on sizes or values that a model does not know yet."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

import layerkit as lk
from layerkit import ops
from layerkit.core.dim import Dim, smaller

CASES = {
    "cumprod": (ops.cumprod, (None,)),
    "cumprod along rows": (lambda x: ops.cumprod(x, 0), (None, 3)),
    "nancumprod": (ops.nancumprod, (None,)),
    "associative_scan": (lambda x: ops.associative_scan(ops.add, x), (None, 3)),
    "diag": (ops.diag, (None,)),
    "diagonal": (lambda x: ops.diagonal(x, -1), (None,)),
    "trace": (ops.trace, ()),
    "unique": (ops.unique, (None,)),
    "unique counts": (lambda x: ops.unique(x, return_counts=True, size=4)[1], (4,)),
    "unique inverse": (lambda x: ops.unique(x, return_inverse=True)[1], (None, 3)),
    "segment_sum": (lambda x: ops.segment_sum(x, ops.cast(x[:, 0], "int32")), (None, 3)),
    "istft": (lambda x: ops.istft((x, x), 4, 2, 4), (None,)),
}


@pytest.mark.parametrize("name", CASES)
def test_a_model_gives_what_the_op_gives(name):
    function, shape = CASES[name]
    model = lk.Model(x := lk.Input((3,)), function(x))
    assert model.output.shape == shape
    for rows in (2, 5):
        data = np.arange(rows * 3, dtype="float32").reshape(rows, 3) % 4 + 1
        assert_allclose(model(data), function(data))


def test_the_smaller_of_unknown_sizes_is_a_true_formula():
    a, b = Dim.unknown(), Dim.unknown()
    for m, n in itertools.product(range(5), repeat=2):
        assert smaller(a, b).evaluate({a: m, b: n}) == min(m, n)
