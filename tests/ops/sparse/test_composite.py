"""Sparse and ragged tensors, and the hook that they and users' own types plug in through."""

import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import layerkit as lk
from layerkit import RaggedTensor, SparseTensor, errors, ops
from layerkit.core.functions import TYPE_RULES
from layerkit.ops.sparse.composite import KEEP_ZERO

RNG = np.random.default_rng(0)
# The place (2, 1) comes twice, with both signs.
SPARSE = SparseTensor([[2, 1], [0, 3], [2, 1], [1, 0]], [0.9, -0.5, -0.2, 0.25], (3, 4))
DENSE = np.array([[0, 0, 0, -0.5], [0.25, 0, 0, 0], [0, 0.7, 0, 0]], "float32")
ROWS = [[1.0, -2.0, 3.0], [], [4.0], [0.5, 6.0]]
RAGGED = RaggedTensor.from_rows(ROWS)
RIGHT, LEFT = (RNG.standard_normal(shape).astype("float32") for shape in [(4, 5), (2, 6, 3)])


@pytest.mark.parametrize(
    ("function", "stays_sparse"),
    [
        (lambda x: x @ RIGHT, False),
        (lambda x: x @ RIGHT[:, 0], False),
        (lambda x: LEFT @ x, False),
        (lambda x: ops.reshape(x, (3, 2, -1)) @ RIGHT[:2], False),
        (lambda x: 2 * x - x / 4 + x, True),
        (lambda x: x * RIGHT[:, 0] / DENSE[:, 3:].clip(1), True),
        (lambda x: x * x, True),
        (lambda x: 1 + x, False),
        (lambda x: ops.transpose(x)[1:], True),
        (lambda x: x[[2, 0, -1]], True),
        (lambda x: x[2], True),
        (lambda x: x[2][1], False),
        (lambda x: ops.sum(x, 0), False),
        (lambda x: ops.mean(x, -1, keepdims=True), False),
        (ops.sum, False),
        (lambda x: ops.cast(ops.cast(x, "bool"), "int32"), True),
        *[(getattr(ops, name), True) for name in KEEP_ZERO if name != "cast"],
    ],
)
def test_sparse_gives_what_dense_gives(function, stays_sparse):
    got = function(SPARSE)
    assert isinstance(got, SparseTensor) == stays_sparse
    assert_allclose(ops.convert_to_numpy(got), function(lk.tensor(DENSE)), atol=1e-6)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil"])
def test_sparse_from_scipy_and_from_dense(form):
    x = SparseTensor.from_scipy(scipy.sparse.coo_matrix(DENSE).asformat(form))
    assert (ops.shape(x), ops.dtype(x), x.values.size) == ((3, 4), "float32", 3)
    assert_array_equal(pickle.loads(pickle.dumps(x)).numpy(), DENSE)
    assert_array_equal(SparseTensor.from_dense(DENSE).numpy(), DENSE)


def test_sparse_product_never_makes_the_dense_matrix():
    x = SparseTensor([[10**6 - 1, 10**6 - 2]], np.array([2.0]), (10**6, 10**6))
    y = x @ ops.arange(10**6, dtype="float32")
    assert (y.dtype, float(y[-1]), float(ops.sum(y[:-1]))) == ("float32", 2 * (10**6 - 2), 0)


def test_dense_layer_gets_the_same_gradients_from_sparse_input():
    layer, found = lk.layers.Dense(5, activation="tanh"), []
    for x in (SPARSE, DENSE):
        with lk.GradientTape() as tape:
            loss = ops.sum(layer(x) ** 2)
        found.append(tape.gradient(loss, layer.weights))
    for got, wanted in zip(*found):
        assert_allclose(got, wanted, atol=1e-6)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: SparseTensor([[0, 4]], [1.0], (3, 4)), "index 4 is out of range for axis 1"),
        (lambda: SparseTensor([[-1, 0]], [1.0], (3, 4)), "index -1"),
        (lambda: SparseTensor([[0, 0]], [1.0, 2.0], (3, 4)), "expected indices"),
        (lambda: SparseTensor([[0.5, 0]], [1.0], (3, 4)), "int32 or int64"),
        (lambda: SPARSE @ LEFT[0], r"\(3, 4\) and \(6, 3\)"),
        (lambda: ops.exp(SPARSE), "exp has no rule for a SparseTensor"),
        (lambda: SPARSE[0, 1], "only by rows"),
        (lambda: RaggedTensor([1, 2], [0, 3, 2]), "must rise"),
        (lambda: RaggedTensor.from_row_lengths([1, 2], [1]), "must rise"),
        (lambda: RAGGED + RAGGED[::-1], "row lengths"),
        (lambda: RAGGED + np.ones(3), "does not broadcast"),
        (lambda: ops.softmax(RAGGED, 0), "pad them first"),
        (lambda: bool(RAGGED), "truth value"),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises(errors.LayerkitError, match=message):
        attempt()


@pytest.mark.parametrize(
    "function",
    [
        lambda x: ops.exp(-x) * 2 + x,
        lambda x: ops.where(x > 1, x, 0),
        lambda x: x - ops.sum(x, -1, keepdims=True),
        lambda x: ops.softmax(x),
        lambda x: ops.expand_dims(x, -1) @ RIGHT[:1] + RIGHT[1],
        lambda x: ops.sum(x, -1),
        lambda x: ops.prod(x, -1),
        lambda x: ops.mean(x, -1),
        lambda x: ops.any(x > 3, -1),
        lambda x: ops.all(x > 0, -1),
        lambda x: ops.mean(ops.expand_dims(x, -1) * RIGHT[0], (-1, -2)),
    ],
)
def test_ragged_gives_what_each_row_gives(function):
    for got, row in zip(function(RAGGED), ROWS, strict=True):
        assert_allclose(got, function(lk.tensor(row)), rtol=1e-5)


def test_ragged_rows_and_padding():
    assert RAGGED.shape == (4, None)
    assert RAGGED[[3, 1, 0]].to_list() == [ROWS[3], ROWS[1], ROWS[0]]
    assert ops.max(RAGGED, 1).tolist() == [3, -np.inf, 4, 6]
    assert float(ops.mean(RAGGED)) == pytest.approx(12.5 / 6)
    padded = RAGGED.to_padded(9, length=2)
    assert padded.tolist() == [[1, -2], [9, 9], [4, 9], [0.5, 6]]
    assert_array_equal(padded._keras_mask, padded != 9)
    assert RAGGED.to_padded().shape == (4, 3)


def test_embedding_of_ragged_ids_trains():
    ids, embedding = RaggedTensor.from_rows([[1, 2, 1], [], [3]]), lk.layers.Embedding(4, 2)
    with lk.GradientTape() as tape:
        loss = ops.sum(ops.mean(embedding(ids)[::2], axis=1))
    (gradient,) = tape.gradient(loss, embedding.weights)
    assert_allclose(gradient.numpy()[:, 0], [0, 2 / 3, 1 / 3, 1], rtol=1e-6)
    with pytest.raises(errors.OutOfRangeError):
        embedding(-ids)


def test_a_type_of_ones_own_takes_over_a_function_and_its_operator(monkeypatch):
    class Scaled:
        factor = 3

    monkeypatch.setitem(TYPE_RULES, Scaled, {})
    ops.register_rule(ops.matmul, Scaled)(lambda x, scaled: x * scaled.factor)
    assert (lk.tensor([1, 2]) @ Scaled()).tolist() == [3, 6]
    with pytest.raises(errors.ArgumentError, match="these have: matmul"):
        ops.add(1, Scaled())
