"""FeatureSpace, and tables as the input of a model."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest

import layerkit as lk
from layerkit import layers
from layerkit.data import Dataset
from layerkit.utils import FeatureSpace
from tests.layers.harness import assert_close

TABLE = {
    "z": [1, 2, 3, 4],
    "b": ["x", "y", "x", "w"],
    "n": [1.0, 5.0, 2.0, 8.0],
    "i": [3, 4, 3, 9],
    "d": [0.1, 0.5, 0.7, 0.9],
    "h": ["a", "b", "c", "d"],
}
FRAME, LABELS = pd.DataFrame({**TABLE, "unused": list("pqrs")}), np.arange(4.0)
# From Keras: the features by name, and then the cross.
ENCODED = np.hstack(
    [
        np.eye(4)[[1, 2, 1, 3]],
        np.eye(3)[[0, 1, 2, 2]],
        np.eye(3)[[0, 1, 1, 2]],
        np.eye(4)[[1, 3, 1, 2]],
        np.array([[-3, 1, -2, 4]]).T / 7.5**0.5,
        np.array([TABLE["z"]]).T,
        np.eye(4)[[1, 0, 1, 3]],
    ]
)


def space_of(data=TABLE, **options):
    features = {
        "z": "float",
        "b": "string_categorical",
        "n": "float_normalized",
        "i": "integer_categorical",
        "d": FeatureSpace.float_discretized(3),
        "h": "string_hashed",
    }
    space = FeatureSpace(features, crosses=[("b", "i")], crossing_dim=4, hashing_dim=3, **options)
    if data is not None:
        space.adapt(data)
    return space


ROWS = Dataset.from_tensor_slices(TABLE)
LABELLED = Dataset.from_tensor_slices((TABLE, LABELS)).batch(3)


@pytest.mark.parametrize("data", [TABLE, FRAME, ROWS, LABELLED, [FRAME[:1], FRAME[1:]]])
def test_any_form_of_table_adapts_alike(data):
    assert_close(space_of(data)(TABLE), ENCODED)


def test_it_takes_frames_single_rows_and_the_elements_of_a_dataset():
    space = space_of()
    assert_close(space(FRAME), ENCODED)
    assert_close(space({name: column[1] for name, column in TABLE.items()}), ENCODED[1])
    assert_close(np.stack(list(ROWS.map(space))), ENCODED)
    batches = LABELLED.map(lambda x, y: (space(x), y), num_parallel_calls=2)
    assert_close(np.concatenate([x for x, _ in batches]), ENCODED)


def test_a_dict_of_outputs_and_the_other_kinds():
    given = layers.StringLookup(vocabulary=["w", "x"])
    text = layers.TextVectorization(output_mode="tf_idf")
    features = {
        "z": FeatureSpace.float_rescaled(2, 1),
        "b": FeatureSpace.feature("string", given, "int"),
        "h": FeatureSpace.feature("string", text, "float"),
        "i": FeatureSpace.integer_hashed(5, "int"),
        "d": FeatureSpace.float_discretized(2, [0.6]),
    }
    space = FeatureSpace(features, "dict", [FeatureSpace.cross(("b", "d"), 7, "int")])
    space.adapt(TABLE)
    got = space(TABLE)
    assert list(got) == ["b", "d", "h", "i", "z", "b_X_d"]
    assert got["z"].tolist() == [[3], [5], [7], [9]]
    assert got["b"].tolist() == [[2], [0], [2], [1]]
    assert got["d"].tolist() == [[1, 0], [1, 0], [0, 1], [0, 1]]
    assert_close(got["h"], np.eye(5)[[4, 3, 2, 1]] * np.log(3))
    assert_close(got["i"], layers.Hashing(5)(np.c_[TABLE["i"]]))
    assert_close(got["b_X_d"], layers.HashedCrossing(7)([got["b"], [[0], [0], [1], [1]]]))


def test_a_layer_with_an_adapt_of_its_own_gets_its_column():
    class OverLargest(layers.Layer):
        def adapt(self, data):
            self.largest = max(float(np.max(batch)) for batch in data)

        def call(self, x):
            return x / self.largest

    own = FeatureSpace.feature("float32", OverLargest(), "float")
    space = FeatureSpace({"n": own, "b": "string_categorical"})
    space.adapt(FRAME[start : start + 2] for start in (0, 2))
    assert space({"n": [4.0], "b": ["x"]}).tolist() == [[0, 1, 0, 0, 0.5]]


class Subclass(lk.Model):
    def __init__(self):
        super().__init__()
        self.space, self.head = space_of(None), layers.Dense(1)

    def call(self, x):
        return self.head(self.space(x))


def model_of(kind):
    lk.utils.set_random_seed(0)
    space, head = space_of(), layers.Dense(1)
    if kind == "subclass":
        (model := Subclass()).space.adapt(TABLE)
        return model, model.head
    if kind == "sequential":
        return lk.Sequential([space, head]), head
    inputs = space.get_inputs()
    encoded = space.get_encoded_features() if kind == "parts" else space(inputs)
    return lk.Model(inputs, head(encoded)), head


@pytest.mark.parametrize("kind", ["parts", "whole", "sequential", "subclass"])
def test_a_model_trains_on_a_frame_and_is_saved_with_it(kind, tmp_path):
    model, head = model_of(kind)
    model.compile("sgd", "mse")
    history = model.fit(FRAME, LABELS, 2, 3, verbose=0, validation_data=(FRAME, LABELS)).history
    wanted = ENCODED @ head.kernel.numpy() + head.bias.numpy()
    assert history["val_loss"][-1] == pytest.approx(np.mean((wanted[:, 0] - LABELS) ** 2), 1e-4)
    assert_close(model.predict(FRAME, verbose=0), wanted)
    model.save(path := tmp_path / "model.keras")
    loaded = lk.models.load_model(path, {"Subclass": Subclass})
    assert_close(loaded.predict(LABELLED, verbose=0), wanted)


@pytest.mark.parametrize("way", ["s.keras", "s.h5", "pickle", "copy"])
def test_it_is_saved_alone_and_can_adapt_again(way, tmp_path):
    space = space_of()
    if way.startswith("s."):
        space.save(tmp_path / way)
        loaded = lk.models.load_model(tmp_path / way)
    else:
        loaded = copy.deepcopy(space) if way == "copy" else pickle.loads(pickle.dumps(space))
    assert_close(loaded(TABLE), ENCODED)
    loaded.adapt(FRAME[:2])
    assert_close(loaded(TABLE), space_of(FRAME[:2])(TABLE))
    assert loaded.get_encoded_features().shape == (None, 18)


def test_large_ids_keep_their_places_in_a_model():
    table = {"id": np.array([2**40, 2**41, 2**41])}
    (space := FeatureSpace({"id": "integer_categorical"})).adapt(table)
    model = lk.Model(space.get_inputs(), space.get_encoded_features())
    assert model.predict(table, verbose=0).argmax(1).tolist() == [2, 1, 1]


MISTAKES = {
    "call adapt first": lambda: space_of(None)(TABLE),
    r"lacks the features \['z'\]": lambda: space_of()(FRAME.drop(columns="z")),
    "'n'.*expected numbers, got text": lambda: space_of(FRAME.assign(n=list("abcd"))),
    "'b'.*missing values": lambda: space_of(FRAME.assign(b=["x", None, "y", "x"])),
    "'n'.*nan, in row 1": lambda: space_of(FRAME.assign(n=[1, None, 2, 3])),
    "dict of columns": lambda: space_of()(np.ones((2, 6))),
    "the feature 'a'.*float_normalized": lambda: FeatureSpace({"a": "normalised"}),
    "names 'b'": lambda: FeatureSpace({"a": "string_hashed"}, crosses=[("a", "b")]),
    "two or more": lambda: FeatureSpace({"a": "string_hashed"}, crosses=("a", "b")),
    "'a' is a number": lambda: FeatureSpace({"a": "float"}, crosses=[("a", "a")]),
    "only floats": lambda: FeatureSpace({"i": FeatureSpace.integer_hashed(2, "int")})(TABLE),
    "needs an end": lambda: space_of(ROWS.repeat()),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_are_named(message):
    with pytest.raises(lk.errors.LayerkitError, match=message):
        MISTAKES[message]()


@pytest.mark.parametrize("form", [dict, lambda inputs: list(inputs.values())])
def test_a_frame_feeds_named_inputs_and_outputs(form):
    inputs = {"n": lk.Input((1,), name="n"), "b": lk.Input((1,), dtype="string", name="b")}
    ids = layers.StringLookup(vocabulary=["y", "x"], name="id")(inputs["b"])
    model = lk.Model(form(inputs), [layers.Rescaling(2, name="twice")(inputs["n"]), ids])
    frame, wanted = FRAME.astype({"b": "category"}), [[2, 10, 4, 16], [2, 1, 2, 0]]
    for outputs in (model(frame), *(model.predict(x, verbose=0) for x in (frame, dict(frame)))):
        assert [np.ravel(output).tolist() for output in outputs] == wanted
    model.compile(loss="mae")
    targets = pd.DataFrame({"id": wanted[1], "other": 0, "twice": np.add(wanted[0], 3)})
    assert model.evaluate(frame, targets, verbose=0)[0] == 3
    alone = lk.Model(inputs["n"], inputs["n"] + 1)
    assert alone(frame).tolist() == alone.predict(frame, verbose=0).tolist() == [[2], [6], [3], [9]]
