"""`tf.function`, control flow, printing, assertions and settings."""

import json
import os
import shutil
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import layerkit as lk
import layerkit.tf as tf
from layerkit import ops
from tests.systems import needs_mpich


def is_compiled(function):
    return "eager" not in function.explain() and "compiled" in function.explain()


def test_printing_and_assertions_happen_at_every_call(capsys):
    count = tf.Variable(0)

    @tf.function
    def step(x):
        tf.debugging.assert_positive(x, "the rate")
        tf.print("step", count.assign_add(1), {"x": x / 4})
        return 2

    assert [step(np.float32([n, 1])).tolist() for n in range(1, 7)] == [2] * 6
    assert is_compiled(step)
    lines = capsys.readouterr().err.splitlines()
    assert len(lines) == 6 and lines[-1] == "step 6 {'x': [1.5 0.25]}"
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"the rate.*> 0, got \[-1 1\]"):
        step(np.float32([-1, 1]))


def test_host_functions_may_give_any_shape():
    @tf.function
    def step(x):
        return tf.numpy_function(lambda a: a[a > 0], [x], tf.float32)

    rows = [[1, 2], [1, 3], [1, 4], [1, 5], [-1, 5]]
    assert [len(step(np.float32(row))) for row in rows] == [2, 2, 2, 2, 1]

    @tf.py_function(Tout=tf.float32)
    def cubed(x, power):
        return x ** float(power)

    @tf.function
    def slope(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = cubed(x, power=3)
        return tape.gradient(y, x)

    assert [float(slope(np.float32(n))) for n in range(1, 6)] == [3, 12, 27, 48, 75]
    with pytest.raises(ValueError, match="Tout has 2"):
        tf.py_function(lambda: 1, [], [tf.int32, tf.int32])


def test_a_concrete_function_keeps_to_its_signature():
    concrete = tf.function(lambda x, n: {"y": x * n}).get_concrete_function(
        tf.TensorSpec([None]), 3
    )
    assert concrete([1.0])["y"].tolist() == concrete(x=np.ones(1), n=3)["y"].tolist() == [3]
    assert concrete.output_shapes == {"y": (None,)}
    for arguments in ([[[1.0]]], [[1.0], 4], []):
        with pytest.raises((TypeError, ValueError)):
            concrete(*arguments)


class Loops(lk.Layer):
    def call(self, x):
        steps, rows = ops.shape(x)[1], ops.transpose(x, (1, 0, 2))
        array = tf.TensorArray(tf.float32, size=steps)
        _, array = tf.while_loop(
            lambda i, _: i < steps, lambda i, a: (i + 1, a.write(i, 2 * rows[i])), (0, array)
        )
        totals = tf.scan(lambda total, row: total + row, array.stack())
        return tf.map_fn(lambda row: ops.sum(row, 0), ops.transpose(totals, (1, 0, 2)))


@pytest.mark.parametrize("steps", [3, None])
def test_loops_work_on_symbolic_inputs(steps):
    model = lk.Sequential([lk.Input((steps, 2)), Loops()])
    x = np.arange(12, dtype="float32").reshape(2, 3, 2)
    assert model.output_shape == (None, 2)
    np.testing.assert_allclose(model.predict(x, verbose=0), (2 * x).cumsum(1).sum(1))


def test_an_absent_gpu_is_replaced_by_the_cpu_unless_that_is_forbidden(monkeypatch):
    monkeypatch.setattr(
        "layerkit.graph.devices.names_of_kind", lambda kind: ["cpu"] * (kind == "CPU")
    )
    with tf.device("/job:localhost/device:GPU:1"):
        assert float(tf.function(lambda x: x + 1)(np.float32(1))) == 2
    assert tf.config.list_logical_devices() == [("/device:CPU:0", "CPU")]
    assert not tf.test.is_gpu_available()
    monkeypatch.setattr("layerkit.tf.devices._is_soft", False)
    with pytest.raises(RuntimeError, match="no device"):
        tf.device("GPU")
    with pytest.raises(ValueError, match="expected a device"):
        tf.device("/GUP:0")


def test_workers_that_would_not_meet_are_refused(monkeypatch):
    monkeypatch.setenv("TF_CONFIG", json.dumps({"cluster": {"worker": ["a:1", "b:1"]}}))
    with pytest.raises(NotImplementedError, match="mpiexec -n 2"):
        tf.distribute.MultiWorkerMirroredStrategy()


@needs_mpich
def test_ranks_are_replicas_whose_gradients_add_up():
    program = """
        import numpy as np, layerkit as lk, layerkit.tf as tf

        x = np.arange(42, dtype="float32").reshape(21, 2) / 42
        strategy, w, expected = tf.distribute.MirroredStrategy(), tf.Variable([1.0, 2.0]), [1, 2]
        optimizer, loss = lk.optimizers.SGD(0.1), lk.losses.MeanSquaredError(reduction="sum")

        def step(rows):
            with tf.GradientTape() as tape:
                part = loss(0 * rows[:, :1], rows @ w[:, None]) / 3
            optimizer.apply_gradients([(tape.gradient(part, w), w)])
            return part

        run = tf.function(lambda rows: strategy.reduce("SUM", strategy.run(step, [rows]), None))
        batches = lk.data.Dataset.from_tensor_slices(x).batch(3)
        for share, rows in zip(strategy.experimental_distribute_dataset(batches), np.split(x, 7)):
            np.testing.assert_allclose(run(share), np.mean((rows @ expected) ** 2), 1e-5)
            expected = expected - 0.1 * 2 * rows.T @ (rows @ expected) / 3
            np.testing.assert_allclose(w, expected, 1e-5)
        assert strategy.num_replicas_in_sync == 2
    """
    launcher = shutil.which("mpiexec", path=os.path.dirname(sys.executable)) or "mpiexec"
    command = [launcher, "-n", "2", sys.executable, "-c", textwrap.dedent(program)]
    root = os.path.dirname(os.path.dirname(lk.__file__))
    job = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=300)
    assert job.returncode == 0, job.stderr


