"""Assertions, errors, printing, settings, strategies and summaries, beside TensorFlow's."""

# ruff: noqa: E501

import glob
import os
import subprocess
import sys
import tempfile
import unittest

import pytest

from tests_keras.tf.expressions import compare, table, tensorflow

MESSAGE = tensorflow.compat.v1.Summary(value=[{"tag": "a", "simple_value": 2}]).SerializeToString()


@pytest.fixture
def names(tmp_path):
    def make(tf):
        folder = tempfile.mkdtemp(dir=tmp_path)

        def refused(function, *args, **kwargs):
            with pytest.raises((tf.errors.InvalidArgumentError, ValueError)) as caught:
                function(*args, message="my words", **kwargs)
            return "my words" in str(caught.value)

        def caught(kind, function, *args):
            with pytest.raises(kind) as caught:
                function(*args)
            return caught.value

        def printed(*args, **kwargs):
            path = tempfile.mkstemp(dir=folder)[1]
            tf.print(*args, output_stream=f"file://{path}", **kwargs)
            with open(path) as file:
                return file.read()

        def logged():
            """What TensorBoard would show, which reads old and new kinds of summary alike."""
            loaders = pytest.importorskip("tensorboard.backend.event_processing.event_file_loader")
            [path] = glob.glob(os.path.join(folder, "*tfevents*"))
            return [
                [event.step, x.tag, x.metadata.plugin_data.plugin_name, tensorflow.make_ndarray(x.tensor)]
                for event in loaders.EventFileLoader(path).Load()
                for x in event.summary.value
            ]  # fmt: skip

        def passes(method, *args):
            case = type("Case", (tf.test.TestCase,), {"test": lambda s: getattr(s, method)(*args)})
            case("test").run(result := unittest.TestResult())
            assert not result.errors
            return result.wasSuccessful()

        return {
            "x": tf.constant([[1.0, 2], [3, 4], [5, 6]]),
            "g": tf.debugging,
            "u": tf.summary,
            "dist": tf.distribute,
            "folder": folder,
            "MESSAGE": MESSAGE,
            **{each.__name__: each for each in (refused, caught, printed, logged, passes)},
        }

    return make


