import numpy as np
import pytest
from numpy.testing import assert_allclose

import layerkit as lk
from layerkit import utils
from layerkit.errors import ArgumentError

ROWS = [[1, 2, 3], [4], []]


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("to_categorical", ([1, 0],), [[0, 1], [1, 0]]),
        ("to_categorical", ([[1.0], [0.0]], 3), [[0, 1, 0], [1, 0, 0]]),
        ("to_categorical", (lk.tensor([1]), 3), [[0, 1, 0]]),
        ("normalize", (np.array([[3.0, 4], [0, 0]]),), [[0.6, 0.8], [0, 0]]),
        ("normalize", (lk.tensor([[1.0, 3]]), -1, 1), [[0.25, 0.75]]),
        ("pad_sequences", (ROWS,), [[1, 2, 3], [0, 0, 4], [0, 0, 0]]),
        ("pad_sequences", (ROWS, 2), [[2, 3], [0, 4], [0, 0]]),
        ("pad_sequences", (ROWS, 2, "int32", "post", "post", 9), [[1, 2], [4, 9], [9, 9]]),
    ],
)
def test_arrays(name, arguments, expected):
    assert_allclose(getattr(utils, name)(*arguments), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: utils.to_categorical([0, 3], 3), "label 3 is outside"),
        (lambda: utils.to_categorical([0.5]), "whole"),
        (lambda: utils.to_categorical(["cat"]), "StringLookup"),
        (lambda: utils.pad_sequences([1, 2]), "list of sequences"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(ArgumentError, match=cause):
        call()


@pytest.mark.parametrize(
    ("row", "value", "dtype"),
    [
        ([1, 2], 0.0, "int32"),
        ([1.0, 2.0], -1, "int32"),
        ([0.1, 2], 0, "float64"),
        (np.array([0.1, 2], "float32"), 0, "float32"),
        ([1, 2], 0.5, "float32"),
        ([2**62 + 1, 2], 0, "int64"),
    ],
)
def test_padding_keeps_every_value_by_default(row, value, dtype):
    padded = utils.pad_sequences([row, row[:1], []], value=value)
    assert padded.dtype == dtype and padded.tolist()[:2] == [list(row), [value, row[0]]]


def test_padding_does_not_wrap_numbers_round():
    with pytest.raises(ValueError, match="uint8 cannot hold 300"):
        utils.pad_sequences([np.array([300])], dtype="uint8")
