import json

import numpy as np
import pytest
from google.protobuf import text_format
from numpy.testing import assert_allclose
from tensorboard.plugins.graph.keras_util import keras_model_to_graph_def
from tensorboard.plugins.projector import ProjectorConfig

import layerkit as lk
from layerkit import layers
from layerkit.callbacks import TensorBoard
from layerkit.errors import ArgumentError

X, Y = np.arange(8).reshape(8, 1) % 5, np.ones((8, 1), "float32")


def small_model(kind=lk.Model):
    ids = lk.Input((1,), dtype="int32")
    vectors = layers.Flatten()(layers.Embedding(5, 2, name='mots "é"')(ids))
    model = kind(ids, layers.Dense(1, name="head")(vectors))
    model.compile(lk.optimizers.SGD(0.125), "mse", metrics=[lk.metrics.MeanAbsoluteError("%s <b>")])
    return model


def fit(model, callback, **options):
    return model.fit(X, Y, 2, 2, verbose=0, callbacks=[callback], **options).history


def test_the_logs_agree_with_the_history(tmp_path, read):
    callback = TensorBoard(tmp_path, write_steps_per_second=True)
    history = fit(small_model(), callback, validation_data=(X, Y))
    training, validation = read(tmp_path / "train"), read(tmp_path / "validation")
    for key in ("loss", "%s <b>"):
        assert_allclose(training[f"epoch_{key}"], list(enumerate(history[key])), 1e-6)
        assert_allclose(validation[f"epoch_{key}"], list(enumerate(history[f"val_{key}"])), 1e-6)
    assert training["epoch_learning_rate"] == [(0, 0.125), (1, 0.125)]
    assert training["epoch_steps_per_second"][1][1] > 0
    assert [step for step, _ in validation["evaluation_loss_vs_iterations"]] == [4, 8]
    assert "batch_loss" not in training


def test_batches_and_a_step_s_own_summaries(tmp_path, read):
    class Chatty(lk.Model):
        def train_step(self, data):
            lk.summary.scalar("largest", lk.ops.max(data[1]))
            return super().train_step(data)

    fit(small_model(Chatty), TensorBoard(tmp_path, update_freq=3))
    logs = read(tmp_path / "train")
    assert [step for step, _ in logs["batch_loss"]] == [3, 6]
    assert logs["largest"] == [(3, 1), (6, 1)]


def test_weights_graph_and_embeddings(tmp_path, read):
    model = small_model()
    options = {"embeddings_freq": 1, "embeddings_metadata": {'mots "é"': "mots é.tsv"}}
    fit(model, TensorBoard(tmp_path, 1, write_images=True, **options), initial_epoch=1)
    histograms = read(tmp_path / "train", "histograms")
    assert len(histograms) == len(read(tmp_path / "train", "images")) == 3
    for weight in model.weights:
        ((step, buckets),) = histograms[f"{weight.path}/histogram"]
        assert (step, np.sum(buckets, 0)[2]) == (1, weight.size)

    ((_, [config]),) = read(tmp_path / "train", "graph_keras_model")["keras"]
    nodes = keras_model_to_graph_def(json.loads(config)).node
    assert len(nodes) == 4 and nodes[-1].name.endswith("head") and len(nodes[-1].input) == 1

    text = (tmp_path / "projector_config.pbtxt").read_text("utf-8")
    (table,) = text_format.Parse(text, ProjectorConfig()).embeddings
    assert (table.tensor_name, table.metadata_path) == ('mots "é"', "mots é.tsv")
    assert_allclose(np.loadtxt(tmp_path / table.tensor_path), model.weights[0], 1e-6)


@pytest.mark.parametrize("bad", [{"profile_batch": -2}, {"update_freq": "step"}])
def test_bad_arguments_are_named(bad):
    with pytest.raises(ArgumentError, match=next(iter(bad))):
        TensorBoard(**bad)


@pytest.mark.parametrize(("batches", "step", "count"), [(2, 2, 1), ("3, 5", 5, 3), ((7, 99), 8, 2)])
def test_chosen_batches_are_profiled(tmp_path, read, batches, step, count):
    fit(small_model(), TensorBoard(tmp_path, profile_batch=batches))
    ((written_at, table),) = read(tmp_path / "train", "text")["profile"]
    (updates,) = [line.split() for line in str(table).split("\\n") if "optimizer_update" in line]
    assert (written_at, int(updates[3])) == (step, count)


@pytest.mark.parametrize("batches", [-1, "5,2", (1, 2, 3), "some"])
def test_batches_that_cannot_be_profiled_are_refused(batches):
    with pytest.raises(ArgumentError, match="profile_batch"):
        TensorBoard(profile_batch=batches)
