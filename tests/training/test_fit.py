"""What `fit` and `evaluate` compute."""

import functools

import numpy as np
import pytest
from pytest import approx

import layerkit as lk
from layerkit import layers, ops
from layerkit.errors import ArgumentError, LayerkitWarning, ShapeError, StateError
from layerkit.training.kernels import shuffled_rows
from layerkit.training.steps import compiled_steps
from tests.training.helpers import (
    assert_same_weights,
    column,
    counter,
    counts,
    echo,
    last_logs,
    regressor,
    scale,
    scores,
    table,
)

NOISY = (layers.BatchNormalization, lambda: layers.Dropout(0.3))


def test_sgd_matches_a_loop_in_numpy():
    x, y = table(50)
    model = lk.Sequential([lk.Input((4,)), scale(0.5)])
    model.compile(lk.optimizers.SGD(0.1), "mse", metrics=["mae"])
    history = model.fit(x, y, batch_size=8, epochs=3, shuffle=False, verbose=0)
    w, losses, errors = np.full((4, 1), 0.5), [], []
    for _ in range(3):
        misses = []
        for start in range(0, 50, 8):
            misses.append(x[start : start + 8] @ w - y[start : start + 8])
            w = w - 0.1 * 2 * x[start : start + 8].T @ misses[-1] / len(misses[-1])
        losses.append(np.mean(np.concatenate(misses) ** 2))
        errors.append(np.mean(np.abs(np.concatenate(misses))))
    assert model.get_weights()[0] == approx(w, abs=1e-5)
    assert history.history == {"loss": approx(losses, 1e-4), "mae": approx(errors, 1e-4)}
    assert history.epoch == [0, 1, 2] and model.history is history and history.model is model


def test_compiled_and_eager_fits_agree():
    x, y = table(100)
    models = []
    for eager in (False, True):
        models.append(regressor(*NOISY, run_eagerly=eager))
        models[-1].fit(x, y, batch_size=8, epochs=4, verbose=0)
    assert [bool(compiled_steps(model)._train[1].executables) for model in models] == [True, False]
    assert_same_weights(*models, tolerance=2e-4)


def test_batch_hooks_and_separate_calls_change_nothing():
    x, y = table(100)
    whole = regressor(*NOISY)
    whole.fit(x, y, batch_size=8, epochs=3, verbose=0)
    pieces, hook = regressor(*NOISY), lk.callbacks.LambdaCallback(on_batch_end=lambda *_: None)
    for _ in range(3):
        pieces.fit(x, y, batch_size=8, callbacks=[hook], verbose=0)
    assert_same_weights(whole, pieces)


def test_python_runs_only_until_the_step_is_compiled(capsys):
    class Counting(layers.Layer):
        def call(self, x):
            print("ran")
            return x

    model, (x, y) = regressor(Counting), table(320)
    model.fit(x, y, verbose=0)
    capsys.readouterr()
    model.fit(x, y, epochs=2, verbose=0)
    assert not capsys.readouterr().out
    model.run_eagerly = True
    model.fit(x, y, verbose=0)
    assert capsys.readouterr().out == "ran\n" * 10


