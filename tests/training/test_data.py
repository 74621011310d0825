"""Every kind of data gives what plain arrays give."""

import tracemalloc

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import layerkit as lk
from layerkit import layers
from layerkit.errors import DTypeError, LayerkitWarning
from layerkit.training.data_adapters import feeds
from tests.training.helpers import assert_same_weights, counter, counts, regressor, table

X = np.random.default_rng(0).integers(0, 5, (70, 4)).astype("float32")
Y = X[:, :1] - X[:, 1:2]


def mapped(array, folder):
    np.save(path := folder / f"{array.shape[1]}.npy", array)
    return np.load(path, mmap_mode="r")


def in_hdf5(array, folder):
    return h5py.File(folder / f"{array.shape[1]}.h5", "w").create_dataset("rows", data=array)


FORMS = {
    "lists": lambda a, _: a.tolist(),
    "float64": lambda a, _: a.astype("float64"),
    "float16": lambda a, _: a.astype("float16"),
    "int8": lambda a, _: a.astype("int8"),
    "big-endian": lambda a, _: a.astype(">f4"),
    "objects": lambda a, _: a.astype(object),
    "Fortran order": lambda a, _: np.asfortranarray(a),
    "strided": lambda a, _: np.repeat(a, 2, axis=0)[::2],
    "tensor": lambda a, _: lk.tensor(a),
    "frame": lambda a, _: pd.DataFrame(a, index=range(len(a), 0, -1)).squeeze(axis=1),
    "nullable frame": lambda a, _: pd.DataFrame(a).astype({0: "Int64"}),
    "mapped": mapped,
    "hdf5": in_hdf5,
    "csr": lambda a, _: scipy.sparse.csr_matrix(a),
    "coo": lambda a, _: scipy.sparse.coo_array(a),
}


@pytest.mark.parametrize("form", FORMS)
def test_rows_in_any_form(form, tmp_path, monkeypatch):
    options = {"batch_size": 8, "epochs": 2, "validation_split": 0.25, "verbose": 0}
    plain = regressor()
    wanted = plain.fit(X, Y, **options).history
    monkeypatch.setattr(feeds, "_WINDOW_BYTES", 1000)  # several windows in each pass
    model, x, y = regressor(), FORMS[form](X, tmp_path), FORMS[form](Y, tmp_path)
    history = model.fit(x, y, **options).history
    assert history == {key: pytest.approx(values, 1e-5) for key, values in wanted.items()}
    assert_same_weights(model, plain, 1e-5)
    for predicted in (model.predict(x, verbose=0), model.predict_on_batch(x)):
        np.testing.assert_allclose(predicted, plain(X), atol=1e-5)


class Indexed(lk.utils.PyDataset):
    def __init__(self, x, y, size, **options):
        super().__init__(**options)
        self.batches = [(x[i : i + size], y[i : i + size]) for i in range(0, len(x), size)]
        self.events = []

    def __len__(self):
        return len(self.batches)

    def __getitem__(self, index):
        return self.batches[index]

    def on_epoch_begin(self):
        self.events.append("begin")

    def on_epoch_end(self):
        self.events.append("end")


class Again:
    def __iter__(self):
        return ([x.astype("float64"), y.tolist()] for x, y in Indexed(X, Y, 8))


SOURCES = {
    "PyDataset": lambda: Indexed(X, Y, 8),
    "PyDataset with workers": lambda: Indexed(X, Y, 8, workers=2),
    "Dataset": lambda: lk.data.Dataset.from_tensor_slices((X, Y)).batch(8),
    "mapped Dataset": lambda: SOURCES["Dataset"]().map(lambda x, y: (x, y)).prefetch(2),
    "list": lambda: list(Indexed(X, Y, 8)),
    "iterable": Again,
}


@pytest.mark.parametrize("kind", SOURCES)
def test_batches_in_any_form(kind):
    options = {"epochs": 2, "shuffle": False, "verbose": 0}
    plain, model, source = regressor(), regressor(), SOURCES[kind]()
    wanted = plain.fit(X, Y, batch_size=8, validation_data=(X, Y), **options).history
    history = model.fit(source, validation_data=source, **options).history
    assert history == {key: pytest.approx(values, 1e-5) for key, values in wanted.items()}
    np.testing.assert_allclose(model.predict(source, verbose=0), plain(X), atol=1e-5)


def test_a_py_dataset_is_shuffled_and_told_of_each_epoch():
    model, x, y = counter(12)
    source = Indexed(x, y, 1)
    model.fit(source, epochs=2, steps_per_epoch=12, verbose=0)
    assert counts(model) == [2] * 12 and source.events == ["begin", "end"] * 2
    model.fit(source, steps_per_epoch=6, verbose=0)
    assert sorted(counts(model)) == [2] * 6 + [3] * 6 != counts(model)[::-1]


