"""Slips that are easy to make with `fit`: each gives the right answer, or says what is wrong."""

import numpy as np
import pytest

import layerkit as lk
from layerkit import layers
from tests.training.helpers import column, echo, last_logs, regressor, scale, scores, table


def test_flat_targets_are_aligned_and_any_other_mismatch_names_both_shapes():
    logs = last_logs(echo((1,), "mse", metrics=["mae"]), column(1, 2, 3), np.array([1, 2, 3]))
    assert logs == {"loss": 0, "mae": 0}
    with pytest.raises(ValueError, match=r"\(3,\).*\(3, 3\)"):
        last_logs(echo((3,), "mse"), np.eye(3), np.ones(3))


@pytest.mark.parametrize("name", ["accuracy", "acc", "binary_accuracy"])
def test_a_named_accuracy_cuts_logits_at_zero(name):
    model = echo((1,), lk.losses.BinaryCrossentropy(from_logits=True), metrics=[name])
    assert scores(model, column(0.2, -0.2), column(1, 0))[name] == 1


@pytest.mark.parametrize("eager", [False, True])
@pytest.mark.parametrize("bad, words", [((-3, 1), "from_logits"), ((0.5, 2), "targets from 0")])
def test_a_late_batch_out_of_range_is_refused(eager, bad, words):
    x, y = np.full((20, 1), 0.5, "float32"), np.ones((20, 1), "float32")
    x[-1], y[-1] = bad
    with pytest.raises(ValueError, match=words):
        last_logs(echo((1,), "binary_crossentropy", run_eagerly=eager), x, y, 1, shuffle=False)


def test_built_in_metrics_read_logits_as_the_loss_does():
    kinds = (lk.metrics.BinaryAccuracy, lk.metrics.Recall, lk.metrics.BinaryCrossentropy)
    given = [kind(name=str(place)) for place, kind in enumerate(kinds)]
    given += [lk.metrics.Recall(0, name="3"), lambda y_true, y_pred: y_pred]
    model = echo((1,), lk.losses.BinaryCrossentropy(from_logits=True), metrics=given)
    loss, *found = model.evaluate(column(0.2, -3), column(1, 0), verbose=0)
    assert found == pytest.approx([1, 1, loss, 1, -1.4])


def test_accuracy_beside_a_hinge_loss_goes_by_the_sign():
    model = echo((1,), "hinge", metrics=["accuracy", "AUC"])
    assert model.evaluate(column(0.2, -3), column(1, -1), verbose=0)[1:] == [1, 1]


@pytest.mark.parametrize("ignored", [255, -1, 1])
def test_metrics_skip_the_class_that_the_loss_ignores(ignored):
    loss = lk.losses.SparseCategoricalCrossentropy(True, ignored)
    given = ["accuracy", lk.metrics.SparseTopKCategoricalAccuracy(1), lk.metrics.F1Score("micro")]
    model, labels = echo((3, 3), loss, metrics=given), np.array([[0, 2, ignored]])
    assert model.evaluate(np.eye(3)[[[0, 2, 0]]], labels, verbose=0)[1:] == [1, 1, 1]


@pytest.mark.parametrize("hook", ["on_train_batch_end", "on_epoch_begin"])
@pytest.mark.parametrize("method", ["evaluate", "test_on_batch"])
def test_scoring_in_a_callback_leaves_the_epochs_logs_alone(hook, method):
    model, x = echo((1,), "mae", metrics=["mse"]), column(1, 2, 3)
    scoring = lk.callbacks.LambdaCallback(**{hook: lambda *_: getattr(model, method)(x, x + 100)})
    assert last_logs(model, x, 0 * x, 1, callbacks=[scoring]) == {"loss": 2, "mse": 14 / 3}


@pytest.mark.parametrize("is_kept", [False, True])
def test_a_layer_that_each_call_makes_anew_is_refused(is_kept):
    class Slip(lk.Model):
        def call(self, x):
            made = layers.Dense(1)
            self.last = made if is_kept else None
            return self.head(made(x))

    model = Slip()
    model.head = layers.Dense(1)
    model.compile("sgd", "mse")
    with pytest.raises(lk.errors.StateError, match="makes new weights"):
        last_logs(model, *table(), 8)


def test_layers_that_are_first_used_in_different_steps_are_not_refused():
    class Alternating(lk.Model):
        def call(self, x):
            return self.heads[len(x) % 2](x)

    model = Alternating()
    model.heads = [layers.Dense(1), layers.Dense(1)]
    model.compile("sgd", "mse")
    with pytest.warns(UserWarning, match="does not depend"):
        last_logs(model, *table(3), 2)


