"""Saving and loading whole models and their weights."""

import copy
import dataclasses
import gzip
import io
import json
import pickle
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest

import layerkit as lk
from layerkit import layers, ops
from layerkit.errors import ArgumentError, CheckpointError, LayerkitWarning, UnsupportedError
from layerkit.models import load_model
from tests.checkpoint.helpers import ENDINGS, X, Y, bits, regressor, stack

OPTIMIZERS = [
    *("SGD", "RMSprop", "Adam", "AdamW", "Adamax", "Nadam"),
    *("Adagrad", "Adadelta", "Adafactor", "Ftrl", "Lamb", "Lion"),
]
ODD_NAMES = ["a/b", "a", "/a", ".", "..", "größe", "a\0b", "%2E", ".layerkit", "#1", "x" * 300]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_go_on_alike(model, twin):
    for each in (model, twin):
        each.fit(X, Y, batch_size=12, verbose=0)
    assert bits(twin) == bits(model)


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_a_loaded_model_goes_on_bit_for_bit(name):
    schedule = lk.optimizers.schedules.CosineDecay(0.05, 9)
    model = regressor(getattr(lk.optimizers, name)(schedule), steps=2, run_eagerly=True)
    model.save(path := "model" + ENDINGS[OPTIMIZERS.index(name) % 3])
    model.fit(X, Y, batch_size=12, verbose=0)
    model.save(path)
    assert_go_on_alike(model, load_model(path))


def test_averages_and_accumulated_gradients_are_kept():
    model = regressor(lk.optimizers.Adam(use_ema=True, gradient_accumulation_steps=2))
    model.fit(X, Y, batch_size=8, verbose=0)
    model.save("model.h5")
    assert_go_on_alike(model, load_model("model.h5"))


def through_a_stream(model):
    model.save(stream := io.BytesIO())
    return load_model(stream)


def through_a_folder(model):
    model.save("unzipped", zipped=False)
    return load_model("unzipped")


def through_weights(model):
    model.save_weights(stream := io.BytesIO())
    (twin := regressor()).load_weights(stream)
    return twin


def through_pickle(model):
    return pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize(
    "duplicate",
    [copy.deepcopy, through_pickle, through_a_stream, through_a_folder, through_weights],
)
def test_a_copy_takes_the_same_next_steps(duplicate):
    model = regressor()
    model.fit(X, Y, verbose=0)
    assert_go_on_alike(model, duplicate(model))


def test_the_optimizer_can_be_left_out_on_either_side():
    model = regressor(steps=1)
    model.save("all.keras")
    model.save("bare.keras", include_optimizer=False)
    for loaded in (load_model("all.keras", compile=False), load_model("bare.keras")):
        assert not loaded.compiled and bits(loaded) == bits(model)
    with h5py.File(zipfile.ZipFile("bare.keras").open("model.weights.h5")) as file:
        assert "optimizer" not in file


def test_a_new_recipe_starts_its_optimizer_afresh():
    regressor(steps=2).save_weights("model.weights.h5")
    tuned = regressor(lk.optimizers.Adam(1e-5))
    tuned.load_weights("model.weights.h5")
    assert int(tuned.optimizer.iterations) == 0
    assert float(tuned.optimizer.learning_rate) == pytest.approx(1e-5)


@pytest.mark.parametrize("ending", ENDINGS)
def test_sharing_and_freezing_survive(ending):
    shared, inner = layers.Dense(4), stack(4)
    x = lk.Input((4,))
    model = lk.Model(x, ops.tanh(shared(inner(shared(x)))) * 2)
    inner.trainable, shared.bias.trainable = False, False
    model.save("model" + ending)
    loaded = load_model("model" + ending)
    assert [w.trainable for w in loaded.weights] == [w.trainable for w in model.weights]
    np.testing.assert_array_equal(loaded(X), model(X))


@pytest.mark.parametrize("widths, fault", [((4, 7), r"\(4, 7\)"), ((4, 4, 4), "missing")])
def test_weights_that_do_not_fit_change_nothing(widths, fault):
    (source := stack(4, 4)).save_weights("model.weights.h5")
    model = stack(*widths)
    before = bits(model)
    with pytest.raises(CheckpointError, match=fault):
        model.load_weights("model.weights.h5")
    assert bits(model) == before
    with pytest.warns(LayerkitWarning, match=fault):
        model.load_weights("model.weights.h5", skip_mismatch=True)
    assert bits(model)[:2] == bits(source)[:2] and bits(model)[-2:] == before[-2:]


