"""Keras 2's arguments and members."""

import numpy as np
import pytest

import layerkit as lk
import layerkit.tf as tf
from layerkit import optimizers
from tests.training.helpers import assert_same_weights, column, echo, regressor, scale, table


@pytest.mark.parametrize("module", [optimizers, optimizers.legacy, optimizers.experimental])
def test_lr_and_decay(module):
    weight, optimizer = lk.Variable(0.0), module.SGD(lr=5.0, decay=1.0)
    optimizer.lr = 1.0
    optimizer = module.SGD.from_config(optimizer.get_config())
    step = lk.function(lambda: optimizer.minimize(lambda: weight * 1, [weight]))
    for _ in range(4):
        step()
    assert float(weight) == pytest.approx(-(1 + 1 / 2 + 1 / 3 + 1 / 4))
    assert float(optimizer.lr) == 1


def test_a_subclasss_own_decay_is_not_the_rates():
    class Own(optimizers.SGD):
        def __init__(self):
            super().__init__(1.0)
            self.decay = 0.9

    weight, optimizer = lk.Variable(0.0), Own()
    for _ in range(2):
        optimizer.apply([1.0], [weight])
    assert float(weight) == -2


def test_an_optimizers_older_methods():
    weight, optimizer = lk.Variable([3.0]), optimizers.Adam(epsilon=None)
    with lk.GradientTape() as tape:
        loss = weight * weight
    optimizer.minimize(loss, [weight], tape=tape)
    assert optimizer.get_slot(weight, "m").item() == pytest.approx(0.6)
    assert len(optimizer.variables()) == len(optimizer.get_weights()) == 4
    with pytest.raises(ValueError, match="tape"):
        optimizer.minimize(loss, [weight])


def test_nadams_schedule_decay_is_the_rate_of_its_momentums_rise():
    optimizer = optimizers.Nadam.from_config(optimizers.Nadam(schedule_decay=0.004).get_config())
    optimizer.apply([1.0], [lk.Variable(0.0)])
    assert float(optimizer.momentum_product) == pytest.approx(0.9 * (1 - 0.96**0.004 / 2))
    assert "schedule_decay" not in optimizers.Nadam().get_config()


class OwnStep(lk.Sequential):
    def train_step(self, data):
        x, y = data
        with lk.GradientTape() as tape:
            guess = self(x, training=True)
            loss = self.compiled_loss(y, guess, regularization_losses=self.losses)
        self.optimizer.minimize(loss, self.trainable_variables, tape=tape)
        self.compiled_metrics.update_state(y, guess)
        return {metric.name: metric.result() for metric in self.metrics}


class OwnLoss(lk.Sequential):
    def compute_loss(self, x, y, y_pred, sample_weight):
        return self.compiled_loss(y, y_pred, sample_weight) + sum(self.losses)


@pytest.mark.parametrize("kind", [OwnStep, OwnLoss])
def test_compiled_loss_and_metrics_give_what_the_built_in_step_does(kind):
    models = [
        each([lk.Input((4,)), scale(0.5, kernel_regularizer="l2")])
        for each in (lk.Sequential, kind)
    ]
    logs = []
    for model in models:
        model.compile("sgd", "mse", metrics=["mae"], sample_weight_mode=None)
        logs.append(model.fit(*table(), 10, shuffle=False, verbose=0).history)
    assert logs[0] == logs[1]
    assert_same_weights(*models)


def test_the_generator_methods():
    (x, y), old, new = table(), regressor(), regressor()
    batches = [(x[:40], y[:40]), (x[40:], y[40:])]
    old.fit_generator(iter(batches), 64 / 40, verbose=0, workers=4)
    new.fit(x, y, 40, shuffle=False, verbose=0, use_multiprocessing=True, max_queue_size=3)
    assert_same_weights(old, new)
    assert old.evaluate_generator(iter(batches)) == new.evaluate(x, y, 40, verbose=0)
    np.testing.assert_array_equal(old.predict_generator(iter(batches), 1), new(x[:40]))


def test_a_batchs_logs_can_take_in_those_before_it():
    model = echo((1,), "mae")
    model.train_on_batch(column(1), column(0))
    assert model.test_on_batch(column(3), column(0), reset_metrics=False) == 2


def test_a_loss_of_the_whole_batch_sees_to_its_own_padding():
    def masked_mean(y, outputs):
        return lk.ops.sum(outputs[..., 0] * y) / lk.ops.sum(y)

    model = lk.Sequential([lk.layers.Masking()])
    model.compile("sgd", masked_mean, metrics=[masked_mean])
    x, y = np.array([[[2.0, 1.0], [4.0, 1.0], [0.0, 0.0]]] * 2), np.array([[1.0, 1.0, 0.0]] * 2)
    assert model.evaluate(x, y, verbose=0) == [3, 3]
    with pytest.raises(ValueError, match="one number for the whole batch"):
        model.evaluate(x, y, sample_weight=np.array([1, 2]), verbose=0)
    with pytest.raises(ValueError, match="one number for the whole batch"):
        model.fit(x[:, :1], np.array([[0], [1]]), class_weight={0: 1, 1: 2}, verbose=0)


def test_checkpoints_by_period_are_found_as_in_tensorflow(tmp_path):
    model, path = lk.Sequential([lk.Input((1,)), lk.layers.Dense(1)]), tmp_path / "cp-{epoch}.ckpt"
    model.compile("sgd", "mse")
    saver = lk.callbacks.ModelCheckpoint(path, save_weights_only=True, period=2)
    model.fit(np.ones((2, 1)), np.zeros(2), epochs=4, callbacks=[saver], verbose=0)
    assert sorted(x.name for x in tmp_path.iterdir()) == ["checkpoint", "cp-2.ckpt", "cp-4.ckpt"]
    other = lk.models.clone_model(model)
    other.load_weights(tf.train.latest_checkpoint(tmp_path)).expect_partial()
    assert_same_weights(other, model)


def test_weights_may_be_called_checkpoint(tmp_path):
    model, other = (lk.Sequential([lk.Input((1,)), lk.layers.Dense(1)]) for _ in range(2))
    model.save_weights(tmp_path / "checkpoint")
    other.save_weights(tmp_path / "other")
    other.load_weights(tmp_path / "checkpoint")
    assert_same_weights(other, model)


def test_predict_classes():
    model = lk.Sequential([lk.layers.Identity()])
    assert model.predict_classes(np.array([[0.2, 0.8], [0.6, 0.4]])).tolist() == [1, 0]
    assert lk.models.clone_model(model).predict_classes(np.array([[0.7]])).tolist() == [[1]]
