"""The second use of an operator or a key takes a shorter path, which must give the same."""

import operator

import numpy as np
import pytest

import layerkit as lk

A = np.arange(24, dtype="float32").reshape(2, 3, 4)
KEYS = [
    1,
    -1,
    (1, 2),
    np.s_[:, 1],
    np.s_[1:],
    np.s_[..., None],
    np.s_[::-1, -2:, 3],
    (),
    np.s_[5:],
    None,
]


@pytest.mark.parametrize("key", KEYS, ids=str)
@pytest.mark.parametrize("array", [A, np.tile(A, 100), A > 7])
def test_indexing(array, key):
    x = lk.tensor(array)
    for _ in range(2):
        np.testing.assert_array_equal(x[key], array[key], strict=True)


@pytest.mark.parametrize("key", KEYS, ids=str)
def test_indexing_under_a_tape(key):
    x, wanted = lk.tensor(A), np.zeros_like(A)
    wanted[key] = 1
    x[key]
    with lk.GradientTape() as tape:
        tape.watch(x)
        y = x[key]
    np.testing.assert_array_equal(tape.gradient(y, x), wanted)


def test_a_key_that_equals_an_earlier_one_is_judged_by_its_own_type():
    x = lk.tensor(A)
    x[1], x[1:], x[0, 1], x[(0, 1), :]
    assert x[True].shape == A[True].shape
    assert x[0, (None, 1, None)[1]].shape == (4,)
    for key in (1.0, np.s_[1.5:], (0, 1.0)):
        with pytest.raises((TypeError, ValueError)):
            x[key]
    for key in (2, -3, (0, 3), (0, 0, 0, 0)):
        with pytest.raises(IndexError):
            x[key]


@pytest.mark.parametrize("name", ["lt", "le", "gt", "ge", "eq", "ne", "matmul"])
def test_operators(name):
    a, b, function = A[0, :, :3], A[0, :, :3].T, getattr(operator, name)
    for _ in range(2):
        np.testing.assert_array_equal(function(lk.tensor(a), lk.tensor(b)), function(a, b))


def test_a_tensor_is_still_a_key_and_unequal_to_none():
    x = lk.tensor(A)
    assert {x: 1}[x] == 1
    assert operator.ne(x, None) is True
