"""Slips that are easy to make with `fit`: each gives the right answer, or says what is wrong."""

import numpy as np
import pytest

import layerkit as lk
from layerkit import layers
from tests.training.helpers import column, echo, last_logs, regressor, scores, table


def test_flat_targets_are_aligned_and_any_other_mismatch_names_both_shapes():
    logs = last_logs(echo((1,), "mse", metrics=["mae"]), column(1, 2, 3), np.array([1, 2, 3]))
    assert logs == {"loss": 0, "mae": 0}
    with pytest.raises(ValueError, match=r"\(3,\).*\(3, 3\)"):
        last_logs(echo((3,), "mse"), np.eye(3), np.ones(3))


@pytest.mark.parametrize("name", ["accuracy", "acc", "binary_accuracy"])
def test_a_named_accuracy_cuts_logits_at_zero(name):
    model = echo((1,), lk.losses.BinaryCrossentropy(from_logits=True), metrics=[name])
    assert scores(model, column(0.2, -0.2), column(1, 0))[name] == 1


def test_logits_taken_for_probabilities_warn_once_in_a_whole_fit():
    x, _ = table()
    with pytest.warns(UserWarning, match="from_logits") as notices:
        last_logs(echo((4,), "sparse_categorical_crossentropy"), x, np.arange(64) % 4, 4, epochs=2)
    assert len(notices) == 1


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
