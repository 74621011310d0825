"""`fit`, `evaluate` and `predict` on a device, against the C core."""

import copy
import itertools
import pickle

import numpy as np
import pytest

import layerkit as lk
from layerkit import layers, ops
from layerkit.errors import LayerkitWarning
from tests.graph.xla.helpers import X, Y, assert_close, assert_same, classifier, state_of

QUIET = {"batch_size": 8, "verbose": 0}


def batches(labels=Y):
    return ((X[at : at + 8], labels[at : at + 8]) for at in range(0, 44, 8))


FEEDS = {
    "arrays": lambda: {"x": X, "y": Y, "epochs": 3, "batch_size": 8},
    "generator": lambda: {"x": batches()},
    "dataset": lambda: {
        "x": lk.data.Dataset.from_tensor_slices((X, Y)).shuffle(44).batch(8),
        "epochs": 2,
    },
    "weighted": lambda: {"x": X.astype("f8"), "y": Y, "batch_size": 11, "class_weight": {0: 2.0}},
}


@pytest.mark.parametrize("feed", FEEDS)
def test_training_agrees_with_the_c_core_and_every_step_is_on_the_device(feed, device, dispatched):
    results = []
    for name in ("cpu", device):
        model = classifier(lk.optimizers.SGD(0.05, 0.9))
        with lk.device(name):
            history = model.fit(**FEEDS[feed](), verbose=0).history
            steps = len(dispatched)
            scores = model.evaluate(X, Y, batch_size=22, verbose=0)
            outputs = model.predict(X, **QUIET)
        results.append([*state_of(model), *history.values(), scores, outputs])
    assert_close(*results)
    assert steps == int(model.optimizer.iterations)
    assert len(dispatched) == steps + 2 + 6


def test_a_steady_epoch_moves_no_weight_and_reuses_its_memory(device, dispatched, monkeypatch):
    from layerkit.graph.engines.xla import state

    model, moved = classifier(), []
    with lk.device(device):
        model.fit(X[:40], Y[:40], **QUIET)
        before = model.weights[0]._device_copy.array
        send, to_host = state.Copy.send, state.to_host
        monkeypatch.setattr(state.Copy, "send", lambda *a: moved.append(a[0]._spec) or send(*a))
        monkeypatch.setattr(state, "to_host", lambda *a: moved.append(a[1]) or to_host(*a))
        model.fit(X[:40], Y[:40], **QUIET)
    assert {spec.shape for spec in moved} == {()}  # the metrics' totals, reset and read
    assert len(moved) == 8
    assert before.is_deleted()
    assert len(set(dispatched)) == 1


def test_callbacks_read_and_write_current_values(device):
    class Meddler(lk.callbacks.Callback):
        def on_train_batch_end(self, batch, logs=None):
            kernel = self.model.weights[0]
            seen.extend([kernel.numpy(), float(ops.sum(kernel)), logs["loss"]])
            if batch % 2:
                kernel.assign(kernel * 0.5)
                self.model.optimizer.learning_rate = 0.01 * batch

    results = []
    for name in ("cpu", device):
        model, seen = classifier("sgd"), []
        with lk.device(name):
            model.fit(X[:40], Y[:40], epochs=2, callbacks=[Meddler()], **QUIET)
        results.append(seen + state_of(model))
    assert_close(*results)


def test_a_model_goes_back_and_forth_between_devices_and_files(device, tmp_path):
    wanted, model = classifier("sgd"), classifier("sgd")
    for name in ("cpu", device, "cpu", device):
        wanted.fit(X[:40], Y[:40], shuffle=False, **QUIET)
        with lk.device(name):
            model.fit(X[:40], Y[:40], shuffle=False, **QUIET)
        assert_close([model.predict(X[:40], **QUIET)], [wanted.predict(X[:40], **QUIET)])

    def saved(model):
        model.save(tmp_path / "model.keras")
        return lk.models.load_model(tmp_path / "model.keras")

    for duplicate in (saved, copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))):
        with lk.device(device):
            model.train_on_batch(X[:8], Y[:8])
            assert_same(state_of(duplicate(model)), state_of(model))
    kept = state_of(saved(model))
    with lk.device(device):
        first = model.train_on_batch(X[:8], Y[:8])
        model.load_weights(tmp_path / "model.keras")
        assert_same(state_of(model), kept)
        assert model.train_on_batch(X[:8], Y[:8]) == first


def test_a_stopped_run_resumes_bit_for_bit(device, tmp_path):
    class Stop(lk.callbacks.Callback):
        def on_train_batch_begin(self, batch, logs=None):
            if int(self.model.optimizer.iterations) == 9:
                raise KeyboardInterrupt

    def train(*more):
        model = classifier()
        backup = lk.callbacks.BackupAndRestore(tmp_path / "backup", save_freq=2)
        with lk.device(device):
            model.fit(X, Y, epochs=3, callbacks=[backup, *more], **QUIET)
        return state_of(model)

    whole = train()
    with pytest.raises(KeyboardInterrupt):
        train(Stop())
    assert_same(train(), whole)


@pytest.mark.parametrize("bad_batch", [0, 1, 3, 5])
@pytest.mark.parametrize("as_generator", [False, True])
def test_a_bad_label_stops_fit_with_the_steps_before_it_taken(bad_batch, as_generator, device):
    labels = labels_with_a_bad_batch(bad_batch)
    model, wanted = classifier("sgd"), classifier("sgd")
    data = {"x": batches(labels)} if as_generator else {"x": X, "y": labels, "batch_size": 8}
    with lk.device(device), pytest.raises(IndexError, match=r"label 7 is outside \[0, 3\)"):
        model.fit(**data, shuffle=False, verbose=0)
    for at in range(0, 8 * bad_batch, 8):
        wanted.train_on_batch(X[at : at + 8], Y[at : at + 8])
    assert int(model.optimizer.iterations) == bad_batch
    assert_close([v.numpy() for v in model.variables], [v.numpy() for v in wanted.variables])