def test_summaries_take_the_name_scope_and_the_default_step(tmp_path):
    writer = tf.summary.create_file_writer(tmp_path)
    with writer.as_default(step=3), tf.name_scope("train"):
        assert tf.summary.should_record_summaries() and tf.summary.experimental.get_step() == 3
        assert tf.summary.audio("beep", np.zeros((1, 5, 1)), 8000)
    (file,) = tmp_path.iterdir()
    assert b"train/beep" in file.read_bytes() and b"WAVE" in file.read_bytes()


class TestAssertions(tf.test.TestCase):
    def test_nests_are_compared(self):
        self.assertAllClose({"a": [ops.ones(2), 3]}, {"a": [[1, 1], 3 + 1e-7]})
        self.assertNotAllEqual(ops.ones(2), [[1, 1]])
        self.assertAllClose(*tf.test.compute_gradient(ops.sin, [np.ones(2)]), atol=1e-5)


def test_a_function_reads_a_file_on_every_call(tmp_path):
    path = str(tmp_path / "rate.txt")
    scaled = tf.function(lambda x: x * tf.strings.to_number(tf.io.read_file(path)))
    for rate in (2, 2, 2, 2, 5):
        (tmp_path / "rate.txt").write_text(str(rate))
        assert float(scaled(tf.constant(1.0))) == rate


def test_a_function_saves_on_every_call(tmp_path):
    count = tf.Variable(0)
    checkpoint, path = tf.train.Checkpoint(count=count), str(tmp_path / "last")

    @tf.function
    def step():
        count.assign_add(1)
        checkpoint.write(path)

    for _ in range(5):
        step()
    count.assign(0)
    checkpoint.read(path)
    assert int(count) == 5


def test_a_function_that_sets_the_seed_draws_the_same_each_time():
    @tf.function
    def draw():
        tf.random.set_seed(3)
        return tf.random.normal((2,))

    first = draw().numpy()
    for _ in range(5):
        tf.random.normal(())
        np.testing.assert_array_equal(draw(), first)
