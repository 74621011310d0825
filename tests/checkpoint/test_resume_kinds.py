"""Many kinds of run, each killed and resumed, end with the bits of a run that never stopped."""

import collections
import enum
import os
import types

import numpy as np
import pytest

import layerkit as lk
from layerkit import callbacks, layers, ops, optimizers, regularizers
from layerkit.errors import CheckpointError, LayerkitWarning
from tests.checkpoint.helpers import X, Y, bits

KINDS = {}
STRENGTH = 0.0


def kind(make):
    """`make(run)` may replace the run's model, loss and optimizer, and gives its callbacks."""
    KINDS[make.__name__] = make
    return make


def at_epoch(wanted, action):
    return callbacks.LambdaCallback(on_epoch_begin=lambda at, _: at == wanted and action())


class KilledError(Exception):
    pass


class Kill(callbacks.Callback):
    """In the third batch of the third epoch."""

    seen = 0

    def on_train_batch_end(self, batch, logs=None):
        self.seen += 1
        if self.seen == 11:
            raise KilledError


class Scaled(layers.Layer):
    def build(self, shape):
        self.scale, self.mask = 1.0, np.ones(shape[-1], "float32")
        self.inner = layers.Dense(shape[-1])

    def call(self, x):
        return self.inner(x) * self.scale * self.mask


class Late(lk.Model):
    """It is built by its first batch."""

    def __init__(self):
        super().__init__()
        self.scaled, self.head = Scaled(), layers.Dense(2)

    def call(self, x):
        return self.head(self.scaled(x))


class Momentum(optimizers.Optimizer):
    def build(self, variables):
        super().build(variables)
        self.speeds = [self.add_variable_from_reference(x, "speed") for x in variables]

    def update_step(self, gradient, variable, learning_rate):
        speed = self.speeds[self._get_variable_index(variable)]
        speed.assign(0.9 * speed + gradient)
        variable.assign_sub(ops.cast(learning_rate, "float32") * speed)


class Meter:
    def __init__(self):
        self.total = 0.0


class Phase(enum.Enum):
    WARM = 1
    COLD = 2


def absolute_error(y_true, y_pred):
    return ops.mean(ops.abs(y_true - y_pred), -1)


@kind
def built_in_callbacks(run):
    return [
        callbacks.LearningRateScheduler(lambda epoch, rate: rate * 0.9),
        callbacks.ReduceLROnPlateau(patience=1, min_delta=9, cooldown=1),
        callbacks.EarlyStopping(mode="max", patience=9, restore_best_weights=True),
        callbacks.ModelCheckpoint(f"{run.folder}/best.keras", save_best_only=True),
        callbacks.ModelCheckpoint(run.folder + "/{epoch}-{batch}.h5", save_freq=7),
        callbacks.CSVLogger(f"{run.folder}/log.csv"),
        callbacks.TerminateOnNaN(),
        callbacks.ProgbarLogger(),
        callbacks.History(),
    ]


@kind
def shuffled_validation(run):
    rows = lk.data.Dataset.from_tensor_slices((X, Y))
    run.validation = rows.shuffle(24).take(12).batch(6)
    return [callbacks.ReduceLROnPlateau(patience=1)]


@kind
def tensorboard(run):
    pytest.importorskip("tensorboardX")
    board = callbacks.TensorBoard(run.folder + "-logs", update_freq=2)
    run.result = lambda: board._lk_steps
    return [board]


@kind
def averages_of_a_frozen_layer(run):
    run.optimizer = optimizers.Adam(0.05, use_ema=True, ema_momentum=0.5)
    freeze = at_epoch(1, lambda: setattr(run.model.layers[0], "trainable", False))
    return [freeze, callbacks.SwapEMAWeights(True)]


@kind
def freezing_and_thawing(run):
    run.optimizer = Momentum(0.01)
    return [
        at_epoch(1, lambda: setattr(run.model.layers[0], "trainable", False)),
        at_epoch(3, lambda: setattr(run.model.layers[0], "trainable", True)),
    ]


@kind
def thawing_from_a_queue(run):
    class Thaw(callbacks.Callback):
        def on_train_begin(self, logs=None):
            self.queue = self.model.layers[:-1]
            for layer in self.queue:
                layer.trainable = False

        def on_epoch_end(self, epoch, logs=None):
            if self.queue:
                self.queue.pop().trainable = True

    return [Thaw()]


