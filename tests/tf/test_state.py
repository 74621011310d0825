"""`tf.Variable`, `tf.Module` and `tf.train`."""

import copy
import os
import pickle

import numpy as np
import pytest

import layerkit as lk
import layerkit.tf as tf
from layerkit.errors import CheckpointError, LayerkitWarning
from tests.systems import BACKSLASH


class Affine(tf.Module):
    def __init__(self, name=None):
        super().__init__(name=name)
        with self.name_scope:
            self.w = tf.Variable([[1.0, 2.0]], name="w")
        self.calls = tf.Variable(0, trainable=False)
        self.head = lk.layers.Dense(1)

    @tf.function(input_signature=[tf.TensorSpec([None, 1])])
    def __call__(self, x):
        self.calls.assign_add(1)
        return self.head(x @ self.w)


def test_a_variable_is_assigned_in_parts():
    v = tf.Variable(np.zeros((2, 3), "float32"))
    before = v[0]
    v[0, 1:].assign([1, 2])
    v[:, 0].assign(7)
    v.scatter_nd_add([[1, 1], [1, 1]], [1, 1])
    tf.compat.v1.scatter_sub(v, [0], [[1, 1, 1]])
    v.assign_add(delta=1.0, read_value=False)
    assert v.value().tolist() == [[7, 1, 2], [8, 3, 1]] and before.tolist() == [0, 0, 0]
    assert isinstance(before, tf.Tensor) and not isinstance(v, tf.Tensor)
    assert pickle.loads(pickle.dumps(v))[1].assign(0).tolist()[1] == [0, 0, 0]
    with tf.GradientTape() as tape:
        y = v[0, 0] * v[1, 1]
    assert tape.gradient(y, v).tolist() == [[3, 0, 0], [0, 7, 0]]
    with pytest.raises(TypeError, match="raed_value"):
        v.assign(v, raed_value=True)


def test_keras_variables_take_tensorflows_keywords():
    v = lk.Variable(initial_value=lambda: 2.0, constraint=abs)
    assert isinstance(v, tf.Variable) and float(v.read_value()) == 2 and v.constraint is abs


def test_a_module_lists_its_parts_and_follows_changes():
    net = tf.Module(name="net")
    net.parts = {"b": Affine("b"), "a": Affine()}
    net.scale = tf.Variable(1.0)
    a = net.parts["a"]
    a([[1.0]])
    assert [part.name for part in net.submodules][:2] == ["affine", "b"]
    assert [v.name for v in net.variables][:3] == ["Variable:0", "Variable:0", "affine/w:0"]
    assert len(net.variables) == 7 and len(net.trainable_variables) == 5
    a.head.trainable = False
    assert len(net.non_trainable_variables) == 4
    assert copy.deepcopy(net).parts["b"].name == "b"


def test_checkpoints_are_numbered_and_go_on_in_a_new_run(tmp_path):
    net = Affine()
    expected = net([[1.0]]).numpy()
    first = tmp_path / f"é {BACKSLASH}"
    manager = tf.train.CheckpointManager(tf.train.Checkpoint(net=net), first, 2)
    paths = [manager.save() for _ in range(3)]
    folder = first.rename(tmp_path / "moved")
    assert paths[2].endswith("ckpt-3")
    assert sorted(os.listdir(folder)) == ["checkpoint", "ckpt-2", "ckpt-3"]

    fresh = Affine()
    manager = tf.train.CheckpointManager(tf.train.Checkpoint(net=fresh), folder, 2)
    status = manager.checkpoint.restore(manager.latest_checkpoint)
    np.testing.assert_array_equal(fresh([[1.0]]), expected)
    status.assert_consumed()
    assert manager.save() == str(folder / "ckpt-4") and not (folder / "ckpt-2").exists()
    key = "net/w/.ATTRIBUTES/VARIABLE_VALUE"
    assert (key, [1, 2]) in tf.train.list_variables(folder)
    assert tf.train.load_variable(folder, key).tolist() == [[1, 2]]
    assert list(tf.train.checkpoints_iterator(folder, timeout=0)) == [str(folder / "ckpt-4")]

    (folder / "ckpt-4").write_bytes((folder / "ckpt-4").read_bytes()[:-9])
    with pytest.warns(LayerkitWarning, match="in place of a newer one"):
        assert manager.latest_checkpoint == str(folder / "ckpt-3")


def test_a_models_checkpoint_loads_as_weights(tmp_path):
    first, second = (lk.Sequential([lk.Input((2,)), lk.layers.Dense(1)]) for _ in range(2))
    tf.train.Checkpoint(first).save(tmp_path / "é")
    second.load_weights(tf.train.latest_checkpoint(tmp_path))
    np.testing.assert_array_equal(first.get_weights()[0], second.get_weights()[0])


def test_a_restore_that_does_nothing_is_not_silent(tmp_path):
    path = tf.train.Checkpoint(a=tf.Variable(1.0)).write(tmp_path / "state")
    other = tf.train.Checkpoint(b=tf.Variable(2.0))
    with pytest.warns(LayerkitWarning, match="nothing was restored"):
        other.restore(path)
    with pytest.raises(AssertionError):
        other.read(path).assert_nontrivial_match()
    with pytest.raises(tf.errors.NotFoundError) as caught:
        other.restore(tmp_path)
    assert "latest_checkpoint" in caught.value.message


def test_a_folder_of_tensorflows_is_not_taken_for_an_empty_one(tmp_path):
    (tmp_path / "checkpoint").write_text('model_checkpoint_path: "ckpt-3"\n')
    (tmp_path / "ckpt-3.index").touch()
    with pytest.raises(CheckpointError, match="TensorFlow wrote"):
        tf.train.latest_checkpoint(tmp_path)


def test_a_manager_deletes_nothing_outside_its_folder(tmp_path):
    (tmp_path / "mine").touch()
    (folder := tmp_path / "run").mkdir()
    (folder / "checkpoint").write_text(
        'model_checkpoint_path: "../mine"\nall_model_checkpoint_timestamps: 1.0\n'
    )
    tf.train.CheckpointManager(tf.train.Checkpoint(), folder, 1).save()
    assert (tmp_path / "mine").exists()


def test_moving_averages_resume(tmp_path):
    def start():
        return tf.train.Checkpoint(v=tf.Variable(0.0), ema=tf.train.ExponentialMovingAverage(0.5))

    old, new = start(), start()
    old.ema.apply([old.v])
    old.ema.apply([old.v.assign(8)])
    new.restore(old.save(tmp_path / "state"))
    new.ema.apply([new.v])
    assert float(new.ema.average(new.v)) == 6
