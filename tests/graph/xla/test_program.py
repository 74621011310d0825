"""`function` on a device: variables, faults, threads, signals and forks."""

import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import layerkit as lk
from layerkit import ops
from layerkit.errors import LayerkitWarning
from layerkit.graph.engines.engine import Queue
from layerkit.graph.steps import CompiledStep
from tests.graph.xla.helpers import X, assert_close, run_python
from tests.systems import needs_fork


def test_eager_code_and_both_engines_see_one_value(device):
    total, read = lk.Variable(np.zeros(64, "float32")), lk.function(lambda: total + 0)
    bump, held = lk.function(lambda: total.assign_add(1.0)), []
    for turn in range(12):
        held.append(np.asarray(total))
        with lk.device("cpu" if turn % 3 == 2 else device):
            bump()
        for name in ("cpu", device):
            with lk.device(name):
                assert read()[0] == 2 * turn + 1
        total.assign_add(1.0)
    assert [each[0] for each in held] == list(range(0, 24, 2))


def test_variables_that_swap_or_share_a_value_stay_apart(device):
    a, b, c = (lk.Variable([float(n)]) for n in range(3))

    @lk.function
    def rotate(x):
        old = a.value
        a.assign(b), b.assign(old + x), c.assign(b)
        return old, x, ops.ones((2,))

    with lk.device(device):
        outputs = [rotate(np.ones(1, "float32")) for _ in range(4)]
    assert [float(old) for old, _, _ in outputs] == [0, 1, 1, 2]
    assert [float(v) for v in (a, b, c)] == [2, 3, 3]


def test_wide_dtypes_and_large_constants_keep_their_bits_and_jax_is_left_as_it_was(device):
    import jax

    table = np.arange(5000, dtype="int64") + 2**60
    look_up = lk.function(lambda ids, x: (ops.take(table, ids), x + 1e-12))
    with lk.device(device):
        found, wide = look_up(np.array([3, -1]), lk.tensor(1.0, "float64"))
    assert found.tolist() == [2**60 + 3, 2**60 + 4999] and float(wide) == 1 + 1e-12
    assert jax.numpy.zeros(1).dtype == "float32"


def test_products_keep_float32s_precision(device):
    x = np.random.default_rng(0).normal(size=(4, 16, 16, 64)).astype("float32")
    kernel = x.reshape(-1, 64)[:576].reshape(3, 3, 64, 64)

    def products(x, kernel):
        return x @ kernel[0, 0], ops.conv(x, kernel), ops.dot_product_attention(x, x / 8, x)

    with lk.device(device):
        found = lk.function(products)(x, kernel)
    for got, want in zip(found, products(*[lk.tensor(each, "float64") for each in (x, kernel)])):
        assert np.linalg.norm(got - want) < 2e-6 * np.linalg.norm(want)


