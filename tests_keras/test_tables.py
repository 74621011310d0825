"""FeatureSpace, crosses and sparse encodings beside real Keras, on TensorFlow."""

import numpy as np
import pytest

import layerkit as lk
from tests.layers.harness import assert_close

keras = pytest.importorskip("keras")
tf = pytest.importorskip("tensorflow")
if keras.backend.backend() != "tensorflow":
    pytest.skip("Keras reads text only on TensorFlow", allow_module_level=True)

rng = np.random.default_rng(0)
WORDS = rng.choice(["red", "green", "blue", "grün", ""], 200)
TABLE = {
    **{name: rng.normal(size=200).astype("float32") for name in ("raw", "unit", "scaled", "bins")},
    **{name: rng.integers(-3, 9, 200) for name in ("kind", "code")},
    **{name: rng.permutation(WORDS).astype(object) for name in ("colour", "tag")},
}


def for_keras(table):
    return {name: tf.constant(column) for name, column in table.items()}


def space_of(library, output_mode):
    kinds = library.utils.FeatureSpace
    features = {
        "raw": "float",
        "unit": "float_normalized",
        "scaled": kinds.float_rescaled(2.0, 1.0),
        "bins": "float_discretized",
        "kind": kinds.integer_categorical(6, 2),
        "code": "integer_hashed",
        "colour": "string_categorical",
        "tag": kinds.string_hashed(7, "int" if output_mode == "dict" else "one_hot"),
    }
    crosses = [("kind", "colour"), kinds.cross(("bins", "tag"), 11)]
    space = kinds(features, output_mode, crosses, 13, 5, 4)
    space.adapt((lk if library is lk else tf).data.Dataset.from_tensor_slices(TABLE), verbose=0)
    return space


@pytest.mark.parametrize("output_mode", ["concat", "dict"])
def test_a_feature_space_encodes_alike_and_its_files_cross_over(output_mode, tmp_path):
    ours, theirs = space_of(lk, output_mode), space_of(keras, output_mode)
    wanted = theirs(for_keras(TABLE))
    assert_close(ours(TABLE), wanted)
    row = {name: column[0] for name, column in TABLE.items()}
    assert_close(ours(row), theirs(for_keras(row)))
    ours.save(tmp_path / "ours.keras")
    theirs.save(tmp_path / "theirs.keras")
    assert_close(keras.models.load_model(tmp_path / "ours.keras")(for_keras(TABLE)), wanted)
    assert_close(lk.models.load_model(tmp_path / "theirs.keras")(TABLE), wanted)


def test_a_model_over_a_feature_space_trains_alike_and_its_files_cross_over(tmp_path):
    columns, models = {name: x[:, None] for name, x in TABLE.items()}, []
    for library, x in ((lk, columns), (keras, for_keras(columns))):
        space = space_of(library, "concat")
        head = library.layers.Dense(1, kernel_initializer="ones")
        models.append(
            model := library.Model(space.get_inputs(), head(space.get_encoded_features()))
        )
        model.compile("sgd", "mse")
        model.fit(x, TABLE["raw"], shuffle=False, verbose=0)
        model.save(tmp_path / f"{library.__name__}.keras")
    wanted = models[1](for_keras(columns))
    assert_close(models[0](columns), wanted)
    assert_close(lk.models.load_model(tmp_path / "keras.keras")(columns), wanted)
    assert_close(keras.models.load_model(tmp_path / "layerkit.keras")(for_keras(columns)), wanted)


@pytest.mark.parametrize("num_bins", [1, 7, 2**31 + 11])
def test_crosses(num_bins):
    inputs = [TABLE["colour"], rng.integers(-(2**63), 2**63 - 1, 200), TABLE["tag"]]
    wanted = keras.layers.HashedCrossing(num_bins)([tf.constant(x) for x in inputs])
    assert_close(lk.layers.HashedCrossing(num_bins)(inputs), wanted)


@pytest.mark.parametrize("mode", ["one_hot", "multi_hot", "count"])
def test_sparse_encodings(mode):
    ids, words = np.abs(TABLE["kind"][:12]).reshape(3, 4), TABLE["tag"][:12].reshape(3, 4)
    options = {"output_mode": mode, "sparse": True}
    for make, x in [
        (lambda layers: layers.CategoryEncoding(9, **options), ids),
        (lambda layers: layers.Hashing(5, **options), words),
        (lambda layers: layers.Discretization([1.5, 4.5], **options), ids.astype("float32")),
        (lambda layers: layers.IntegerLookup(vocabulary=[3, 1], **options), ids),
        (lambda layers: layers.StringLookup(vocabulary=["red", "blue"], **options), words),
    ]:
        ours, theirs = make(lk.layers)(x), tf.sparse.reorder(make(keras.layers)(tf.constant(x)))
        for part in ("indices", "values", "dense_shape"):
            assert_close(getattr(ours, part), getattr(theirs, part))
