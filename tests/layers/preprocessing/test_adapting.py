"""What `adapt` learns, from what, and that a saved model keeps it."""

import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import layerkit as lk
from layerkit import layers

X = np.random.default_rng(0).normal([0, 10, 20], 1, (12, 3)).astype("float32")
TEXTS = ["école дом good film"]
WRITTEN = np.array([["E\u0301cole, Дом “go\u00adod”\u00a0film"]], object)


class Batches:
    def __iter__(self):
        return iter(np.split(X, 3))


class Looping:
    def __len__(self):
        return 3

    def __getitem__(self, index):
        assert index < 3
        return np.split(X, 3)[index], None


@pytest.mark.parametrize(
    "data", [Batches(), Looping(), np.split(X, [2, 7]), [(X, X[:, 0])], list(X), X.tolist()]
)
def test_adapt_takes_what_fit_takes(data):
    layer = layers.Normalization(axis=1)
    layer.adapt(data)
    assert_allclose(np.ravel(layer.mean), X.mean(0), 1e-5)


def test_a_constant_feature_is_not_magnified():
    adapted = layers.Normalization()
    adapted.adapt(np.array([[0, 0.3, 0], [0, 0.1 + 0.2, 1e-3]] * 7))
    given = layers.Normalization(mean=[0, 0.3, 5e-4], variance=[0, 0, 25e-8])
    for layer in (adapted, given, layers.Normalization.from_config(given.get_config())):
        assert_allclose(layer(np.array([[1, 1.3, 1e-3]])), [[1, 1, 1]], 1e-5)


def test_each_item_of_a_column_is_a_document():
    for layer, common, rare in [(layers.IntegerLookup, 7, 9), (layers.StringLookup, "a", "b")]:
        (lookup := layer(output_mode="tf_idf")).adapt([common] * 4 + [rare])
        assert_allclose(lookup([[common, rare]])[0, 1:], np.log([2, 3.5]), 1e-5)


def test_a_model_may_be_made_before_adapt():
    layer = layers.TextVectorization(max_tokens=20, output_mode="tf_idf")
    model = lk.Sequential([lk.Input((), dtype="string"), layer])
    layer.adapt(["red fox", "red hen"])
    assert_allclose(model.predict(["red hen"], verbose=0), layer(["red hen"]))


def test_hashing_gives_the_dtype_that_is_asked_for():
    layer = layers.Hashing.from_config(layers.Hashing(5, dtype="int32").get_config())
    assert layer(np.array([1])).dtype == "int32" and layers.Hashing(5)(["a"]).dtype == "int64"


def test_a_pipeline_hands_on_a_mask():
    pipeline = layers.Pipeline([layers.Activation("relu"), layers.GlobalAveragePooling1D()])
    steps, mask = np.array([[[1.0], [5.0]]]), np.array([[True, False]])
    assert pipeline(steps, mask=mask).tolist() == [[1]]


def text_model():
    return lk.Sequential([lk.Input((1,), dtype="string"), layers.TextVectorization()])


def test_text_in_any_script_is_standardized_however_the_layer_is_kept(tmp_path):
    model = text_model()
    (layer := model.layers[0]).adapt(TEXTS)
    copies = [model, pickle.loads(pickle.dumps(model)), lk.models.clone_model(model)]
    copies += [lk.models.model_from_json(model.to_json()), layer.from_config(layer.get_config())]
    copies += [layers.TextVectorization(vocabulary=layer.get_vocabulary())]
    for name in ("a.keras", "a.h5"):
        model.save(tmp_path / name)
        (other := text_model()).load_weights(tmp_path / name)
        copies += [lk.models.load_model(tmp_path / name), other]
    assert [each(WRITTEN).tolist() for each in copies] == [layer(TEXTS).tolist()] * len(copies)


def test_a_vocabulary_made_by_asciis_rules_keeps_them():
    layer = layers.TextVectorization(vocabulary=["École", "don\u2019t"])
    assert layer(["École don\u2019t"]).tolist() == [[2, 3]]


@pytest.mark.parametrize("name", ["model.h5", "model.keras", "model.pickle", "model.weights.h5"])
def test_an_earlier_model_keeps_its_standardization_and_scaling(tmp_path, name):
    """The files are of this model, from before every script and constant features were handled."""
    with zipfile.ZipFile(Path(__file__).with_name("ascii_and_unscaled.zip")) as archive:
        path = Path(archive.extract(name, tmp_path))
    if name.endswith(".weights.h5"):
        text, numbers = lk.Input((1,), dtype="string"), lk.Input((2,))
        (words := layers.TextVectorization()).adapt(TEXTS)
        given = layers.Normalization(mean=0, variance=1e-14)
        model = lk.Model(
            [text, numbers], [words(text), layers.Normalization()(numbers), given(numbers)]
        )
        model.load_weights(path)
    else:
        model = pickle.loads(path.read_bytes()) if "pickle" in name else lk.models.load_model(path)
    model.save(tmp_path / "again.h5")
    for each in (model, lk.models.load_model(tmp_path / "again.h5")):
        ids, adapted, given = each([np.array([["École “good” film"]], object), np.ones((1, 2))])
        assert ids.tolist() == [[1, 1, 5]]
        assert_allclose([adapted, given], [[[1e7, 0]], [[1e7, 1e7]]], 1e-5)


def test_ragged_rows_are_made_and_looked_up():
    rows = layers.TextVectorization(vocabulary=["a", "b"], ragged=True)(["a b a", "", "b"])
    assert rows.to_list() == [[2, 3, 2], [], [3]]
    (lookup := layers.IntegerLookup(output_mode="count")).adapt(rows)
    assert lookup(rows).tolist() == [[0, 1, 2], [0, 0, 0], [0, 1, 0]]
    assert layers.IntegerLookup(vocabulary=[3])(rows).to_list() == [[0, 1, 0], [], [1]]