FAULTS = {
    "embedding": (lambda x: lk.ops.take(X, x, axis=0), [1, 2], [1, 44]),
    "negative": (lambda x: ops.take_along_axis(X[0], x, 0), [-6, 5], [-7, 9]),
    "scatter": (lambda x: ops.scatter(x[:, None], ops.ones((2,)), (3,)), [0, 2], [0, 3]),
    "label": (lambda x: ops.sparse_categorical_crossentropy(x, X[:2], True), [0, 5], [-1, 6]),
    "fraction": (lambda x: ops.sparse_categorical_crossentropy(x, X[:2], True), [0.0, 5], [0.5, 1]),
    "pairs": (lambda x, m=lk.metrics.MeanIoU(3): m.update_state(x, x * 0), [0, 2], [0, 3]),  # noqa: B008
    "token": (lk.layers.IntegerLookup(vocabulary=[4, 9], num_oov_indices=0), [4, 9], [4, 5]),
    "cholesky": (lambda x: ops.cholesky(ops.diag(x)), [1.0, 2, 3], [1.0, -2, 3]),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_the_c_cores_error_and_changes_nothing(name, device):
    function, good, bad = FAULTS[name]
    errors = []
    for each in ("cpu", device):
        calls = lk.Variable(0)
        run = lk.function(lambda x, calls=calls: (calls.assign_add(1), function(x)))
        with lk.device(each):
            for _ in range(2):
                run(np.array(good))
            with pytest.raises(lk.errors.LayerkitError) as caught:
                run(np.array(bad))
            assert int(calls) == 2
            run(np.array(good))
        assert int(calls) == 3
        errors.append((caught.type, str(caught.value)))
    assert errors[0] == errors[1]


def test_steps_queued_behind_a_fault_change_nothing(device):
    total, queue = lk.Variable(0.0), Queue()
    step = CompiledStep(lambda _, at: total.assign_add(ops.take(ops.arange(5.0), at)))
    with lk.device(device):
        results = [step(None, lk.tensor(at), queue) for at in (1, 1, 2, 3)]
        with pytest.raises(IndexError, match="index 9"):
            for at in (9, 1, 1):
                step(None, lk.tensor(at), queue)
            queue.finish()
        assert [float(each) for each in (*results, total)] == [1, 2, 4, 7, 7]
        assert float(step(None, lk.tensor(4), queue)) == 11
        queue.finish()


def test_python_runs_once_a_call_between_programs_on_the_device(device, dispatched):
    weight, seen = lk.Variable(2.0), []

    def cube(x):
        seen.append(float(weight))
        return x**3

    @lk.function
    def slope(x):
        weight.assign_add(1.0)
        with lk.GradientTape() as tape:
            y = lk.py_function(cube, [x * weight]) + 1
        return tape.gradient(y, weight)

    with lk.device(device):
        assert [float(slope(lk.tensor(1.0))) for _ in range(3)] == [27, 48, 75]
    assert seen == [3, 4, 5]
    assert dispatched


def test_an_op_that_the_device_lacks_sends_the_graph_to_the_c_core(device, monkeypatch):
    from layerkit.graph.engines.xla.rule import RULES

    def refuse(x):
        raise NotImplementedError("not on this device")

    monkeypatch.setitem(RULES, "tanh", refuse)
    total = lk.Variable(0.0)
    add = lk.function(lambda x: total.assign_add(ops.tanh(x)))
    line = add.__wrapped__.__code__.co_firstlineno
    with lk.device(device), pytest.warns(LayerkitWarning, match=rf"tanh at .*py:{line} ") as caught:
        for _ in range(3):
            add(lk.tensor(1.0))
    assert len(caught) == 1
    assert_close([total.numpy()], [3 * np.tanh(1)])


def test_threads_may_share_a_function_and_read_its_variables(device):
    calls = lk.Variable(0)
    count = lk.function(lambda: calls.assign_add(1))

    def work(_):
        with lk.device(device):
            count()
        return int(calls)

    work(None)
    with ThreadPoolExecutor(6) as pool:
        assert max(pool.map(work, range(300))) == 301


def test_ctrl_c_in_mid_step_loses_no_variable(device, dispatched, request):
    # A shell's background job starts with the signal ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    total = lk.Variable(0.0)
    bump = lk.function(lambda: total.assign_add(1.0))
    with lk.device(device):
        bump()
        compiled = dispatched[0].compiled
        dispatched[0].compiled = lambda *a: (compiled(*a), signal.raise_signal(signal.SIGINT))[0]
        with pytest.raises(KeyboardInterrupt):
            bump()
    assert float(total) == 2
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


FORKING = """
import multiprocessing, numpy as np, layerkit as lk
multiprocessing.set_start_method("fork")
model = lk.Sequential([lk.Input((1,)), lk.layers.Dense(1)])
model.compile("sgd", "mse")

class Own(lk.utils.PyDataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        x = np.ones((2, 1), "float32")
        return x, model.predict(x) + 1

model.fit(np.ones((8, 1)), np.ones((8, 1)), batch_size=2, verbose=0)
print(model.evaluate(Own(workers=2, use_multiprocessing=True), verbose=0))
"""


@needs_fork
def test_worker_processes_see_the_devices_values(device):
    assert float(run_python(FORKING, LAYERKIT_DEVICE=device)) == pytest.approx(1, abs=1e-6)


def test_running_out_of_memory_loses_no_state(device, monkeypatch):
    from layerkit.graph.engines.xla.program import XlaProgram

    total = lk.Variable(0.0)
    count = lk.function(lambda x: total.assign_add(ops.sum(x)).value)
    with lk.device(device):
        for _ in range(4):
            count(ops.ones((2,)))
        (entry,) = count._compiler.entries.values()
        program = entry.trusted.executable.program
        assert isinstance(program, XlaProgram) and program._headroom.bytes >= 8
        with monkeypatch.context() as patch:  # as if something else had filled the device
            patch.setattr(program._headroom, "bytes", 2**50)
            patch.setattr(program._headroom, "_fitted_beside", -1)
            with pytest.raises(lk.errors.OutOfMemoryError, match="not taken"):
                count(ops.ones((2,)))
        assert float(total) == 8
        assert float(count(ops.ones((2,)))) == 10
