"""What one system saves, another opens. `make windows` runs this in both directions.

As a program, it saves the files in a folder. The tests open those in the folder that
LAYERKIT_FOREIGN_FILES names, or else a set of their own.
"""

import os
import pickle
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import layerkit as lk
import layerkit.tf as tf
from layerkit import layers
from tests.checkpoint.helpers import X, Y, bits, regressor

WORDS = np.array([["grüße 模型"], ["line\r\nend"], ["plain words"]], object)


def save_all(folder):
    model = regressor(steps=2)
    for name in ("model.keras", "model.h5", "model.weights.h5"):
        model.save(folder / name)
    model.save(folder / "unzipped", zipped=False)
    (folder / "model.pickle").write_bytes(pickle.dumps(model))
    (text := layers.TextVectorization()).adapt(WORDS)
    lk.Sequential([lk.Input((1,), dtype="string"), text]).save(folder / "text.keras")
    counts = np.array([2**40, -1])
    run = lk.Checkpoint(model=model, counts=counts, generator=np.random.RandomState(7))
    lk.CheckpointManager(run, folder / "run").save()
    tf.train.CheckpointManager(tf.train.Checkpoint(model=model), folder / "tf", 1).save()
    lk.data.Dataset.from_tensor_slices((X, np.arange(len(X)))).save(str(folder / "dataset"))
    weights, predictions = model.get_weights(), model.predict(X, verbose=0)
    model.train_on_batch(X, Y)
    np.savez(folder / "wanted.npz", *weights, y=predictions, ids=text(WORDS), next=model.weights[0])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    if foreign := os.environ.get("LAYERKIT_FOREIGN_FILES"):
        shutil.copytree(foreign, folder, dirs_exist_ok=True)
    else:
        save_all(folder)
    return folder


def filled(restore):
    restore(model := regressor(steps=1))
    return model


OPENERS = {
    "model.keras": lk.models.load_model,
    "model.h5": lk.models.load_model,
    "unzipped": lk.models.load_model,
    "model.pickle": lambda path: pickle.loads(path.read_bytes()),
    "model.weights.h5": lambda path: filled(lambda model: model.load_weights(path)),
    "tf": lambda path: filled(
        lambda x: tf.train.Checkpoint(model=x).restore(tf.train.latest_checkpoint(path))
    ),
}


@pytest.mark.parametrize("name", OPENERS)
def test_a_model_has_the_same_weights_and_predictions(folder, name):
    model, wanted = OPENERS[name](folder / name), dict(np.load(folder / "wanted.npz"))
    for place, (_, _, content) in enumerate(bits(model)):
        assert content == wanted[f"arr_{place}"].tobytes()
    np.testing.assert_allclose(model.predict(X, verbose=0), wanted["y"], atol=1e-6)


def test_a_run_goes_on_where_it_stopped(folder):
    model, generator = regressor(steps=1), np.random.RandomState(0)
    run = lk.Checkpoint(model=model, counts=np.zeros(2, int), generator=generator)
    lk.CheckpointManager(run, folder / "run").restore_or_initialize()
    assert run.counts.tolist() == [2**40, -1]
    assert run.generator.rand() == np.random.RandomState(7).rand()
    model.train_on_batch(X, Y)
    np.testing.assert_allclose(model.weights[0], np.load(folder / "wanted.npz")["next"], atol=1e-6)


def test_a_vocabulary_and_a_dataset_are_unchanged(folder):
    ids = lk.models.load_model(folder / "text.keras")(WORDS)
    np.testing.assert_array_equal(ids, np.load(folder / "wanted.npz")["ids"])
    [(x, places)] = lk.data.Dataset.load(str(folder / "dataset")).batch(len(X))
    assert np.array_equal(x, X) and places.numpy().tolist() == list(range(len(X)))


if __name__ == "__main__":
    save_all(Path(sys.argv[1]))