@pytest.mark.parametrize("rows", [1, 2, 255, 256, 257, 5000])
def test_each_order_is_a_permutation_whose_parts_can_be_had_alone(rows):
    order = shuffled_rows((7, 0), rows, 0, rows)
    assert sorted(order) == list(range(rows))
    assert np.array_equal(
        shuffled_rows((7, 0), rows, rows // 2, rows // 2), order[rows // 2 :][: rows // 2]
    )
    with pytest.raises(IndexError):
        shuffled_rows((7, 0), rows, 1, rows)


def test_orders_are_uniform():
    orders = [tuple(shuffled_rows((1, number), 4, 0, 4)) for number in range(4800)]
    tally = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(tally) == 24 and np.sum((tally - 200) ** 2 / 200) < 50  # chi-squared, p = 0.001
    long = shuffled_rows((1, 0), 100_000, 0, 100_000)
    assert abs(np.corrcoef(long[1:], long[:-1])[0, 1]) < 0.01


@pytest.mark.parametrize("shuffle", [True, False, "batch"])
def test_an_epoch_visits_every_row_once(shuffle):
    model, x, y = counter(43)
    model.fit(x, y, batch_size=5, epochs=3, shuffle=shuffle, verbose=0)
    assert counts(model) == [3] * 43


def test_epochs_of_a_set_length_go_on_through_the_data():
    model, x, y = counter(8)
    history = model.fit(x, y, batch_size=2, steps_per_epoch=3, epochs=3, shuffle=False, verbose=0)
    assert counts(model) == [3, 3, 2, 2, 2, 2, 2, 2] and history.epoch == [0, 1, 2]
    model, x, y = counter(10)
    model.fit(x, y, steps_per_epoch=6, epochs=2, verbose=0)  # the batch size follows
    assert counts(model) == [2] * 10
    with pytest.warns(LayerkitWarning, match="ran out"):
        model.fit(x, y, batch_size=5, steps_per_epoch=3, verbose=0)


def test_a_short_batch_counts_by_its_size():
    model, x, y = echo((1,), "mae"), column(1, 1, 1, 1, 6), np.zeros(5)
    assert last_logs(model, x, y, batch_size=4, validation_data=(x, y)) == {
        "loss": 2,
        "val_loss": 2,
    }
    assert [model.evaluate(x, y, size, verbose=0) for size in (1, 2, 3, 5)] == approx([2] * 4)
    assert [model.test_on_batch(column(value), column(0)) for value in (1, 3)] == [1, 3]
    assert [model.train_on_batch(column(value), column(0)) for value in (1, 3)] == [1, 3]


def test_validation():
    model, x, y = echo((1,), "mae"), column(1, 1, 1, 5), column(0, 0, 0, 0)
    assert last_logs(model, x, y, validation_split=0.25) == {"loss": 1, "val_loss": 5}
    given = (x, y, np.array([1, 1, 1, 0]))
    assert last_logs(model, x, y, validation_data=given)["val_loss"] == 0.75
    options = {"validation_data": (x, y), "validation_batch_size": 3, "validation_steps": 1}
    assert last_logs(model, x, y, **options)["val_loss"] == 1
    for frequency, times in ((2, 2), ([1, 2, 5], 3)):
        run = model.fit(x, y, epochs=5, validation_freq=frequency, verbose=0, **options)
        assert len(run.history["val_loss"]) == times
    assert model.fit(x, y, initial_epoch=3, epochs=5, verbose=0).epoch == [3, 4]


@pytest.mark.parametrize("one_hot", [False, True])
def test_a_split_that_hides_a_class_warns(one_hot):
    labels = np.array([0, 1, 0, 1, 2])
    model = echo((3,), "categorical_crossentropy" if one_hot else "sparse_categorical_crossentropy")
    with pytest.warns(LayerkitWarning, match=r"classes \[2\]"):
        y = np.eye(3)[labels] if one_hot else labels
        model.fit(np.full((5, 3), 1 / 3), y, validation_split=0.2, verbose=0)


def test_weights_reach_the_loss_and_only_the_weighted_metrics():
    model = echo((1,), "mae", metrics=["mae"], weighted_metrics=["mae"])
    found = scores(model, column(1, 3), column(0, 0), sample_weight=[3.0, 1.0])
    assert found == {"loss": 3, "mae": 2, "weighted_mae": 1.5}
    assert model.metrics_names == list(found)


LABELS = np.array([0, 1, 1])
ONE_HOT = np.eye(2, dtype="float32")[LABELS]
UNIT_LOSS = np.where(ONE_HOT, 1 / np.e, 1 - 1 / np.e)


@pytest.mark.parametrize(
    ("loss", "x", "y"),
    [
        ("SparseCategorical", UNIT_LOSS, LABELS),
        ("SparseCategorical", UNIT_LOSS, LABELS[:, None]),
        ("SparseCategorical", UNIT_LOSS[None], LABELS[None]),
        ("Categorical", UNIT_LOSS, ONE_HOT),
        ("Categorical", UNIT_LOSS[None], ONE_HOT[None]),
        ("Binary", UNIT_LOSS[:, 1:], LABELS),
        ("Binary", UNIT_LOSS[None, :, 1:], LABELS[None]),
    ],
)
def test_class_weights(loss, x, y):
    model = echo(x.shape[1:], getattr(lk.losses, f"{loss}Crossentropy")(reduction="sum"))
    for weights, total in (({0: 2, 1: 4}, 10), ({np.int64(1): 3.0}, 7), ({0: 5}, 7), ({0: 1}, 3)):
        assert last_logs(model, x, y, class_weight=weights, epochs=5)["loss"] == approx(total, 1e-5)
    for key in ("zebra", -1, 0.5, 2):
        with pytest.raises(ArgumentError, match=f"class_weight has the key {key!r}"):
            model.fit(x, y, class_weight={key: 2.0}, verbose=0)


@pytest.mark.parametrize(
    ("loss", "x", "y"),
    [
        ("binary_crossentropy", column(0.6, 0.4), [1, 1]),
        (lk.losses.BinaryCrossentropy(from_logits=True), column(0.2, -0.2), [1, 1]),
        ("crossentropy", np.array([[0.6, 0.4], [0.4, 0.6]]), [0, 0]),
        ("crossentropy", np.array([[0.6, 0.4], [0.4, 0.6]]), [[1, 0], [1, 0]]),
    ],
)
def test_accuracy_takes_the_form_that_suits(loss, x, y):
    assert scores(echo(x.shape[1:], loss, metrics=["accuracy"]), x, y)["accuracy"] == 0.5


def two_outputs(as_dict, **options):
    inputs = lk.Input((1,))
    z, a = scale(1.0, name="z")(inputs), scale(10.0, name="a")(inputs)
    model = lk.Model(inputs, {"z": z, "a": a} if as_dict else [z, a])
    model.compile(lk.optimizers.SGD(0.0), **options)
    return model


@pytest.mark.parametrize("as_dict", [True, False])
def test_several_outputs_are_matched_by_key(as_dict):
    x, y = column(1), {"a": column(13), "z": column(3)}
    options = {"loss_weights": {"z": 2.0}, "metrics": {"a": ["mae"], "z": "mse"}}
    model = two_outputs(as_dict, loss={"z": "mae", "a": "mse"}, **options)
    assert scores(model, x, y) == {"loss": 13, "z_loss": 2, "a_loss": 9, "a_mae": 3, "z_mse": 4}
    assert model.evaluate(x, y, verbose=0) == [13, *((9, 2) if as_dict else (2, 9)), 3, 4]
    assert scores(model, x, y, sample_weight={"a": np.zeros(1)})["loss"] == 4
    assert scores(two_outputs(as_dict, loss={"z": "mae"}), x, {"z": y["z"]}) == {"loss": 2}
    for name in ("loss", "loss_weights", "metrics"):
        with pytest.raises(ArgumentError, match=rf"{name} has the keys \['typo'\].*'z'"):
            typo = {"typo": 1.0 if name == "loss_weights" else "mse"}
            scores(two_outputs(as_dict, **{"loss": "mse", name: typo}), x, y)
    for targets, words in (({"typo": x}, "typo"), ({"z": x}, "'a'.*no target"), (x, "each output")):
        with pytest.raises(ArgumentError, match=words):
            scores(model, x, targets)


def test_one_metric_object_on_two_outputs_is_counted_apart():
    shared = lk.metrics.MeanAbsoluteError(name="gap")
    model = two_outputs(False, loss="mse", metrics=[[shared], [shared]])
    found = scores(model, column(1), [column(3), column(13)])
    assert (found["z_gap"], found["a_gap"]) == (2, 3)


def test_trainable_acts_on_the_next_step():
    model, (x, y) = regressor(), table(256)
    model.fit(x, y, verbose=0)
    for trainable in (False, True):
        model.layers[0].trainable, before = trainable, model.get_weights()
        model.fit(x, y, verbose=0)
        changed = [not np.array_equal(*pair) for pair in zip(before, model.get_weights())]
        assert changed == [trainable, trainable, True, True]


def test_the_classic_gan_recipe_trains_what_was_trainable_at_compile():
    critic, (x, y) = regressor(), table()
    critic.layers[0].trainable = False
    critic.compile("sgd", "mse")
    critic.trainable = False
    both = lk.Sequential([lk.Input((4,)), layers.Dense(4), critic])
    both.compile("sgd", "mse")
    before = critic.get_weights()
    both.train_on_batch(x, y)
    assert all(map(np.array_equal, before, critic.get_weights()))
    for _ in range(5):
        critic.train_on_batch(x, y)
    assert list(map(np.array_equal, before, critic.get_weights())) == [True, True, False, False]


def test_a_model_frozen_after_compile_trains_as_one_that_is_not():
    def critic():
        frozen = functools.partial(layers.BatchNormalization, trainable=False)
        bare = functools.partial(layers.BatchNormalization, center=False, scale=False)
        return regressor(layers.BatchNormalization, frozen, bare)

    frozen, plain = critic(), critic()
    frozen.trainable = False
    for model in (frozen, plain):
        last_logs(model, *table(), 4, shuffle=False)
    assert_same_weights(frozen, plain)
    assert not any(layer.trainable for layer in frozen.layers)


def test_a_loss_that_is_not_finite_warns_once_with_its_cause():
    x, y = table()
    with pytest.warns(LayerkitWarning, match="learning rate") as notices:
        regressor(optimizer=lk.optimizers.SGD(1e12)).fit(x, y, epochs=5, verbose=0)
    assert len(notices) == 1
    x[17, 2] = np.nan
    with pytest.warns(LayerkitWarning, match="x holds NaN.*row 17"):
        regressor().fit(x, y, verbose=0)


def test_a_bad_label_in_a_compiled_step_names_its_value():
    model, labels = echo((3,), "sparse_categorical_crossentropy"), np.zeros(64, int)
    labels[-1] = 7
    with pytest.raises(IndexError, match=r"\b7\b"):
        model.fit(np.full((64, 3), 1 / 3), labels, batch_size=4, shuffle=False, verbose=0)


def test_float64_is_kept_only_by_a_model_that_works_in_it():
    one = np.ones((1, 1))
    model = lk.Sequential([lk.Input((1,), dtype="float64"), scale(1.0, dtype="float64")])
    model.compile("sgd", "mse")
    assert model.evaluate(one + 1e-10, one, verbose=0) == approx(1e-20, rel=1e-3, abs=0)
    assert echo((1,), "mse").predict(one).dtype == np.float32


class Stepping(lk.Model):
    def train_step(self, data):
        x, y, *weights = data
        with lk.GradientTape() as tape:
            y_pred = self(x, training=True)
            loss = self.compute_loss(x, y, y_pred, *weights)
        self.optimizer.apply(tape.gradient(loss, self.trainable_weights), self.trainable_weights)
        for metric in self.metrics:
            metric.update_state(loss) if metric.name == "loss" else metric.update_state(y, y_pred)
        return {metric.name: metric.result() for metric in self.metrics}


@pytest.mark.parametrize("class_weight", [None, {0: 3.0}])
def test_a_train_step_of_the_users_equals_the_built_in_one(class_weight):
    x, y = table()
    runs = []
    for kind in (lk.Model, Stepping):
        lk.utils.set_random_seed(0)
        inputs = lk.Input((4,))
        model = kind(inputs, layers.Dense(1, "sigmoid")(inputs))
        model.compile("adam", "binary_crossentropy", metrics=["accuracy"])
        runs.append(last_logs(model, x, y > 0, batch_size=8, epochs=2, class_weight=class_weight))
    assert runs[1] == approx(runs[0], 1e-5)


def test_the_other_overridable_methods():
    class Custom(lk.Model):
        def __init__(self):
            super().__init__()
            self.dense, self.size = scale(2.0), lk.metrics.Mean(name="size")

        def call(self, x):
            self.add_loss(ops.sum(x))
            return self.dense(x)

        def compute_loss(self, x, y, y_pred, sample_weight):
            return super().compute_loss(x, y, y_pred, sample_weight) + 100

        def compute_metrics(self, x, y, y_pred, sample_weight):
            self.size.update_state(y_pred)
            return {**super().compute_metrics(x, y, y_pred, sample_weight), "extra": 7}

        def predict_step(self, data):
            return {"twice": self(data) * 2}

    model = Custom()
    model.compile(lk.optimizers.SGD(0.0), "mae")
    wanted = {"loss": 104, "size": 6, "extra": 7}
    assert last_logs(model, column(3), [5], epochs=5) == scores(model, column(3), [5]) == wanted
    assert model.predict(column(3)) == {"twice": 12}


def test_an_unknown_loss_still_predicts_and_is_named_by_fit():
    def house_loss(y_true, y_pred):
        return ops.abs(y_true - y_pred)

    config, model = echo((1,), house_loss, metrics=["mae"]).get_compile_config(), echo((1,), "mse")
    model.compile_from_config(config)
    assert model.predict(column(2)) == 2 and model.get_compile_config()["loss"] == config["loss"]
    with pytest.raises(ValueError, match="house_loss"):
        model.fit(column(2), column(0))
    with lk.saving.custom_object_scope({"house_loss": house_loss}):
        model.compile_from_config(config)
    assert scores(model, column(2), column(0)) == {"loss": 2, "mae": 2}


X, Y = table(8)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"y": Y[:7]}, ShapeError, "8 in x, 7 in y"),
        ({"y": None}, ArgumentError, "no target"),
        ({"x": X[:0], "y": Y[:0]}, ShapeError, "no rows"),
        ({"x": None, "y": None}, ArgumentError, "x must be"),
        ({"x": iter([])}, ArgumentError, "y cannot be passed"),
        ({"y": ["a"] * 8}, TypeError, "y holds text"),
        ({"batch_size": 0}, ArgumentError, "batch_size"),
        ({"epochs": 1.5}, ArgumentError, "epochs"),
        ({"verbose": 5}, ArgumentError, "verbose"),
        ({"shuffle": "yes"}, ArgumentError, "shuffle"),
        ({"validation_split": 1.5}, ArgumentError, "validation_split"),
        ({"validation_split": 0.99}, ArgumentError, "leaves none"),
        ({"validation_data": (X, Y, Y, Y)}, ArgumentError, "4 items"),
        ({"callbacks": [lk.callbacks.EarlyStopping]}, ArgumentError, "instances"),
        ({"class_weight": [1.0, 2.0]}, ArgumentError, "dict"),
        ({"class_weight": {0: 2}, "sample_weight": Y}, ArgumentError, "both"),
    ],
)
def test_bad_arguments(arguments, error, words):
    with pytest.raises(error, match=words):
        regressor().fit(**{"x": X, "y": Y, "verbose": 0, **arguments})


def test_compile_is_needed_and_checks_its_names():
    model = lk.Sequential([layers.Dense(1)])
    with pytest.raises(StateError, match="compile"):
        model.fit(X, Y)
    for arguments in ({"loss": "msee"}, {"metrics": ["acuracy"]}, {"optimizer": "adan"}):
        with pytest.raises(ValueError, match="is not among"):
            model.compile(**arguments)
    assert not model.compiled