@table("""
[(f(x, x), refused(f, x, y)) for f, y in ((g.assert_equal, 1.0), (g.assert_less_equal, 5.0), (g.assert_greater_equal, 2.0), (g.assert_near, x + 1e-3))]
[(f(x, y), refused(f, x, x)) for f, y in ((g.assert_none_equal, 0.0), (g.assert_less, 7.0), (g.assert_greater, 0.0))]
[(f(a), refused(f, b)) for f, a, b in ((g.assert_positive, x, 0), (g.assert_negative, -x, 0), (g.assert_non_negative, 0, -x), (g.assert_non_positive, 0, x))]
g.assert_near(x, x + 0.1, atol=0.2), g.assert_near(x, x * 1.1, rtol=0.2), g.assert_equal("a", "a"), refused(g.assert_equal, ["a"], ["b"]), g.assert_equal(x[:0], 1.0)
[(f(x, a), refused(f, x, b)) for f, a, b in ((g.assert_rank, 2, 1), (g.assert_rank_at_least, 1, 3), (g.assert_rank_in, (1, 2), (0, 3)))], g.assert_scalar(1), refused(g.assert_scalar, x)
[(f(x, "fine"), refused(f, x / 0)) for f in (g.check_numerics, g.assert_all_finite)]
g.assert_shapes([(x, ("n", 2)), (x[:, 0], ("n",)), (x, (..., None)), (1, ())]), refused(g.assert_shapes, [(x, ("n", "n"))]), refused(g.assert_shapes, [(x, (3,))])
g.assert_type(x, tf.float32), raises(TypeError, g.assert_type, x, tf.int32), g.assert_integer(c(1)), raises(TypeError, g.assert_integer, x)
g.assert_same_float_dtype([x, x]), g.assert_same_float_dtype(), raises(ValueError, g.assert_same_float_dtype, [x], tf.float64)
g.assert_proper_iterable([x]), raises(TypeError, g.assert_proper_iterable, x), [g.is_numeric_tensor(z) for z in (x, x > 0, c("a"), 1)]
tf.Assert(True, [x]), "why" in caught(tf.errors.InvalidArgumentError, tf.Assert, False, ["why", x]).message
f = tf.function(lambda a: (g.assert_positive(a), a * 2)[1]); f(x), f(x), raises(tf.errors.InvalidArgumentError, f, -x)
g.enable_check_numerics(); e = caught(Exception, tf.sqrt, -x); g.disable_check_numerics(); isinstance(e, tf.errors.OpError), tf.sqrt(-x)
g.disable_traceback_filtering(); g.is_traceback_filtering_enabled()
g.enable_traceback_filtering(); g.is_traceback_filtering_enabled()
[raises(tf.errors.InvalidArgumentError, *call) for call in ((tf.matmul, x, x), (tf.reshape, x, [4]), (tf.gather, x, [3]), (tf.add, x, x[:2]), (tf.linalg.inv, x[:2] * 0), (tf.strings.to_number, "a"))]
raises(tf.errors.OutOfRangeError, iter(tf.data.Dataset.range(0)).get_next), raises(tf.errors.NotFoundError, tf.io.read_file, folder + "/absent")
tf.io.write_file(a := folder + "/a", "x"); raises(tf.errors.AlreadyExistsError, tf.io.gfile.copy, a, a), raises(tf.errors.OpError, tf.io.gfile.copy, a, a), raises(tf.errors.PermissionDeniedError, tf.io.gfile.GFile(a).write, "y")
e = tf.errors; kinds = e.AbortedError, e.CancelledError, e.DataLossError, e.DeadlineExceededError, e.FailedPreconditionError, e.InternalError, e.InvalidArgumentError, e.NotFoundError, e.OutOfRangeError, e.ResourceExhaustedError, e.UnauthenticatedError, e.UnavailableError, e.UnimplementedError, e.UnknownError; [((z := kind(None, None, "why")).message, z.error_code, isinstance(z, e.OpError), "why" in str(z)) for kind in kinds]
{name: getattr(tf.errors, name) for name in dir(tf.errors) if name.isupper()}, issubclass(tf.errors.OperatorNotAllowedInGraphError, TypeError)
printed(x), printed(c("s")), printed([c("s"), "t"]), printed(c(["s"])), printed("a", 1, c(2), c("s"), sep="-", end="."), printed(tf.range(20)), printed(tf.range(9), summarize=-1), printed({"k": [c(1.5), None]}), printed(x > 2)
log = tf.get_logger(); old = log.level; log.setLevel("ERROR"); level = tf.compat.v1.logging.get_verbosity(); tf.compat.v1.logging.set_verbosity(old); level, log.level == old
inside(tf.name_scope("a"), lambda: inside(tf.name_scope("b"), tf.get_current_name_scope)), tf.get_current_name_scope()
[passes(*call) for call in (("assertAllClose", x, x + 1e-7), ("assertAllClose", x, x + 1e-3), ("assertAllEqual", x, x[0]), ("assertAllEqual", c("a"), b"a"), ("assertAllInRange", x, 1, 6), ("assertAllGreater", x, 1), ("assertShapeEqual", x.numpy(), x))]
tf.test.compute_gradient(lambda a: a * a[0], [c([1.0, 2.0], tf.float64)])
""")
def test_assertions_and_errors(line, names):
    compare(line, names)


