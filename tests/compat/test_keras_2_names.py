"""Keras 2's text, sequence and backend functions, and `.h5` files for Keras."""

import json
import pickle

import h5py
import numpy as np
import pytest

import layerkit as lk
from layerkit import backend as K
from layerkit.preprocessing import sequence, text


def test_a_tokenizer_survives_json_and_pickle_and_learns_more():
    tokenizer = text.Tokenizer(oov_token="unk")
    tokenizer.fit_on_texts(["b a, b", b"unk B"])
    assert tokenizer.word_index == {"unk": 1, "b": 2, "a": 3}
    with pytest.raises(TypeError, match="fillna"):
        tokenizer.fit_on_texts(["c", float("nan")])
    for twin in (
        pickle.loads(pickle.dumps(tokenizer)),
        text.tokenizer_from_json(tokenizer.to_json()),
    ):
        twin.fit_on_texts(["c c"])
        assert twin.texts_to_sequences(["a z c"]) == [[4, 1, 3]] and twin.document_count == 3
    assert b"layerkit.compat" not in pickle.dumps(tokenizer)


def test_hashed_words_do_not_depend_on_the_process():
    assert text.one_hot("a", 1001) == [0x0CC175B9C0F1B6A831C399E269772661 % 1000 + 1]


def test_shuffled_windows_are_each_used_once():
    steps = np.arange(20)
    windows = sequence.TimeseriesGenerator(steps, steps, 4, 2, 3, shuffle=True, batch_size=4)
    x, y = map(np.concatenate, zip(*windows))
    assert sorted(y) == list(range(4, 20, 3)) and (x == y[:, None] - [4, 2]).all()


def test_skipgrams_follow_their_seed():
    pairs, labels = sequence.skipgrams([1, 0, 2, 3], 9, window_size=2, seed=0)
    assert (pairs, labels) == sequence.skipgrams([1, 0, 2, 3], 9, window_size=2, seed=0)
    near = sorted(pair for pair, label in zip(pairs, labels) if label)
    assert near == [[1, 2], [2, 1], [2, 3], [3, 2]] and len(pairs) == 8


def test_backend_function_gives_inner_outputs():
    model = lk.Sequential([lk.Input((2,)), lk.layers.Rescaling(2.0), lk.layers.Dense(1)])
    (inner,) = K.function([model.inputs[0]], [model.layers[0].output])([np.ones((1, 2))])
    assert inner.tolist() == [[2, 2]] and [K.get_uid("x"), K.get_uid("x")] == [1, 2]


def test_trees():
    nest = {"b": [1, (2,)], "a": 3}
    assert lk.tree.flatten(nest) == [3, 1, 2]
    assert lk.tree.pack_sequence_as(nest, "xyz") == {"b": ["y", ("z",)], "a": "x"}
    assert lk.tree.map_shape_structure(len, [(None, 2), {"a": (1,)}]) == [2, {"a": 1}]


def test_an_h5_for_keras_resumes_here_and_needs_nothing_of_layerkits(tmp_path, monkeypatch):
    monkeypatch.setattr("layerkit.saving.keras_files.legacy_writing._is_wanted", True)
    x, path = np.random.default_rng(0).normal(size=(8, 300)), tmp_path / "model.h5"
    parts = [lk.layers.Dense(300), lk.layers.BatchNormalization(), lk.layers.Dropout(0.5)]
    model = lk.Sequential([lk.Input((300,)), lk.Sequential(parts)])
    model.compile("adam", "mse")
    model.fit(x, x, verbose=0)
    model.save(path)
    assert path.stat().st_size < 1.2 * 3 * 4 * model.count_params()
    loaded, expected = lk.models.load_model(path), model.predict(x, verbose=0)
    assert loaded.train_on_batch(x, x) == model.train_on_batch(x, x)
    with h5py.File(path) as file, h5py.File(tmp_path / "plain.h5", "w") as plain:
        assert json.loads(file.attrs["model_config"])["class_name"] == "Sequential"
        plain.attrs.update(file.attrs)
        for name in ("model_weights", "optimizer_weights"):
            file.copy(name, plain)
    np.testing.assert_array_equal(lk.models.load_model(tmp_path / "plain.h5")(x), expected)
