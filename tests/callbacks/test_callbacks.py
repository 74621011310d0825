import csv
import math

import numpy as np
import pytest
from pytest import approx

import layerkit as lk
from layerkit import callbacks, layers
from layerkit.callbacks.monitor import improving_sign
from layerkit.errors import ArgumentError, NumericsError
from tests.training.helpers import assert_same_weights, column, echo, regressor, table


def scripted(values, *others, metrics=None, **options):
    """Fits a model whose loss, and only weight, is each of `values` in turn."""
    model, data = echo((1,), "mae", rate=1e-20, metrics=metrics), (column(1), column(0))
    script = callbacks.LambdaCallback(lambda epoch, _: model.set_weights([[[values[epoch]]]]))
    options = {"validation_data": data, "epochs": len(values), "verbose": 0, **options}
    return model.fit(*data, callbacks=[script, *others], **options)


class Recording(callbacks.Callback):
    def __init__(self):
        self.events = []
        for name in vars(callbacks.Callback):
            if name.startswith(("on_train", "on_test", "on_predict", "on_epoch")):
                setattr(
                    self, name, lambda *args, name=name: self.events.append((name[3:], *args[:-1]))
                )


def test_the_order_of_hooks():
    model, (x, y), seen = regressor(), table(4), Recording()
    model.fit(x, y, batch_size=2, validation_data=(x[:1], y[:1]), callbacks=[seen], verbose=0)
    model.predict(x, callbacks=[seen], verbose=0)
    assert " ".join("".join(map(str, event)) for event in seen.events) == (
        "train_begin epoch_begin0 train_batch_begin0 train_batch_end0 train_batch_begin1 "
        "train_batch_end1 test_begin test_batch_begin0 test_batch_end0 test_end epoch_end0 "
        "train_end predict_begin predict_batch_begin0 predict_batch_end0 predict_end"
    )


def test_steps_per_execution_spaces_the_batch_hooks():
    model, seen = regressor(steps_per_execution=4), Recording()
    model.fit(*table(10), batch_size=1, callbacks=[seen], verbose=0)
    assert [event[1] for event in seen.events if "batch" in event[0]] == [0, 3, 4, 7, 8, 9]


def test_a_batch_hook_sees_running_means_and_can_stop_the_run():
    model, seen = echo((1,), "mae"), []

    def watch(batch, logs):
        seen.append(logs["loss"])
        model.stop_training = batch == 2

    hook = callbacks.LambdaCallback(on_batch_end=watch)
    run = model.fit(column(1, 3, 5, 7), np.zeros(4), 1, 3, 0, [hook], shuffle=False)
    assert seen == [1, 2, 3] and run.history == {"loss": [3]}


@pytest.mark.parametrize(
    ("options", "epochs", "weight"),
    [
        ({}, 3, 4),
        ({"patience": 2}, 6, 6),
        ({"patience": 2, "restore_best_weights": True}, 6, 2.5),
        ({"patience": 2, "min_delta": 1}, 4, 2.5),
        ({"patience": 1, "start_from_epoch": 2}, 5, 5),
        ({"patience": 3, "baseline": 1}, 3, 4),
        ({"patience": 9, "restore_best_weights": True}, 7, 1),
        ({"mode": "max", "patience": 2, "restore_best_weights": True}, 3, 5),
    ],
)
def test_early_stopping(options, epochs, weight):
    run = scripted([5, 3, 4, 2.5, 5, 6, 1], callbacks.EarlyStopping(**options))
    assert (len(run.epoch), run.model.get_weights()[0].item()) == (epochs, weight)


def test_monitors_know_directions_keys_and_validation_freq():
    stop = callbacks.EarlyStopping("val_closeness", patience=9)
    scripted([1, -1], stop, metrics=[lk.metrics.Precision(name="closeness")])
    assert improving_sign(stop) == 1
    assert scripted([9, 1, 9, 2, 9, 9], callbacks.EarlyStopping(), validation_freq=2).epoch[-1] == 3
    with pytest.raises(ArgumentError, match=r"'val_typo'.*'val_loss'"):
        scripted([1], callbacks.ReduceLROnPlateau("val_typo"))
    with pytest.raises(ArgumentError, match="validation_data"):
        scripted([1], callbacks.EarlyStopping(), validation_data=None)
    with pytest.raises(ArgumentError, match='mode="max"'):
        scripted(
            [1],
            callbacks.EarlyStopping("odd"),
            metrics=[lk.metrics.MeanMetricWrapper(lambda a, b: b, "odd")],
        )


