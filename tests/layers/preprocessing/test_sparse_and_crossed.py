"""Sparse outputs, ragged and sparse inputs, crosses, and adapting batch by batch."""

import numpy as np
import pytest

import layerkit as lk
from layerkit import layers, ops
from tests.layers.harness import assert_close

IDS = np.array([[3, 1, 3], [0, 0, 2]])
WORDS = np.array(["", "a", "b", "c"], object)[IDS]
CROSSED = [486008, 848232, 642452, 804703]
LAYERS = {
    "encoding": (lambda **k: layers.CategoryEncoding(4, **k), IDS),
    "hashing": (lambda **k: layers.Hashing(5, **k), WORDS),
    "bins": (lambda **k: layers.Discretization([0.5, 2.5], **k), IDS * 1.0),
    "integers": (lambda **k: layers.IntegerLookup(vocabulary=[3, 1], mask_token=0, **k), IDS),
    "strings": (lambda **k: layers.StringLookup(vocabulary=["c", "a"], mask_token="", **k), WORDS),
}


@pytest.mark.parametrize("mode", ["one_hot", "multi_hot", "count"])
@pytest.mark.parametrize("name", LAYERS)
def test_a_sparse_output_lists_the_dense_ones_values_in_order(name, mode):
    make, x = LAYERS[name]
    for inputs in (x, x[:, :1], x[0], x[:0]):
        dense, sparse = make(output_mode=mode)(inputs), make(output_mode=mode, sparse=True)(inputs)
        assert (sparse.shape, sparse.dtype) == (dense.shape, dense.dtype)
        assert sparse.indices.tolist() == np.argwhere(dense.numpy()).tolist()
        assert_close(sparse.to_dense(), dense, 0)


@pytest.mark.parametrize("mode", ["multi_hot", "count"])
@pytest.mark.parametrize("name", LAYERS)
def test_ragged_and_sparse_inputs_count_only_what_they_hold(name, mode):
    make, x = LAYERS[name]
    ragged = lk.RaggedTensor.from_row_lengths(x.ravel()[:4], [3, 0, 1])
    layer = make(output_mode=mode)
    first, last = layer(x[0]), layer(x[1, :1])
    for inputs in (ragged, ragged.to_sparse()):
        assert_close(layer(inputs), ops.stack([first, 0 * first, last]), 0)
        assert_close(make(output_mode=mode, sparse=True)(inputs).to_dense(), layer(inputs), 0)


def test_a_sparse_input_keeps_its_places():
    x = lk.SparseTensor([[0, 2], [1, 0]], ["c", "z"], (2, 3))
    y = layers.StringLookup(vocabulary=["a", "c"])(x)
    assert (y.indices.tolist(), y.values.tolist()) == ([[0, 2], [1, 0]], [2, 0])
    (layer := layers.StringLookup()).adapt(x)
    assert layer.get_vocabulary() == ["[UNK]", "z", "c"]


def test_a_model_trains_alike_on_sparse_and_dense_encodings():
    x = {"text": np.array(["a b a", "c", "b c", "a"]), "id": IDS.ravel()[:4], "size": np.ones(4)}
    results = []
    for sparse in (False, True):
        lk.utils.set_random_seed(0)
        text = layers.TextVectorization(output_mode="tf_idf", sparse=sparse)
        text.adapt(x["text"])
        dtypes = {"text": "string", "id": "int32", "size": "float32"}
        inputs = {name: lk.Input((1,), dtype=dtype) for name, dtype in dtypes.items()}
        ids = layers.IntegerLookup(vocabulary=[1, 3], output_mode="one_hot", sparse=sparse)
        words, ids = text(inputs["text"]), ids(inputs["id"])
        parts = [layers.Dense(2)(words), layers.Dense(2)(ids), words, ids, inputs["size"]]
        model = lk.Model(inputs, [layers.Dense(1)(layers.concatenate(parts)), words])
        model.compile("sgd", ["mse", None])
        model.fit(x, np.arange(4.0), batch_size=2, epochs=3, verbose=0)
        results.append(model.predict(x, batch_size=3, verbose=0))
    assert_close([results[1][0], ops.convert_to_numpy(results[1][1])], results[0])


def test_crosses_have_tensorflows_bins():
    layer = layers.HashedCrossing(1_000_003)
    words, numbers = ["A", "B", "", "naïve"], np.array([101, -1, 2**62, 0])
    assert layer([words, numbers]).tolist() == CROSSED
    assert layer((words[0], 101)).tolist() == CROSSED[0]
    hot = layers.HashedCrossing(1_000_003, "one_hot", sparse=True)([np.c_[words], np.c_[numbers]])
    assert hot.indices.tolist() == [[row, column] for row, column in enumerate(CROSSED)]
    for inputs, message in [
        ([numbers], "two or more"),
        ([numbers, numbers * 1.0], "whole numbers"),
        ([numbers, numbers[:2]], "one shape"),
    ]:
        with pytest.raises(lk.errors.LayerkitError, match=message):
            layer(inputs)


@pytest.mark.parametrize(
    "make, x",
    [
        (lambda: layers.IntegerLookup(output_mode="tf_idf"), IDS),
        (layers.StringLookup, WORDS),
        (layers.TextVectorization, np.array([["Über b"], ["c b"]])),
        (lambda: layers.Discretization(num_bins=3), IDS * 1.0),
        (layers.Normalization, IDS * 1.0),
    ],
)
def test_updating_batch_by_batch_is_adapting(make, x):
    whole, by_batch = make(), make()
    whole.adapt(x)
    by_batch.update_state(x[1:])
    by_batch.reset_state()
    by_batch.update_state(x[:1])
    by_batch.update_state((x[1:], "labels"))
    by_batch.finalize_state()
    assert_close(by_batch(x), whole(x))