def test_names_matter_only_on_request():
    (source := stack(4, 4, names="ab")).save("model.h5")
    model = stack(4, 4, names="ba")
    model.load_weights("model.h5")
    assert bits(model) == bits(source)
    model.load_weights("model.h5", by_name=True)
    assert bits(model.get_layer("a")) == bits(source.get_layer("a"))
    with pytest.raises(CheckpointError, match="namesake"):
        stack(4, names="z").load_weights("model.h5", by_name=True)


class Keyed(lk.Model):
    def __init__(self, keys, **kwargs):
        super().__init__(**kwargs)
        self.parts = {key: ([layers.Dense(2)],) for key in keys}

    def call(self, x):
        return ops.stack([self.parts[key][0][0](x) for key in sorted(self.parts)])


@pytest.mark.parametrize("ending", [".h5", ".weights.h5"])
def test_dicts_go_by_key_even_into_an_unbuilt_model(ending):
    source, target = Keyed([*ODD_NAMES, ""]), Keyed(["", *ODD_NAMES[::-1]])
    wanted = source(X)
    source.save_weights("größe" + ending)
    target.load_weights("größe" + ending)
    np.testing.assert_array_equal(target(X), wanted)


def test_a_subclass_is_rebuilt_from_custom_objects():
    wanted = (model := Keyed(["a", "b"]))(X)
    model.save("model.keras")
    with pytest.raises(CheckpointError, match=r"custom_objects=.'Keyed'"):
        load_model("model.keras")
    np.testing.assert_array_equal(load_model("model.keras", {"Keyed": Keyed})(X), wanted)
    with lk.saving.custom_object_scope({"Keyed": Keyed}):
        assert bits(load_model("model.keras")) == bits(model)


def test_registered_objects_need_no_mention():
    @lk.saving.register_keras_serializable("checkpoint_tests")
    def thrice(x):
        return 3 * x

    try:
        lk.Sequential([lk.Input((4,)), layers.Activation(thrice)]).save("model.h5")
        np.testing.assert_array_equal(load_model("model.h5")(X), 3 * X)
        assert lk.saving.get_registered_object(lk.saving.get_registered_name(thrice)) is thrice
        stored = lk.saving.serialize_keras_object(thrice)
        assert lk.saving.deserialize_keras_object(stored) is thrice
    finally:
        del lk.saving.get_custom_objects()["checkpoint_tests>thrice"]


def test_an_unknown_loss_blocks_only_training():
    def house_loss(y_true, y_pred):
        return ops.mean(abs(y_true - y_pred))

    (model := stack(2)).compile("sgd", house_loss)
    model.save("model.keras")
    loaded = load_model("model.keras")
    np.testing.assert_array_equal(loaded.predict(X, verbose=0), model(X))
    with pytest.raises(ValueError, match="house_loss"):
        loaded.fit(X, Y, verbose=0)


class Opaque(layers.Layer):
    def __init__(self, thing, **kwargs):
        super().__init__(**kwargs)
        self.gain = self.add_weight((), "uniform")

    def call(self, x):
        return self.gain * x


def test_code_is_supplied_by_layer_name():
    parts = [layers.Lambda(lambda x: x + 1, name="shift"), Opaque(object(), name="odd")]
    model = lk.Sequential([lk.Input((4,)), *parts])
    with pytest.warns(LayerkitWarning, match=r"'shift' is a lambda.*'odd' is a Opaque"):
        model.save("model.keras")
    with pytest.raises(CheckpointError, match="'shift'"):
        load_model("model.keras")
    loaded = load_model("model.keras", {"shift": lambda x: x + 1, "odd": Opaque(None)})
    np.testing.assert_array_equal(loaded(X), model(X))


