"""BackupAndRestore and ModelCheckpoint."""

import os

import numpy as np
import pytest

import layerkit as lk
from layerkit import callbacks, layers
from layerkit.errors import ArgumentError, CheckpointError, LayerkitWarning
from tests.checkpoint.helpers import X, Y, bits, regressor, stack

EPOCHS, STEPS = 4, 4


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class KilledError(Exception):
    pass


class Kill(callbacks.Callback):
    def __init__(self, epoch, batch):
        self.at = epoch, batch

    def on_epoch_begin(self, epoch, logs=None):
        self.epoch = epoch

    def on_train_batch_begin(self, batch, logs=None):
        if (self.epoch, batch) == self.at:
            raise KilledError


class Noisy(lk.Model):
    """It is built by its first batch, and draws from the global generator."""

    def __init__(self):
        super().__init__()
        self.body = [layers.Dense(3), layers.Dropout(0.3), layers.Dense(2)]

    def call(self, x):
        x += lk.random.normal(x.shape, stddev=0.1)
        for layer in self.body:
            x = layer(x)
        return x


class Jittered(lk.utils.PyDataset):
    def __len__(self):
        return STEPS

    def __getitem__(self, index):
        return X[index::STEPS] + np.random.normal(size=4).astype("float32"), Y[index::STEPS]


def rows():
    return lk.data.Dataset.from_tensor_slices((X, Y))


DATA = {
    "arrays": lambda: {"x": X, "y": Y, "batch_size": 7},
    "dataset": lambda: {"x": rows().shuffle(24).batch(7)},
    "mapped": lambda: {"x": rows().shuffle(5).map(lambda x, y: (2 * x, y)).batch(7).prefetch(2)},
    "endless": lambda: {"x": rows().shuffle(24).repeat().batch(5), "steps_per_epoch": STEPS},
    "indexed": lambda: {"x": Jittered()},
}


def train(name, data="arrays", save_freq="epoch", first=(), subclassed=False, **options):
    """Gives all that a run leaves behind. Every call starts as a new process would."""
    lk.utils.set_random_seed(3)
    model = Noisy() if subclassed else regressor()
    model.compile(lk.optimizers.Adam(0.05), "mse", metrics=["mae"], **options)
    hooks = [
        *first,
        callbacks.BackupAndRestore(f"{name}/backup", save_freq),
        callbacks.ReduceLROnPlateau(patience=2, min_delta=9),
        callbacks.EarlyStopping(patience=EPOCHS - 1, min_delta=9),
        callbacks.ModelCheckpoint(name + "/{epoch}.h5", save_best_only=True, mode="max"),
        callbacks.CSVLogger(f"{name}.csv"),
    ]
    options = {"epochs": 9, "validation_data": (X, Y), "callbacks": hooks, "verbose": 0}
    epochs = model.fit(**DATA[data](), **options).epoch
    with open(f"{name}.csv") as log:
        return epochs, (bits(model), bits(model.optimizer), log.read(), sorted(os.listdir(name)))


@pytest.mark.parametrize(
    "settings, kills, first_epoch",
    [
        ({}, [(2, 1)], 2),
        ({"save_freq": 1}, [(0, 2), (2, 3)], 2),
        ({"save_freq": 4}, [(2, 1)], 1),
        ({"save_freq": 3, "steps_per_execution": 2}, [(1, 2)], 0),
        ({"save_freq": 3, "subclassed": True}, [(1, 3)], 1),
        ({"data": "dataset"}, [(2, 1)], 2),
        *(({"data": data, "save_freq": 2}, [(1, 3), (2, 1)], 1) for data in list(DATA)[1:]),
        ({"data": "endless"}, [(2, 1)], 2),
    ],
    ids=str,
)
def test_a_killed_run_ends_as_an_unbroken_one(settings, kills, first_epoch):
    epochs, wanted = train("unbroken", **settings)
    assert epochs == list(range(EPOCHS)) and "backup" not in wanted[-1]
    for kill in kills:
        with pytest.raises(KilledError):
            train("broken", first=[Kill(*kill)], **settings)
    assert train("broken", first=[callbacks.Callback()], **settings) == (
        epochs[first_epoch:],
        wanted,
    )


