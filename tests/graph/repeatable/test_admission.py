"""What stays compiled, what runs eagerly, and what `explain` says of it."""

import collections
import contextlib
import cProfile
import dataclasses
import enum
import gc
import io
import itertools
import logging
import math
import re
import sys
import threading
import time
import types
import warnings
import weakref

import numpy as np
import pytest

import layerkit as lk
from layerkit import layers, ops
from layerkit.core import trackable

X = np.random.default_rng(0).normal(size=(24, 4)).astype("float32")
DATASET = np.zeros((2**20, 4))
log = logging.getLogger(__name__)


def explained(body, calls=12):
    function = lk.function(body)
    for _ in range(calls):
        function(X)
    return function.explain()


class Mode(enum.Enum):
    FAST = 1


@dataclasses.dataclass(frozen=True)
class Settings:
    gain: float = 2.0
    mode: Mode = Mode.FAST


class Block(layers.Layer):
    def __init__(self):
        super().__init__()
        self.settings, self.table = Settings(), np.eye(4, dtype="float32")
        self.parts = [layers.Dense(4), layers.Dropout(0.1)]
        self.dense_0 = layers.Dense(4)
        self.coin, self.lock = np.random.default_rng(), threading.Lock()  # which no step names

    def build(self, shape):
        self.scale = self.add_weight((), lk.initializers.Constant(np.random.rand()))

    def call(self, x, training=False):
        for part in self.parts:
            x = part(x)
        if self.settings.mode is Mode.FAST and getattr(self, "is_on", True):
            x = x @ self.table * self.settings.gain / np.sqrt(np.pi) * math.e
        return x * self.scale + lk.random.normal(ops.shape(x))


@contextlib.contextmanager
def scope():
    yield


def with_scope(x):
    with scope():
        return x + 1


def chatty(x):
    print("recorded", file=sys.stderr)
    log.info("recorded")
    with warnings.catch_warnings(record=True):
        warnings.simplefilter("always")
        warnings.warn("recorded", stacklevel=1)
    return x + 1


def local_state(x):
    import math as maths

    seen = collections.defaultdict(list)
    for number, row in zip(itertools.count(), ops.unstack(x)):
        seen[number % 2].append(row * maths.pi)
    return sum(sum(rows) for rows in seen.values())


block, kept, numbered = Block(), [], types.SimpleNamespace(dense_0=layers.Dense(2))
COMPILED = {
    "a custom layer": lambda x: block(x, training=True),
    "a computed attribute": lambda x: getattr(numbered, f"dense_{0}")(x),
    "a loss made on the spot": lambda x: lk.losses.MeanSquaredError()(x, x * 2),
    "the shape of a large array": lambda x: x * DATASET.shape[1],
    "a context manager": with_scope,
    "printing and logging": chatty,
    "local state": local_state,
    "another function": lambda x, inner=lk.function(lambda x: x + 1): inner(x),  # noqa: B008
    "a py_function that logs": lambda x: lk.py_function(lambda y: kept.append(y.numpy()), [x]),
}


@pytest.mark.parametrize("name", COMPILED)
def test_ordinary_code_stays_compiled(name):
    assert "compiled for 'cpu'" in explained(COMPILED[name])


counter, stream, appended, lock = itertools.count(), io.StringIO(), [], threading.Lock()


def locked(x):
    with lock:
        return x


def fresh_list(x):
    found = []
    lk.py_function(lambda y: found.append(1), [x])
    return x * len(found)


EAGER = {
    "`time.time`": lambda x: x * (time.time() > 0),
    "`counter` at .*, a count": lambda x: x * (next(counter) >= 0),
    "`np.random.rand`": lambda x: x * (np.random.rand() < 1),
    "`stream` at .*, a StringIO": lambda x: print(1, file=stream),
    "`lock`": locked,
    "`eval`": lambda x: x * eval("1"),
    "it changes `appended`": lambda x: appended.append(1),
    "`DATASET` at .* too large": lambda x: x * DATASET[0, 0],
    "it reads a tensor's value": lambda x: x if ops.sum(x) > 0 else -x,
    "layerkit.utils": lambda x: lk.utils.set_random_seed(0),
    "what it computes": lambda x: lk.metrics.Mean()(x),
    "py_function|what it computes": fresh_list,
}


@pytest.mark.parametrize("reason", EAGER)
def test_the_rest_is_eager_and_explain_names_the_cause_and_the_line(reason):
    text = explained(EAGER[reason])
    assert re.search(f"eager, because .*({reason})", text) and "test_admission.py:" in text


def test_a_custom_train_step_stays_compiled_and_a_model_explains_itself():
    class Gan(lk.Model):
        def __init__(self):
            super().__init__()
            self.inner, self.tracker, self.memory = Block(), lk.metrics.Mean(), []

        def call(self, x):
            return x * (time.time() > 0)

        def train_step(self, x):
            with lk.GradientTape() as tape:
                loss = ops.mean(self.inner(x, training=True) ** 2)
            weights = self.trainable_weights
            self.optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))
            self.tracker.update_state(loss)
            return {metric.name: metric.result() for metric in self.metrics}

    model = Gan()
    model.compile("adam")
    remember = lk.callbacks.LambdaCallback(on_train_batch_end=lambda *_: model.memory.append(0))
    model.fit(X, batch_size=2, verbose=0, callbacks=[remember])
    model.predict(X, 2, verbose=0)
    train, _, predict = model.explain().split("_step\n")[1:]
    assert "compiled for 'cpu'" in train and "eager, because it uses `time.time`" in predict