@kind
def settings_of_built_in_parts(run):
    run.loss = lk.losses.Huber(delta=1.0)
    run.optimizer = optimizers.AdamW(0.05)

    def anneal(epoch, logs):
        run.model.layers[2].rate *= 0.5
        run.model.layers[1].momentum -= 0.1
        run.model.layers[0].kernel_regularizer.l2 *= 2
        run.optimizer.weight_decay *= 3
        run.optimizer.beta_1 -= 0.1

    return [callbacks.LambdaCallback(on_epoch_begin=anneal)]


@kind
def replaced_parts(run):
    def replace():
        first = run.model.layers[0]
        first.activation = lk.activations.relu
        first.kernel.regularizer = regularizers.L1(0.1)
        first.kernel.constraint = lk.constraints.MaxNorm(0.5)
        run.optimizer.learning_rate = optimizers.schedules.ExponentialDecay(0.1, 2, 0.5)

    return [at_epoch(1, replace)]


@kind
def compiled_again(run):
    def switch():
        run.model.compile(optimizers.RMSprop(0.01), absolute_error, metrics=["mse"])

    return [at_epoch(1, switch)]


@kind
def a_loss_of_the_users(run):
    class Weighted(lk.Loss):
        weight = 1.0

        def call(self, y_true, y_pred):
            return absolute_error(y_true, y_pred) * self.weight

    run.loss = Weighted()
    return [at_epoch(1, lambda: setattr(run.loss, "weight", 0.1))]


@kind
def the_closure_of_a_loss(run):
    weight, table = lk.Variable(1.0), {"shift": 0.0}
    run.loss = lambda y_true, y_pred: absolute_error(y_true + table["shift"], y_pred) * weight
    run.options = {"run_eagerly": True}
    return [at_epoch(1, lambda: (weight.assign(0.1), table.update(shift=1.0)))]


@kind
def a_global(run):
    def raise_strength(epoch, logs):
        global STRENGTH
        STRENGTH += 0.5

    globals()["STRENGTH"] = 0.0
    run.loss = lambda y_true, y_pred: absolute_error(y_true + STRENGTH, y_pred)
    run.options = {"run_eagerly": True}
    return [callbacks.LambdaCallback(on_epoch_end=raise_strength)]


@kind
def a_schedule_with_a_counter(run):
    calls = 0

    def schedule(epoch):
        nonlocal calls
        calls += 1
        return 0.1 / calls

    return [callbacks.LearningRateScheduler(schedule)]


@kind
def a_model_that_is_built_late(run):
    run.model, run.options = Late(), {"run_eagerly": True}

    def prune(epoch, logs):
        if epoch:
            run.model.scaled.scale *= 0.8
            run.model.scaled.mask[epoch] = 0
            run.model.scaled.inner.trainable = False
            run.model.head.kernel.assign(run.model.head.kernel * 0.9)

    return [callbacks.LambdaCallback(on_epoch_begin=prune)]


@kind
def attributes_of_every_type(run):
    stages = [np.zeros(2), np.ones(2)]

    class Stateful(callbacks.Callback):
        def __init__(self):
            self.count, self.best, self.phase, self.stage = 0, np.inf, Phase.WARM, stages[0]
            self.recent, self.seen = collections.deque(maxlen=3), set()
            self.generator = np.random.default_rng(0)

        def on_epoch_begin(self, epoch, logs=None):
            self.meter, self.noise = Meter(), np.random.normal() + self.generator.normal()

        def on_train_batch_end(self, batch, logs=None):
            self.count += 1
            self.meter.total += logs["loss"]
            self.recent.append(np.float32(logs["loss"]))

        def on_epoch_end(self, epoch, logs=None):
            if not epoch:
                self.phase, self.stage = Phase.COLD, stages[1]
                self.log, self.shadow = collections.defaultdict(list), lk.Variable(0.0)
            self.shadow.assign_add(self.noise)
            self.best = min(self.best, logs["val_loss"])
            self.log["totals"].append((epoch, self.meter.total))
            self.seen.add(epoch)

    own = Stateful()
    run.result = lambda: (
        *(own.count, own.best, own.phase, own.stage is stages[1], stages[0].tolist()),
        *(own.recent, own.seen, own.log, float(own.shadow)),
    )
    return [own]


@kind
def a_file_that_is_opened_late(run):
    class Writer(callbacks.Callback):
        def __init__(self):
            self.is_open, self.lines = False, 0

        def on_epoch_end(self, epoch, logs=None):
            if not self.is_open:
                self.file, self.is_open = open(os.devnull, "w"), True  # noqa: SIM115
                run.files.append(self.file)
            self.lines += self.file.write("\n")

    writer = Writer()
    run.result = lambda: writer.lines
    return [writer]