def test_a_broken_get_config_loses_no_weights():
    class Broken(Keyed):
        def get_config(self):
            raise KeyError("units")

    wanted = (model := Broken("a"))(X)
    with pytest.warns(LayerkitWarning, match="only the weights"):
        model.save("model.keras")
    with pytest.raises(CheckpointError, match="load_weights"):
        load_model("model.keras")
    (fresh := Broken("a")).load_weights("model.keras")
    np.testing.assert_array_equal(fresh(X), wanted)


class WithHooks(layers.Dense):
    def save_own_variables(self, store):
        super().save_own_variables(store)
        store["calls"] = self.calls

    def load_own_variables(self, store):
        super().load_own_variables(store)
        self.calls = store["calls"]

    def save_assets(self, folder):
        Path(folder, "words.txt").write_text(self.words)

    def load_assets(self, folder):
        self.words = Path(folder, "words.txt").read_text()


def test_the_saving_hooks_of_keras_are_called():
    model = lk.Sequential([lk.Input((4,)), layer := WithHooks(2)])
    layer.calls, layer.words = 7, "some words"
    model.save("model.keras")
    (unbuilt := lk.Sequential([WithHooks(2)])).load_weights("model.keras")
    for loaded in (load_model("model.keras", {"WithHooks": WithHooks}), unbuilt):
        np.testing.assert_array_equal(loaded(X), model(X))
        assert (loaded.layers[0].calls, loaded.layers[0].words) == (7, "some words")


def test_a_container_that_cannot_be_tracked_is_refused():
    model = stack(2)
    model.extra = dataclasses.make_dataclass("Box", ["layer"])(layers.Dense(1))
    with pytest.raises(UnsupportedError, match="'extra'"):
        model.save("model.h5")


def test_a_thousand_layers():
    y = x = lk.Input((4,))
    for _ in range(1000):
        y = layers.ReLU()(y)
    (model := lk.Model(x, layers.Dense(1)(y))).save("deep.keras")
    np.testing.assert_array_equal(load_model("deep.keras")(X), model(X))


@pytest.mark.parametrize("least_for_zip64", [0, 2**31])
def test_an_archive_has_what_keras_looks_for(least_for_zip64, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", least_for_zip64)
    (model := stack(3, 2)).save("model.keras")
    with zipfile.ZipFile("model.keras") as members:
        assert members.testzip() is None
        assert json.loads(members.read("config.json"))["class_name"] == "Sequential"
        with h5py.File(members.open("model.weights.h5")) as file:
            np.testing.assert_array_equal(file["layers/dense_1/vars/0"], model.layers[1].kernel)
    assert bits(load_model("model.keras")) == bits(model)


def test_an_archive_goes_into_a_stream_that_cannot_go_back():
    with gzip.open("model.keras.gz", "wb") as stream:
        (model := stack(3, 2)).save(stream, save_format="keras")
    with gzip.open("model.keras.gz") as stream:
        content = io.BytesIO(stream.read())
    assert zipfile.ZipFile(content).testzip() is None
    assert bits(load_model(content)) == bits(model)


@pytest.mark.parametrize(
    "attempt, fault",
    [
        (lambda model: model.save("model"), r"\.keras or \.h5"),
        (lambda model: model.save("model.h5", zipped=True), "zipped"),
        (lambda model: model.save("model", save_format="tf"), "save_format"),
        (lambda model: model.save(io.StringIO()), "binary"),
        (lambda model: model.save("s3://bucket/model.h5"), "local"),
        (lambda model: model.save_weights("model.onnx"), r"\.weights\.h5"),
        (lambda model: model.save_weights("model.h5", max_shard_size=1), "max_shard_size"),
        (lambda model: lk.saving.save_model([model], "model.h5"), "Checkpoint"),
    ],
)
def test_bad_arguments_are_named(attempt, fault, tmp_path):
    with pytest.raises(ArgumentError, match=fault):
        attempt(stack(1))
    assert not list(tmp_path.iterdir())


def test_paths(tmp_path):
    (model := stack(1)).save(path := tmp_path / "new" / "données" / "model.h5")
    with pytest.raises(FileExistsError):
        stack(1).save(path, overwrite=False)
    assert bits(load_model(path.rename(tmp_path / "no ending"))) == bits(model)
    with pytest.raises(FileNotFoundError):
        load_model(path)
