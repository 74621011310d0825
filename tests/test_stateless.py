"""The stateless methods give what the stateful ones would, and change nothing."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import layerkit as lk
from layerkit import layers, metrics, ops, optimizers

X = np.arange(24, dtype="float32").reshape(2, 4, 3) / 10


def values(variables):
    return [np.array(x) for x in variables]


def assert_all_equal(given, expected):
    for a, b in zip(given, expected, strict=True):
        assert_array_equal(a, b)


def scale():
    layer = layers.Dense(1, use_bias=False, kernel_initializer="ones")
    layer.build((None, 1))
    return layer


def test_a_call_and_its_loss_are_those_of_a_model_with_the_given_values():
    model = lk.Sequential(
        [
            lk.Input((4, 3)),
            layers.SpectralNormalization(layers.Dense(3, activity_regularizer="l1")),
            layers.BatchNormalization(),
            layers.Dropout(0.5),
            layers.LSTM(2, kernel_regularizer="l2"),
        ]
    )
    model.compile("sgd", "mse")
    before, y = values(model.variables), np.ones((2, 2), "float32")
    weights = [w + 0.25 for w in model.trainable_variables]
    state = values(model.non_trainable_variables)
    with lk.GradientTape() as tape:
        tape.watch(weights)
        outputs, after, losses = model.stateless_call(
            weights, state, X, training=True, return_losses=True
        )
        loss, _ = model.stateless_compute_loss(
            weights, after, model.metrics_variables, X, y, outputs
        )
    gradients = tape.gradient(loss, weights)
    assert_all_equal(model.variables, before)

    for variable, value in zip(model.trainable_variables, weights):
        variable.assign(value)
    with lk.GradientTape() as tape:
        expected = model(X, training=True)
        expected_loss = model.compute_loss(X, y, expected)
    assert_all_equal([outputs, loss, *losses], [expected, expected_loss, *model.losses])
    assert_all_equal(after, model.non_trainable_variables)
    assert_all_equal(gradients, tape.gradient(expected_loss, model.trainable_variables))


def test_gradients_flow_through_an_inner_step():
    layer, x = scale(), ops.ones((1, 1))
    with lk.GradientTape() as outer:
        with lk.GradientTape() as inner:
            loss = layer(x) ** 2
        adapted = layer.kernel - 0.25 * inner.gradient(loss, layer.kernel)
        loss = layer.stateless_call([adapted], [], x)[0] ** 2  # (kernel / 2) ** 2
    assert outer.gradient(loss, layer.kernel).item() == 0.5


def test_compiled_code_sees_the_given_values():
    layer, x = scale(), ops.ones((1, 1))
    layer.call = lk.function(layer.call)
    step = lk.function(lambda kernel: layer.stateless_call([kernel], [], x)[0])
    assert [layer(x).item() for _ in range(3)] == [1, 1, 1]
    assert [step(x * k).item() for k in (2, 3, 4)] == [2, 3, 4]


def test_another_thread_sees_the_layers_own_values():
    class Reader(layers.Layer):
        def build(self, shape):
            self.w = self.add_weight((), "ones")

        def call(self):
            with ThreadPoolExecutor(1) as pool:
                return self.w, pool.submit(float, self.w).result()

    layer = Reader()
    layer.build(None)
    layer.call = lambda x: Reader.call(layer)
    (here, there), _ = layer.stateless_call([5.0], [], X)
    assert (float(here), there) == (5, 1)


def test_draws_with_no_seed_differ_from_call_to_call():
    layer = layers.Lambda(lambda x: lk.random.normal((4,)))
    layer(X)
    first, second = (layer.stateless_call([], [], X)[0].tolist() for _ in range(2))
    assert first != second


def test_values_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="expected 1 trainable_variables, got 0"):
        scale().stateless_call([], [], X)
    with pytest.raises(ValueError, match=r"kernel has shape \(1, 1\)"):
        scale().stateless_call([np.ones(2)], [], X)
    with pytest.raises(lk.errors.StateError, match="must be built"):
        layers.Dense(1).stateless_call([], [], X)
    with pytest.raises(lk.errors.StateError, match="call build"):
        optimizers.SGD().stateless_apply([], [], [])
    with pytest.raises(lk.errors.UnsupportedError, match="keeps every score"):
        metrics.AUC(None).stateless_reset_state()


@pytest.mark.parametrize(
    "make",
    [
        optimizers.Adam,
        optimizers.Adafactor,
        optimizers.Nadam,
        lambda: optimizers.SGD(momentum=0.9, use_ema=True, gradient_accumulation_steps=2),
        lambda: optimizers.LossScaleOptimizer(optimizers.RMSprop()),
        lambda: optimizers.MultiOptimizer(optimizers.OptimizerMap(optimizers.Adam())),
    ],
)
def test_an_optimizers_steps(make):
    optimizer, variable, gradients = make(), lk.Variable(X[0]), [X[1]]
    optimizer.build([variable])
    before = values([variable, *optimizer.variables])
    weights, state = before[:1], before[1:]
    for _ in range(3):
        weights, state = optimizer.stateless_apply(state, gradients, weights)
    assert_all_equal([variable, *optimizer.variables], before)
    for _ in range(3):
        optimizer.apply(gradients)
    assert_all_equal([*weights, *state], [variable, *optimizer.variables])
    assert not np.array_equal(variable, X[0])


@pytest.mark.parametrize("make", [metrics.MeanSquaredError, metrics.AUC, metrics.F1Score])
def test_a_metrics_batches(make):
    metric, batch = make(), (np.eye(2)[[0, 1, 1]], np.array([[0.9, 0.1], [0.6, 0.4], [0.2, 0.8]]))
    metric.update_state(batch[0], 1 - batch[1])
    before = values(metric.variables)
    state = metric.stateless_update_state(metric.stateless_reset_state(), *batch)
    assert_allclose(metric.stateless_result(state), make()(*batch))
    assert_all_equal(metric.variables, before)