def test_a_py_function_may_not_change_what_the_rest_reads():
    state = types.SimpleNamespace(gain=1.0, calls=0)

    def rarely(x):
        state.calls += 1
        if state.calls == 8:
            state.gain = 2.0
        return x

    function = lk.function(lambda x: lk.py_function(rarely, [x]) * state.gain)
    assert [float(function(ops.ones(()))) for _ in range(9)] == [1] * 7 + [2] * 2


def test_a_change_by_a_py_function_that_no_name_shows_is_refused():
    state, calls = types.SimpleNamespace(gain=1.0), itertools.count()

    def hidden(x):
        if next(calls) == 4:
            vars(state).update(gain=2.0)
        return x

    function = lk.function(lambda x: lk.py_function(hidden, [x]) * state.gain)
    assert [float(function(ops.ones(()))) for _ in range(4)] == [1] * 4
    with pytest.raises(lk.errors.StateError, match=r"changed `SimpleNamespace\.gain`"):
        function(ops.ones(()))
    assert float(function(ops.ones(()))) == 2


def test_edits_to_arguments_reach_the_caller():
    @lk.function
    def step(x, history, cache):
        history.append(len(history))
        cache["last"] = cache["last"] + x

    history, cache = [], {"last": np.zeros(()), "other": X}
    for _ in range(5):
        step(ops.ones((), "float64"), history, cache)
    assert history == [0, 1, 2, 3, 4] and float(cache["last"]) == 5 and cache["other"] is X


def test_equal_arguments_that_differ_in_something_else_are_told_apart():
    @dataclasses.dataclass(frozen=True)
    class Options:
        gain: float = dataclasses.field(compare=False)

    scale, first, second = lk.function(lambda x, o: x * o.gain), Options(1), Options(2)
    assert [float(scale(ops.ones(()), o)) for o in [first] * 4 + [second]] == [1, 1, 1, 1, 2]


def test_a_function_inside_a_layer_follows_its_training_flag():
    dropout = layers.Dropout(0.5)
    inner = lk.function(lambda x: dropout(x))
    model = layers.Lambda(lambda x: inner(x))
    for training in [False] * 4 + [True] * 4:
        assert np.array_equal(model(X, training=training), X) != training


def test_a_new_sublayer_is_noticed_although_no_code_names_it():
    model = lk.Sequential([lk.Input((4,)), layers.Dense(1)])
    count = lk.function(lambda: ops.ones(()) * len(model.trainable_weights))
    assert [float(count()) for _ in range(4)] == [2] * 4
    model.extras = [lk.Variable(1.0)]
    assert [float(count()) for _ in range(4)] == [3] * 4
    model.extras.append(lk.Variable(1.0))
    assert float(count()) == 4


def test_loss_weights_edited_in_place_act_as_they_do_eagerly():
    def losses(eager):
        lk.utils.set_random_seed(0)
        inputs, weights = lk.Input((4,)), [1.0, 1.0]
        model = lk.Model(inputs, [layers.Dense(4)(inputs), layers.Dense(4)(inputs)])
        model.compile("sgd", "mse", weights, run_eagerly=eager)
        hook = lk.callbacks.LambdaCallback(on_epoch_end=lambda *_: weights.__setitem__(0, 3.0))
        return model.fit(X, [X, X], 2, epochs=2, verbose=0, callbacks=[hook]).history["loss"]

    assert losses(True) == losses(False)


def test_losses_after_a_replay_are_those_of_the_last_step():
    model = lk.Sequential([lk.Input((4,)), layers.ActivityRegularization(l1=1.0)])
    model.predict(X, 2, verbose=0)
    assert "compiled" in model.explain()
    assert [*map(float, model.losses)] == [pytest.approx(np.abs(X[-2:]).sum() / 2)]


def test_a_graph_goes_with_the_model_that_was_its_argument():
    run, model = lk.function(lambda model, x: model(x)), lk.Sequential([layers.Dense(2)])
    for _ in range(4):
        run(model, X)
    assert "compiled" in run.explain()
    kernel = weakref.ref(model.weights[0])
    del model
    gc.collect()
    assert kernel() is None


def test_a_long_buffer_is_not_searched_at_each_step_but_a_layer_in_it_is_found(monkeypatch):
    model = lk.Sequential([lk.Input((4,)), layers.Dense(4)])
    model.compile("sgd", "mse")
    model.memory = collections.deque([(X[0], 1)] * 5000, 5000)
    for _ in range(5):
        model.train_on_batch(X, X)
    sizes, search = [], trackable._hold_trackables
    monkeypatch.setattr(trackable, "_hold_trackables", lambda x: sizes.append(len(x)) or search(x))
    for step in range(5):
        model.memory.append((X[0], step))
        model.epsilon = 1 / (1 + step)
        model.train_on_batch(X, X)
    assert max(sizes) == 2 and "compiled" in model.explain()
    model.memory[2500] = lk.Variable(1.0)
    assert len(model.weights) == 3


def test_a_profiler_goes_on_after_a_recording():
    def marker():
        pass

    with cProfile.Profile() as profile:
        explained(lambda x: x + 1)
        marker()
    assert marker.__code__ in [entry.code for entry in profile.getstats()]


def test_an_input_signature_converts_and_checks():
    spec = lk.data.TensorSpec([None, 2], "float32")
    double = lk.function(input_signature=[spec], jit_compile=True)(lambda x, by=2: x * by)
    assert double([[1, 2]]).dtype == double(x=np.ones((3, 2))).dtype == "float32"
    with pytest.raises(ValueError, match=r"argument 1 .*\(None, 2\), got \(3,\)"):
        double([1, 2, 3])
    with pytest.raises(TypeError, match="expected float32, got int32"):
        double(ops.ones((1, 2), "int32"))