def test_learning_rates():
    plateau = callbacks.ReduceLROnPlateau(factor=0.5, patience=2, cooldown=2, min_lr=3e-21)
    rates = scripted([1] * 10, plateau).history["learning_rate"]
    assert np.array(rates) / 1e-20 == approx([1, 1, 1, 0.5, 0.5, 0.5, 0.3, 0.3, 0.3, 0.3])
    for schedule in (lambda epoch: 0.1 / 2**epoch, lambda epoch, rate: rate / 2 if epoch else 0.1):
        run = scripted([1] * 3, callbacks.LearningRateScheduler(schedule))
        assert run.history["learning_rate"] == approx([0.1, 0.05, 0.025])
    with pytest.raises(ArgumentError, match="must give a learning rate"):
        scripted([1], callbacks.LearningRateScheduler(lambda epoch: None))


class Overriding(lk.Sequential):
    def train_step(self, data):
        return super().train_step(data)


@pytest.mark.parametrize("kind", [lk.Sequential, Overriding])
@pytest.mark.parametrize("bad_batch", [0, 1, 9])  # the first, an eager and a compiled one
def test_terminate_on_nan_applies_nothing_of_the_bad_step(kind, bad_batch, capsys):
    def make():
        lk.utils.set_random_seed(0)
        model = kind(
            [lk.Input((4,)), layers.BatchNormalization(), layers.Dropout(0.1), layers.Dense(1)]
        )
        model.compile("adam", "mse")
        return model

    (x, y), stopped, clean = table(48), make(), make()
    options = {"batch_size": 4, "shuffle": False, "verbose": 0}
    good = slice(4 * bad_batch)
    x[4 * bad_batch] = np.nan
    run = stopped.fit(x, y, epochs=3, callbacks=[callbacks.TerminateOnNaN()], **options)
    assert run.epoch == [0] and math.isnan(run.history["loss"][0])
    assert f"batch {bad_batch}" in capsys.readouterr().out
    if bad_batch:
        clean.fit(x[good], y[good], **options)
    for model in (stopped, clean):  # the optimizer's state and the random streams are intact too
        model.train_on_batch(x[-4:], y[-4:])
    assert_same_weights(stopped, clean, 1e-6)
    with pytest.raises(NumericsError, match="the loss is nan"):
        stopped.fit(x, y, callbacks=[callbacks.TerminateOnNaN(raise_error=True)], **options)


@pytest.mark.parametrize("on_epoch", [False, True])
def test_swap_ema_weights(on_epoch):
    x, y = table()
    options = {"epochs": 3, "validation_data": (x, y), "verbose": 0}
    plain, swapped = (
        regressor(optimizer=lk.optimizers.SGD(0.1, use_ema=True, ema_momentum=0.5)) for _ in "ab"
    )
    options["shuffle"] = False
    plain.fit(x, y, **options)
    run = swapped.fit(x, y, callbacks=[callbacks.SwapEMAWeights(on_epoch)], **options)
    assert_same_weights(plain, swapped)
    assert run.history["val_loss"][-1] == approx(plain.evaluate(x, y, verbose=0))


def rows_of(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_csv_rows_match_history_and_columns_may_come_late(tmp_path):
    path = tmp_path / "log.csv"
    for append, count in ((False, 2), (True, 4), (False, 2)):
        scripted([0.1, -2], callbacks.CSVLogger(path, append=append), validation_freq=2)
        assert len(rows := rows_of(path)) == count
    assert float(rows[0].pop("loss")) == float(np.float32(0.1))
    assert rows == [
        {"epoch": "0", "val_loss": "NA"},
        {"epoch": "1", "loss": "2.0", "val_loss": "2.0"},
    ]


def test_csv_text_stays_text(tmp_path):
    extra = {"=key": -1.5, "formula": "=1+1", "note": 'größe, "a"\nb', "list": np.arange(2)}
    add = callbacks.LambdaCallback(on_epoch_end=lambda _, logs: logs.update(extra))
    scripted([1], add, callbacks.CSVLogger(tmp_path / "log.csv"))
    (row,) = rows_of(tmp_path / "log.csv")
    wanted = {"'=key": "-1.5", "formula": "'=1+1", "note": extra["note"], "list": "[0, 1]"}
    assert wanted.items() <= row.items()


def test_a_callback_list_serves_a_loop_of_the_users(capsys):
    model = regressor()
    hooks = callbacks.CallbackList([callbacks.TerminateOnNaN()], True, True, model, epochs=1)
    hooks.on_train_begin()
    hooks.on_epoch_begin(0)
    hooks.on_train_batch_end(0, {"loss": math.inf})
    hooks.on_epoch_end(0, {"loss": 1.0})
    assert model.stop_training and model.history.history == {"loss": [1.0]}
    assert "loss: 1.0000" in capsys.readouterr().out
