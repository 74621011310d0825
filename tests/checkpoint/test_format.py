"""Version 1 of the format. The files in version_1/ must open for ever: never write them again."""

import hashlib
import io
import json
import re
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest

import layerkit as lk
from layerkit import layers
from tests.checkpoint.helpers import ENDINGS, bits, file_of, manifest_of

FOLDER = Path(__file__).parent / "version_1"
PAGE = Path(__file__).parents[2] / "docs" / "checkpoint-format.md"
X = np.linspace(-1, 1, 24, dtype="float32").reshape(6, 4)


def ramp(*shape):
    return np.linspace(0.1, 0.9, np.prod(shape), dtype="float32").reshape(shape)


def fresh_model():
    x = lk.Input((4,))
    shared = layers.Dense(4, "relu")
    y = layers.Dropout(0.5)(layers.BatchNormalization()(shared(shared(x)) + x))
    model = lk.Model(x, lk.Sequential([layers.Dense(2)])(y))
    model.compile(lk.optimizers.Adam(0.01), "mse", metrics=["mae"])
    return model


def fresh_run():
    return lk.Checkpoint(
        model=fresh_model(),
        mean=lk.metrics.Mean(),
        seeds=lk.random.SeedGenerator(0),
        rows=iter(lk.data.Dataset.range(10).batch(2)),
        generator=np.random.default_rng(0),
        keyed={key: lk.Variable(0) for key in ("a/b", 3, ("a", 1))},
        notes=None,
    )


def saved_run():
    """What the files were written from."""
    run = fresh_run()
    run.model.fit(X, X[:, :2], batch_size=2, verbose=0)
    run.model.set_weights([ramp(*weight.shape) for weight in run.model.weights])
    run.mean.update([1.0, 4.0])
    run.seeds.next(), next(run.rows), run.generator.random()
    for number, variable in enumerate(run.keyed.values(), 1):
        variable.assign(number)
    run.notes = {"best": float("inf"), "pair": (b"\xff", "größe"), "words": np.array(["a", "bc"])}
    return run


@pytest.fixture(scope="module")
def read_variable():
    """The reader on the format's page."""
    block = re.search(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)[1]
    assert "import layerkit" not in block
    exec(block, namespace := {})
    return namespace["read_variable"]


def hdf5_in(path):
    return zipfile.ZipFile(path).open("model.weights.h5") if path.suffix == ".keras" else path


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_model_of_version_1_opens(ending, read_variable):
    loaded = lk.models.load_model(path := FOLDER / f"model{ending}")
    once = np.maximum(X @ ramp(4, 4) + ramp(4), 0)
    total = np.maximum(once @ ramp(4, 4) + ramp(4), 0) + X
    normal = (total - ramp(4)) / np.sqrt(ramp(4) + 1e-3) * ramp(4) + ramp(4)
    np.testing.assert_allclose(loaded(X), normal @ ramp(4, 2) + ramp(2), rtol=1e-5, atol=1e-6)
    assert int(loaded.optimizer.iterations) == 3
    assert all(slot.numpy().any() for slot in loaded.optimizer.variables)

    status = lk.Checkpoint(model := fresh_model()).restore(path).assert_existing_objects_matched()
    model.optimizer.build(model.trainable_weights)
    status.assert_consumed()
    assert bits(model.optimizer) == bits(loaded.optimizer)
    kernel = read_variable(hdf5_in(path), "layers", "0", "kernel")
    np.testing.assert_array_equal(kernel, ramp(4, 4))


def test_a_checkpoint_of_version_1_opens(read_variable):
    run, wanted = fresh_run(), saved_run()
    run.model.optimizer.build(run.model.trainable_weights)
    run.restore(FOLDER / "run.h5").assert_consumed()
    assert bits(run.model) == bits(wanted.model) and repr(run.notes) == repr(wanted.notes)
    assert float(run.mean.result()) == 2.5 and list(next(run.rows)) == [2, 3]
    assert run.generator.random() == wanted.generator.random()
    np.testing.assert_array_equal(run.seeds.next(), wanted.seeds.next())
    assert list(map(int, run.keyed.values())) == [1, 2, 3]
    labels = ("a/b", "#3", "#['a', '#1']")
    assert [read_variable(FOLDER / "run.h5", "keyed", label) for label in labels] == [1, 2, 3]


def test_hdf5_reads_every_dtype():
    names = ["bool", "float16", "float32", "float64", "int8", "int16", "uint32", "uint64", ">i4"]
    arrays = {name: np.arange(6).reshape(3, 2).astype(name) for name in names}
    with h5py.File(io.BytesIO(file_of(lk.Checkpoint(**arrays)))) as file:
        for name, array in arrays.items():
            assert file[name].dtype.name == array.dtype.name and (file[name][()] == array).all()


def test_a_file_written_with_h5py_alone_loads():
    manifest = manifest_of(file_of(lk.Checkpoint(weight=lk.Variable(ramp(3)))))
    del manifest["values"][0]["offset"]
    text = json.dumps(manifest).encode()
    with h5py.File(stream := io.BytesIO(), "w") as file:
        file["weight"] = ramp(3)
        file[".layerkit/manifest"] = np.frombuffer(text, "uint8")
        file[".layerkit/sha256"] = np.frombuffer(hashlib.sha256(text).digest(), "uint8")
    lk.Checkpoint(weight=(weight := lk.Variable(np.zeros(3, "float32")))).restore(stream)
    np.testing.assert_array_equal(weight, ramp(3))