def test_a_generator_loses_no_batch_and_logs_no_empty_epoch():
    model, x, y = counter(10)
    batches = iter(Indexed(x, y, 1))
    model.fit(batches, steps_per_epoch=2, epochs=2, verbose=0)
    assert counts(model) == [1] * 4 + [0] * 6
    with pytest.warns(LayerkitWarning, match="ran out") as notices:
        history = model.fit(batches, steps_per_epoch=4, epochs=5, verbose=0)
    assert counts(model) == [1] * 10 and history.epoch == [0, 1] and len(notices) == 1
    with pytest.warns(LayerkitWarning, match="ran out"):
        assert model.fit(iter(Indexed(x, y, 1)), epochs=3, verbose=0).epoch == [0]
    with pytest.raises(ValueError, match="no batch"):
        model.evaluate(batches, verbose=0)


@pytest.mark.parametrize("form", ["float64", "mapped", "hdf5", "Fortran order"])
def test_large_data_is_never_copied_whole(form, tmp_path):
    x, y = table(16_384, 256)
    x = FORMS[form](x, tmp_path)
    model = lk.Sequential([lk.Input((256,)), layers.Dense(1)])
    model.compile("sgd", "mse")
    tracemalloc.start()
    model.fit(x, y, batch_size=512, shuffle="batch", validation_split=0.1, verbose=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 16_384 * 256 * 4 / 3


@pytest.mark.parametrize("first", [lambda: layers.Dense(3), layers.LayerNormalization])
def test_a_wide_sparse_matrix_stays_sparse_where_the_layers_allow(first, monkeypatch):
    x, models = scipy.sparse.random(70, 2000, 0.01, random_state=0), []
    for given in (x.toarray(), x):
        lk.utils.set_random_seed(0)
        models.append(lk.Sequential([lk.Input((2000,)), first(), layers.Dense(1)]))
        models[-1].compile(lk.optimizers.SGD(1e-4), "mse")
        if given is x and isinstance(first(), layers.Dense):
            monkeypatch.setattr(scipy.sparse.csr_matrix, "toarray", None)
        models[-1].fit(given, Y, verbose=0)
    assert_same_weights(*models, 1e-5)
    np.testing.assert_allclose(models[1].predict(x, verbose=0), models[0](x.toarray()), atol=1e-4)


def test_a_column_that_is_not_numbers_is_named():
    frame = pd.DataFrame(X, columns=list("abcd"))
    for bad in ("text", pd.Timestamp(0)):
        with pytest.raises(DTypeError, match="'c'"):
            regressor().fit(frame.assign(c=bad), Y, verbose=0)
    with pytest.raises(DTypeError, match="'a'"):
        regressor().predict(frame.astype(str) + "x", verbose=0)


def test_predict_on_no_rows_and_with_a_step_limit():
    model = regressor()
    assert model.predict(X[:0], verbose=0).shape == (0, 1)
    assert model.predict(X, batch_size=8, steps=3, verbose=0).shape == (24, 1)


def test_a_frames_columns_go_by_their_names(tmp_path):
    frame, model = pd.DataFrame(X, columns=list("abcd")), regressor()
    model.fit(frame, Y, verbose=0)
    model.save(tmp_path / "model.h5")
    expected = model.predict(X, verbose=0)
    for each in (model, lk.models.load_model(tmp_path / "model.h5")):
        for given in (frame[list("dbca")], frame.set_axis(list("wxyz"), axis=1)):
            np.testing.assert_array_equal(each.predict(given, verbose=0), expected)
            np.testing.assert_array_equal(each.predict_on_batch(given), expected)
    with pytest.raises(ValueError, match="'b' where the model was trained on 'a'"):
        model.predict(frame.set_axis(list("bcde"), axis=1), verbose=0)


@pytest.mark.parametrize("join", [dict, lambda inputs: list(inputs.values())])
def test_a_frame_feeds_named_inputs(join):
    inputs = {
        "age": lk.Input((1,), name="age"),
        "town": lk.Input((1,), dtype="string", name="town"),
    }
    town = layers.StringLookup(vocabulary=["x", "y"], output_mode="multi_hot")(inputs["town"])
    model = lk.Model(join(inputs), layers.concatenate([inputs["age"], town]))
    frame = pd.DataFrame({"town": ["x", "y"], "id": [7, 8], "age": [1.0, 2.0]})
    assert model.predict(frame, verbose=0).tolist() == [[1, 0, 1, 0], [2, 0, 0, 1]]
    with pytest.raises(ValueError, match=r"no columns \['age'\]"):
        model.predict(frame[["town"]], verbose=0)