@pytest.mark.parametrize("own_step", [False, True])
def test_a_gradient_that_is_not_finite_stops_training_before_the_update(own_step):
    class Own(lk.Sequential):
        def train_step(self, data):
            return super().train_step(data)

    model = (Own if own_step else lk.Sequential)([lk.Input((1,)), scale(1.0)])
    model.compile("sgd", lambda y_true, y_pred: lk.ops.sqrt(lk.ops.square(y_true - y_pred) * 0))
    last_logs(model, column(1, 2), column(0, 0), callbacks=[lk.callbacks.TerminateOnNaN()])
    assert model.stop_training and model.get_weights()[0].item() == 1


def test_an_optimizer_whose_steps_count_is_refused_for_a_second_model():
    adam, sgd = lk.optimizers.Adam(), lk.optimizers.SGD(momentum=0.9)
    first, compiled_early = regressor(optimizer=adam), regressor(optimizer=adam)
    last_logs(first, *table())
    for attempt in (lambda: regressor(optimizer=adam), lambda: compiled_early.fit(*table())):
        with pytest.raises(ValueError, match="2 steps on another model"):
            attempt()
    lk.Sequential([lk.Input((4,)), first, layers.Dense(1)]).compile(adam, "mse")
    folds = [last_logs(regressor(optimizer=sgd), *table()) for _ in range(2)]
    assert folds[0] == folds[1]


def test_a_stateful_layer_gets_its_rows_in_order():
    def last_state(**options):
        lk.utils.set_random_seed(0)
        rnn = layers.GRU(1, stateful=True)
        model = lk.Sequential([lk.Input((4, 1), batch_size=2), rnn])
        model.compile("sgd", "mse")
        x, y = table(16)
        last_logs(model, x[..., None], y, 2, **options)
        state = rnn.states[0].tolist()
        model.reset_states()
        assert not np.any(rnn.states[0])
        return state

    assert last_state() == last_state(shuffle=False) != last_state(shuffle=True)


def test_targets_are_needed_only_for_outputs_with_a_loss():
    x = lk.Input((1,))
    model = lk.Model(x, [scale(factor, name=f"by_{factor}")(x) for factor in (1, 2, 3)])
    model.compile("sgd", [None, "mae", None])
    assert scores(model, column(1), column(0)) == {"loss": 2}
    model.compile("sgd", {"by_1": ["mae"], "by_3": "mse"})
    found = scores(model, column(1), [column(0), column(1)])
    assert found == {"loss": 5, "by_1_loss": 1, "by_3_loss": 4}


@pytest.mark.parametrize("method", ["train_on_batch", "test_on_batch", "evaluate"])
@pytest.mark.parametrize("form", [np.asarray, lk.tensor])
def test_a_loss_that_is_not_finite_warns_once_outside_fit_too(method, form):
    model, x, y = echo((1,), "mse"), form(column(1, 2)), form(column(0, np.nan))
    with pytest.warns(UserWarning, match="y holds NaN .* row 1") as notices:
        for _ in range(3):
            getattr(model, method)(x, y)
    assert len(notices) == 1


def test_a_dataset_that_was_not_batched_is_named():
    with pytest.raises(ValueError, match=r"batch\(\) was not called"):
        last_logs(regressor(), lk.data.Dataset.from_tensor_slices(table()))


def test_an_attribute_changed_between_epochs_takes_effect():
    model = regressor(lambda: layers.Dropout(0.0), optimizer=lk.optimizers.SGD(0.0))
    change = lk.callbacks.LambdaCallback(lambda n, _: setattr(model.layers[1], "rate", n % 2 * 0.9))
    options = {"epochs": 3, "shuffle": False, "callbacks": [change], "verbose": 0}
    before, during, after = model.fit(*table(), 4, **options).history["loss"]
    assert before == after != during


def test_repeated_ids_are_summed_before_the_optimizer_and_a_bad_one_is_named():
    model = lk.Sequential([layers.Embedding(3, 1, "zeros"), layers.Flatten()])
    model.compile(lk.optimizers.Adagrad(1.0, initial_accumulator_value=0), "mae")
    last_logs(model, np.array([[1, 1, 1]]), np.ones((1, 3)))
    np.testing.assert_allclose(model.get_weights()[0], column(0, 1, 0), atol=1e-6)
    with pytest.raises(IndexError, match=r"7.*\[0, 3\)"):
        last_logs(model, np.array([[1]] * 9 + [[7]]), np.ones(10), 1, shuffle=False)