@table("""
tf.config.list_physical_devices("CPU"), tf.config.get_visible_devices("CPU"), tf.config.list_logical_devices("CPU"), tf.config.PhysicalDevice("a", "b").name, tf.config.LogicalDevice("a", "b").device_type
[cpu] = tf.config.list_physical_devices("CPU"); tf.config.experimental.get_device_details(cpu), tf.config.get_logical_device_configuration(cpu)
[inside(tf.device(name), lambda: x + 1) for name in ("/CPU:0", "cpu", "/device:GPU:0", "/job:localhost/replica:0/task:0/device:CPU:0", None)], x.device
raises(ValueError, tf.config.experimental.set_memory_growth, "other", True), raises(ValueError, tf.config.experimental.get_memory_growth, "other")
! inside(tf.device("/nonsense:a:b"), lambda: x + 1)
seen = []; f = tf.function(lambda: seen.append(1)); tf.config.run_functions_eagerly(True); f(), f(); was = tf.config.functions_run_eagerly(); tf.config.run_functions_eagerly(False); seen, was, tf.config.functions_run_eagerly()
tf.test.is_gpu_available(), tf.test.gpu_device_name(), tf.test.is_built_with_cuda(), tf.test.is_built_with_rocm(), tf.test.is_built_with_gpu_support(), type(tf.test.is_built_with_xla()).__name__, tf.sysconfig.get_build_info()["is_cuda_build"]
s = dist.MultiWorkerMirroredStrategy(); s.num_replicas_in_sync, s.reduce("SUM", s.run(tf.square, (x,)), 0)
s = dist.MirroredStrategy(); inside(s.scope(), lambda: tf.keras.Sequential().distribute_strategy is s), tf.keras.Sequential().distribute_strategy.num_replicas_in_sync
s = dist.get_strategy(); isinstance(s, dist.Strategy), s.num_replicas_in_sync, dist.has_strategy(), dist.in_cross_replica_context(), dist.get_replica_context().num_replicas_in_sync, s.run(tf.square, (x,))
s = dist.OneDeviceStrategy("/cpu:0"); state = lambda: (dist.has_strategy(), dist.in_cross_replica_context(), dist.get_strategy() is s, dist.get_replica_context() is None); inside(s.scope(), state), s.run(state), state()
s = dist.MirroredStrategy(cross_device_ops=dist.ReductionToOneDevice()); y = s.run(lambda a, k: a * k, (x,), {"k": 2}, dist.RunOptions()); [s.reduce(op, y, axis) for op in (dist.ReduceOp.SUM, "MEAN") for axis in (None, 0)], s.gather(y, 0), s.experimental_local_results(y), isinstance(y, dist.DistributedValues)
s = dist.MirroredStrategy(); data = s.experimental_distribute_dataset(tf.data.Dataset.range(5).batch(2), dist.InputOptions()); list(data), isinstance(data, dist.DistributedDataset), isinstance(iter(data), dist.DistributedIterator), isinstance([], dist.DistributedDataset)
s = dist.experimental.CentralStorageStrategy(); list(s.distribute_datasets_from_function(lambda k: tf.data.Dataset.range(4).batch(k.get_per_replica_batch_size(2)))), s.experimental_local_results(s.experimental_distribute_values_from_function(lambda k: c(k.num_replicas_in_sync)))
s = dist.MirroredStrategy(); s.run(lambda: ((k := dist.get_replica_context()).all_reduce("SUM", x), k.all_gather(x, 0), k.replica_id_in_sync_group, k.merge_call(lambda _, a: a + 1, (x,)), isinstance(k, dist.ReplicaContext)))
s = dist.MirroredStrategy(); dist.experimental_set_strategy(s); was = dist.has_strategy(); dist.experimental_set_strategy(None); was, dist.has_strategy()
k = dist.InputContext(2, 1, 4); k.input_pipeline_id, k.get_per_replica_batch_size(8), raises(ValueError, k.get_per_replica_batch_size, 3), dist.experimental.ValueContext(1, 2).replica_id_in_sync_group
o = tf.distribute.experimental.CommunicationOptions(8, implementation=tf.distribute.experimental.CommunicationImplementation.RING); o.bytes_per_pack, o.implementation.value
dist.RunOptions(), dist.InputOptions().experimental_per_replica_buffer_size, dist.InputOptions().experimental_replication_mode == dist.InputReplicationMode.PER_WORKER
""")
def test_devices_and_strategies(line, names):
    compare(line, names)