@kind
def a_callback_of_another_class(run):
    hooks = [name for name in dir(callbacks.Callback) if name.startswith(("on_", "set_"))]

    class Foreign(type("Base", (), dict.fromkeys(hooks, lambda *_: None))):
        rate = 0.1

        def on_epoch_end(self, epoch, logs):
            self.rate /= 2
            run.optimizer.learning_rate = self.rate

    return [Foreign()]


def prepared(make, folder):
    """All is made anew, as in a new process."""
    lk.utils.set_random_seed(0)
    os.makedirs(folder, exist_ok=True)
    first = layers.Dense(3, "tanh", kernel_regularizer=regularizers.L2(0.01))
    body = [first, layers.BatchNormalization(), layers.Dropout(0.4), layers.Dense(2)]
    run = Run(folder, lk.Sequential([lk.Input((4,)), *body]))
    run.hooks = make(run)
    run.model.compile(run.optimizer, run.loss, **run.options)
    return run


class Run(types.SimpleNamespace):
    def __init__(self, folder, model):
        super().__init__(folder=folder, model=model, loss="mse", optimizer=optimizers.Adam(0.05))
        self.options, self.result, self.files, self.validation = {}, tuple, [], (X, Y)

    def fit(self, save_freq, *first):
        hooks = [*first, *self.hooks, callbacks.BackupAndRestore(self.folder + "/b", save_freq)]
        try:
            history = self.model.fit(X, Y, 6, 4, 0, hooks, validation_data=self.validation).history
        finally:
            for file in self.files:
                file.close()
        last = {key: values[-1] for key, values in history.items()}
        return bits(self.model), last, self.result(), sorted(os.listdir(self.folder))


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", KINDS)
def test_a_resumed_run_has_the_bits_of_an_unbroken_one(name):
    wanted = prepared(KINDS[name], "unbroken").fit("epoch")
    for save_freq in ("epoch", 5):  # from the start of the third epoch, and from its middle
        with pytest.raises(KilledError):
            prepared(KINDS[name], "broken").fit(save_freq, Kill())
        assert prepared(KINDS[name], "broken").fit(save_freq) == wanted, save_freq


def test_changes_survive_a_second_kill():
    wanted = prepared(settings_of_built_in_parts, "unbroken").fit(2)
    for seen in (4, 7):
        (kill := Kill()).seen = seen
        with pytest.raises(KilledError):
            prepared(settings_of_built_in_parts, "broken").fit(
                2, type(f"K{seen}", (Kill,), vars(kill))()
            )
    assert prepared(settings_of_built_in_parts, "broken").fit(2) == wanted


def test_the_same_objects_resume_in_the_same_process():
    def make(run):
        def halve(epoch, logs):
            run.model.layers[2].rate /= 2 if epoch == 2 else 1

        return [callbacks.LambdaCallback(on_epoch_begin=halve)]

    wanted, run = prepared(make, "unbroken").fit("epoch"), prepared(make, "broken")
    with pytest.raises(KilledError):
        run.fit("epoch", Kill())
    assert run.fit("epoch") == wanted


def test_the_script_keeps_its_reports_and_its_new_settings():
    def make(run):
        run.model.layers[2].rate = rate
        return [callbacks.LambdaCallback(on_epoch_end=lambda epoch, _: epochs.append(epoch))]

    rate, epochs = 0.4, []
    with pytest.raises(KilledError):
        prepared(make, "run").fit("epoch", Kill())
    rate, epochs = 0.1, []
    (run := prepared(make, "run")).fit("epoch")
    assert (run.model.layers[2].rate, epochs) == (0.1, [2, 3])


def test_code_that_cannot_be_kept_is_named():
    def make(run):
        return [at_epoch(1, lambda: setattr(run.model.layers[0], "activation", lambda x: -x))]

    with pytest.raises(KilledError):
        prepared(make, "run").fit("epoch", Kill())
    with pytest.warns(LayerkitWarning, match="activation"):
        prepared(make, "run").fit("epoch")


def test_a_backup_that_does_not_fit_changes_no_setting():
    with pytest.raises(KilledError):
        prepared(freezing_and_thawing, "run").fit("epoch", Kill())
    other = prepared(freezing_and_thawing, "run")
    other.model.add(layers.Dense(2))
    with pytest.raises(CheckpointError, match="cannot resume"):
        other.fit("epoch")
    assert other.model.layers[0].trainable