def test_a_damaged_backup_costs_only_time():
    with pytest.raises(KilledError):
        train("broken", first=[Kill(2, 1)])
    os.truncate("broken/backup/backup-2.h5", 500)
    with pytest.warns(LayerkitWarning, match="truncated"):
        assert train("broken") == ([1, 2, 3], train("unbroken")[1])


def fit(model, *hooks, **options):
    return model.fit(X, Y, batch_size=6, callbacks=list(hooks), verbose=0, **options).epoch


@pytest.mark.parametrize("save_freq", ["epoch", 1])
def test_averages_and_renumbered_metrics_resume(save_freq):
    def run(folder, *first):
        lk.utils.set_random_seed(0)
        metrics = [lk.metrics.AUC(num_thresholds=None), lk.metrics.AUC(), "accuracy"]
        model = lk.Sequential([layers.Dense(2, "sigmoid")])
        model.compile(lk.optimizers.Adam(0.1, use_ema=True), "bce", metrics=metrics)
        hooks = [
            *first,
            callbacks.BackupAndRestore(folder, save_freq),
            callbacks.SwapEMAWeights(True),
        ]
        history = model.fit(X, 1.0 * (Y > 0), 6, 3, verbose=0, callbacks=hooks).history
        return bits(model), [values[-1] for values in history.values()]

    with pytest.raises(KilledError):
        run("broken", Kill(2, 1))
    assert run("broken") == run("unbroken")


def test_a_kept_backup_lets_a_stopped_run_go_further():
    backup = callbacks.BackupAndRestore("backup", delete_checkpoint=False)
    assert fit(regressor(), backup, callbacks.EarlyStopping("loss", 9), epochs=9) == [0, 1]
    assert fit(regressor(), backup, epochs=3) == [2]
    (other := stack(2)).compile("sgd", "mse")
    with pytest.raises(CheckpointError, match="Delete backup"):
        fit(other, backup)


def test_model_checkpoint_counts_batches_across_epochs():
    saver = callbacks.ModelCheckpoint(
        "{epoch}-{batch}.weights.h5", save_weights_only=True, save_freq=3
    )
    fit(regressor(), saver, epochs=2)
    assert sorted(os.listdir()) == ["1-3.weights.h5", "2-2.weights.h5"]


def test_model_checkpoint_keeps_the_best(capsys):
    scores = [3, 5, float("nan"), 4, 6, 6]
    score = callbacks.LambdaCallback(on_epoch_end=lambda at, logs: logs.update(acc=scores[at]))
    options = {"save_best_only": True, "initial_value_threshold": 4, "verbose": 1}
    fit(regressor(), score, callbacks.ModelCheckpoint("{epoch}.keras", "acc", **options), epochs=6)
    assert sorted(os.listdir()) == ["2.keras", "5.keras"]
    assert "Epoch 5: acc improved from 5.00000 to 6.00000" in capsys.readouterr().out


def test_a_run_goes_on_exactly_from_a_model_checkpoint():
    fit(model := regressor(), callbacks.ModelCheckpoint("{epoch}.keras"), epochs=2)
    fit(loaded := lk.models.load_model("1.keras"), initial_epoch=1, epochs=2)
    assert bits(loaded) == bits(model)


def test_a_path_that_names_a_validation_waits_for_one():
    saver = callbacks.ModelCheckpoint("{epoch}-{val_loss:.1f}.h5")
    fit(regressor(), saver, epochs=2, validation_data=(X, Y), validation_freq=2)
    assert [name[0] for name in os.listdir()] == ["2"]
    with pytest.raises(ArgumentError, match=r"val_loss.*'mae'"):
        fit(regressor(), saver)


@pytest.mark.parametrize(
    "make, fault",
    [
        (lambda: callbacks.ModelCheckpoint("model"), r"\.keras"),
        (lambda: callbacks.ModelCheckpoint("a.keras", save_weights_only=True), r"\.weights\.h5"),
        (lambda: callbacks.ModelCheckpoint("a.keras", save_freq="batch"), "save_freq"),
        (lambda: callbacks.BackupAndRestore("backup", save_freq=0), "save_freq"),
        (lambda: callbacks.BackupAndRestore(""), "backup_dir"),
    ],
)
def test_bad_arguments_are_named(make, fault):
    with pytest.raises(ArgumentError, match=fault):
        make()