@table("""
w = u.create_file_writer(folder); done = inside(w.as_default(), lambda: [bool(u.scalar("a", 0.5, 1)), inside(tf.name_scope("s"), lambda: bool(u.scalar("b", c(2), step=c(3, tf.int64))))]); w.close(); done, logged(), isinstance(w, u.SummaryWriter)
w = u.create_file_writer(folder); f = tf.function(lambda n: u.scalar("a", n * 2, n)); inside(w.as_default(), lambda: ([f(c(n, tf.int64)) for n in range(4)], u.flush())); logged()
w = u.create_file_writer(folder); inside(w.as_default(7), lambda: (u.text("t", "é"), u.text("m", [["a", "b"]]))); w.flush(); logged()
w = u.create_file_writer(folder); u.experimental.set_step(4); inside(w.as_default(), lambda: u.scalar("a", 1.0)); step = u.experimental.get_step(); u.experimental.set_step(None); w.flush(); step, logged()
w = u.create_file_writer(folder); on = inside(w.as_default(), lambda: [inside(u.record_if(z), lambda: (bool(u.should_record_summaries()), bool(u.scalar("a", 1.0, 0)))) for z in (False, lambda: True)]); w.flush(); on, logged()
bool(u.scalar("a", 1.0, 0)), bool(u.should_record_summaries()), inside(u.create_noop_writer().as_default(), lambda: bool(u.scalar("a", 1.0, 0)))
w = u.create_file_writer(folder); inside(w.as_default(), lambda: u.histogram("h", x, 2, buckets=4)); w.flush(); [(*head, z.astype("float32")) for *head, z in logged()]
w = u.create_file_writer(folder); inside(w.as_default(), lambda: u.image("i", tf.tile(x[None, :, :, None] / 5, [3, 1, 1, 1]), 2, 2)); w.flush(); [(*head, z[:2], [tf.io.decode_png(png) for png in z[2:]]) for *head, z in logged()]
w = u.create_file_writer(folder); inside(w.as_default(), lambda: u.audio("s", x[None] / 8, 8000, 2)); w.flush(); [(*head, z.shape, tf.audio.decode_wav(z.ravel()[0])) for *head, z in logged()]
w = u.create_file_writer(folder); inside(w.as_default(), lambda: u.experimental.write_raw_pb([MESSAGE] * 2, 3)); w.flush(); logged()
with_scope = u.experimental.summary_scope("a"); given = with_scope.__enter__(); with_scope.__exit__(None, None, None); given
[tf.make_ndarray(tf.make_tensor_proto(*a)) for a in ((0,), ([1.5, 2],), (np.eye(2),), (["a"],), (1, tf.int64, [2]), ([True],))]
tf.compat.v1.Summary(value=[tf.compat.v1.Summary.Value(tag="a", metadata=tf.compat.v1.SummaryMetadata(display_name="b"))]).SerializeToString(), tf.compat.v1.Summary.FromString(MESSAGE).value[0].tag
! tf.make_tensor_proto([1, 2], shape=[1, 2], verify_shape=True)
! inside(u.create_file_writer(folder).as_default(), lambda: u.scalar("a", 1.0))
! inside(u.create_file_writer(folder).as_default(), lambda: u.scalar("a", x, 0))
""")
def test_summaries(line, names):
    pytest.importorskip("tensorboard")
    pytest.importorskip("tensorboardX")
    compare(line, names)


# TensorFlow takes most of these only before its first op, and none can be taken back.
SETTINGS = """
[cpu] = tf.config.list_physical_devices("CPU")
def show():
    print(tf.config.threading.get_inter_op_parallelism_threads())
    print(tf.config.threading.get_intra_op_parallelism_threads())
    print(tf.config.optimizer.get_jit(), tf.config.optimizer.get_experimental_options().get("remapping"))
    print(tf.config.get_soft_device_placement(), tf.debugging.get_log_device_placement())
show()
tf.compat.v1.enable_eager_execution(), tf.compat.v1.reset_default_graph()
tf.config.threading.set_inter_op_parallelism_threads(1)
tf.config.threading.set_intra_op_parallelism_threads(2)
tf.config.optimizer.set_jit(True), tf.config.optimizer.set_experimental_options({"remapping": False})
tf.config.set_soft_device_placement(False), tf.debugging.set_log_device_placement(True)
tf.config.set_visible_devices([], "GPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
show()
tf.debugging.set_log_device_placement(False)
tf.data.experimental.enable_debug_mode()
print(list(tf.data.Dataset.range(2).map(lambda x: int(x) + 1).as_numpy_iterator()) == [1, 2])
print(tf.config.list_logical_devices(), tf.config.get_visible_devices(), tf.executing_eagerly())
tf.config.experimental.enable_tensor_float_32_execution(False)
tf.config.experimental.set_synchronous_execution(True)
tf.config.experimental.enable_op_determinism()
print(tf.config.experimental.tensor_float_32_execution_enabled(), tf.config.experimental.get_synchronous_execution())
draws = [(tf.compat.v1.set_random_seed(n), float(tf.random.normal([])))[1] for n in (1, 2, 1)]
print(draws[0] == draws[1], draws[0] == draws[2])
class Case(tf.test.TestCase):
    def test_it(self):
        self.assertAllEqual(tf.range(2), [0, 1])
        print("tested")
tf.test.main()
"""


def test_settings_of_the_process(tmp_path):
    def output(package):
        (script := tmp_path / "settings.py").write_text(f"import {package} as tf\n{SETTINGS}")
        return subprocess.run([sys.executable, script], stdout=subprocess.PIPE, check=True).stdout

    ours = output("layerkit.tf").splitlines()
    assert ours == output("tensorflow").splitlines()
    assert ours[-1] == b"tested"