def labels_with_a_bad_batch(number):
    labels = Y.copy()
    labels[8 * number + 2] = 7
    return labels


def test_a_queued_step_that_fails_gives_the_error_and_the_state_of_the_steps_before(device):
    labels, errors = labels_with_a_bad_batch(3), []
    for name in ("cpu", device):
        model, wanted = classifier(), classifier()
        with lk.device(name):
            wanted.fit(batches(), steps_per_epoch=3, verbose=0)
            with pytest.raises(IndexError) as caught:
                model.fit(batches(labels), verbose=0)
            with pytest.raises(IndexError, match="label 7"):
                wanted.evaluate(X, labels, **QUIET)
        errors.append((type(caught.value), str(caught.value).partition("\n")[0]))
    assert errors[0] == errors[1]
    assert_same(state_of(model), state_of(wanted))


@pytest.mark.parametrize("call", ["fit", "evaluate"])
def test_a_loop_waits_for_the_device_only_at_its_end(call, device, monkeypatch):
    from layerkit.graph.engines.xla.program import _Run

    run, finish, waits = getattr(classifier(), call), _Run.finish, []
    with lk.device(device):
        run(itertools.islice(batches(), 5), verbose=0)
        monkeypatch.setattr(_Run, "finish", lambda self: waits.append(self) or finish(self))
        run(itertools.islice(batches(), 5), verbose=0)
    assert len(waits) == 1


def test_no_callback_hears_of_a_queued_step_that_failed(device):
    seen = []
    hook = lk.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: seen.append(batch))
    with lk.device(device), pytest.raises(IndexError, match="label 7"):
        classifier().fit(batches(labels_with_a_bad_batch(3)), callbacks=[hook], verbose=0)
    assert seen == [0, 1, 2]


def test_a_queued_error_comes_before_a_later_one_from_the_data(device):
    def broken():
        yield from itertools.islice(batches(labels_with_a_bad_batch(3)), 4)
        raise OSError("the disk is gone")

    with lk.device(device), pytest.raises(IndexError, match="label 7"):
        classifier().fit(broken(), verbose=0)


def test_a_loss_that_is_not_finite_is_not_applied(device, capsys):
    x, results = X.copy(), []
    x[33] = np.nan
    for name in ("cpu", device):
        model = classifier("sgd")
        with lk.device(name):
            model.fit(x, Y, shuffle=False, callbacks=[lk.callbacks.TerminateOnNaN()], **QUIET)
        assert "batch 4" in capsys.readouterr().out
        results.append(state_of(model))
    assert_close(*results)


class Noisy(lk.Model):
    """A step of its own, with logs that are no metric's."""

    def __init__(self):
        super().__init__()
        self.embedding, self.head = layers.Embedding(3, 6), layers.Dense(1)

    def train_step(self, data):
        x, ids = data
        with lk.GradientTape() as tape:
            noisy = x + self.embedding(ids) + lk.random.normal(x.shape)
            loss = ops.mean(self.head(noisy) ** 2)
        self.optimizer.apply(tape.gradient(loss, self.trainable_weights), self.trainable_weights)
        return {"cost": loss}


@pytest.mark.parametrize("optimizer", ["adam", "adagrad", "nadam"])
def test_a_custom_step_with_random_numbers_and_row_gradients(optimizer, device):
    results = []
    for name in ("cpu", device):
        lk.utils.set_random_seed(0)
        model = Noisy()
        model.compile(optimizer)
        with lk.device(name):
            history = model.fit(X[:40], Y[:40], epochs=2, **QUIET).history
        results.append([*state_of(model), history["cost"]])
    assert_close(*results)


class Branching(layers.Layer):
    def call(self, x, training=False):
        return x if training and ops.sum(x) > 0 else -x


class Counting(layers.Layer):
    calls = 0

    def call(self, x, training=False):
        self.calls += training
        return x * self.calls


@pytest.mark.parametrize(("layer", "line"), [(Branching, 1), (Counting, 1)])
def test_a_step_that_cannot_be_lowered_runs_on_the_c_core_and_warns_once(layer, line, device):
    def train():
        lk.utils.set_random_seed(0)
        model = lk.Sequential([layers.Dense(2), layer()])
        model(X)
        model.compile(lk.optimizers.SGD(1e-4), "mse")
        model.fit(X[:40], X[:40, :2], epochs=8, **QUIET)
        return state_of(model)

    line += layer.call.__code__.co_firstlineno
    with lk.device(device), pytest.warns(LayerkitWarning, match=rf"CPU.*py:{line}\b") as caught:
        found = train()
    assert len(caught) == 1
    lk.config.run_functions_eagerly(True)
    try:
        assert_close(found, train())
    finally:
        lk.config.run_functions_eagerly(False)


def test_a_changed_attribute_takes_effect(device):
    model = lk.Sequential([lk.Input((6,)), layers.Rescaling(2.0)])
    with lk.device(device):
        for scale in (2.0, 3.0, 4.0, 5.0, 6.0):
            model.layers[0].scale = scale
            assert_same([model.predict(X[:40], 10, verbose=0)], [X[:40] * scale])
