"""Ways of writing a model that Keras 2 allowed, and that public programs still use."""

import copy
import pickle

import numpy as np
import pytest

import layerkit as lk
import layerkit.tf as tf
from layerkit import layers, ops
from tests.systems import QUOTE

X = np.random.default_rng(0).normal(size=(8, 3)).astype("float32")


@pytest.mark.parametrize("first", [lambda self: self, lambda self: "policy"])
def test_a_subclass_may_hand_one_spare_argument_to_model(first):
    class Doubler(lk.Model):
        def __init__(self):
            super().__init__(first(self))

        def call(self, x):
            return 2 * x

    np.testing.assert_array_equal(Doubler()(X), 2 * X)


def test_an_input_takes_a_bare_size():
    assert lk.Input(shape=3).shape == lk.Input(np.int64(3)).shape == (None, 3)


def test_initial_states_are_made_for_the_inputs():
    x, lstm = ops.ones((5, 7, 2)), layers.LSTM(4)
    stack = layers.StackedRNNCells([layers.GRUCell(4), layers.GRUCell(4)])
    for states in (
        lstm.get_initial_state(x),
        lstm.get_initial_state(inputs=x),
        lstm.get_initial_state(tf.shape(x)[0]),
        lstm.cell.get_initial_state(inputs=x[:, 0], dtype=tf.float32),
        lstm.cell.get_initial_state(batch_size=5, dtype=tf.float32),
        stack.get_initial_state(inputs=x),
    ):
        assert [state.shape for state in lk.tree.flatten(states)] == [(5, 4)] * 2


def test_any_layer_takes_its_first_weights(tmp_path):
    kernel, bias = np.arange(6.0).reshape(3, 2), np.ones(2)
    model = lk.Sequential([layers.Dense(2, weights=[kernel, bias])])
    np.testing.assert_allclose(copy.deepcopy(model)(X), X @ kernel + bias, atol=1e-5)
    model(X)
    model.layers[0].bias.assign([7.0, 7.0])
    model.save_weights(tmp_path / "a.h5")
    later = lk.Sequential([layers.Dense(2, weights=[kernel, bias])])
    later.load_weights(tmp_path / "a.h5")
    np.testing.assert_array_equal(later(X), model(X))  # the saved ones win
    with pytest.raises(ValueError, match="shape"):
        layers.Dense(5, weights=[kernel, bias])(X)


def with_added_loss():
    x = lk.Input((3,))
    code = layers.Dense(2, name="code")(x)
    encoder = lk.Model(x, code)
    model = lk.Model(x, layers.Dense(3, name="out")(encoder(x)))
    errors = ops.sum((model.output - x) ** 2, axis=1)
    model.add_loss(errors)
    model.add_loss(ops.mean(layers.Dense(1, name="side")(code) ** 2))
    model.add_metric(errors, name="error", aggregation="mean")
    return model


def saved_and_loaded(model, path):
    model.save(path)
    return lk.models.load_model(path)


def cloned(model, _):
    clone = lk.models.clone_model(model)
    clone.set_weights(model.get_weights())
    return clone


@pytest.mark.parametrize(
    "remake",
    [
        lambda model, _: model,
        lambda model, _: pickle.loads(pickle.dumps(model)),
        lambda model, folder: saved_and_loaded(model, folder / "a.keras"),
        lambda model, folder: saved_and_loaded(model, folder / "a.h5"),
        cloned,
    ],
)
def test_symbolic_losses_and_metrics_stay_with_the_model(remake, tmp_path):
    first = with_added_loss()
    error = float(ops.mean(ops.sum((first(X) - X) ** 2, axis=1)))
    side = float(ops.mean(first.get_layer("side")(first.get_layer("code")(X)) ** 2))
    model = remake(first, tmp_path)
    assert model.output_names == ["out"] and len(model.trainable_weights) == 6
    model.compile(lk.optimizers.SGD(0.05))
    logs = model.evaluate(X, verbose=0, return_dict=True)
    assert logs == pytest.approx({"loss": error + side, "error": error}, rel=1e-5)
    history = model.fit(X, batch_size=2, epochs=5, verbose=0).history
    assert history["error"][-1] < history["error"][0]


def test_add_metric_in_call_reports_each_epochs_mean():
    class Reporter(lk.Model):
        def call(self, x):
            self.add_metric(x[:, 0], name="first")
            return x

    model = Reporter()
    model.compile(loss="mse")
    for data in (X, X + 1):
        logs = model.evaluate(data, data, batch_size=1, verbose=0, return_dict=True)
        assert logs["first"] == pytest.approx(data[:, 0].mean(), abs=1e-6)
    with pytest.raises(ValueError, match="aggregation"):
        model.add_metric(X, "first", "sum")


@pytest.mark.parametrize("name", ["cp-{epoch}.ckpt", f"é{QUOTE}_{{epoch}}", "checkpoint"])
def test_weights_are_saved_under_a_checkpoints_name(name, tmp_path):
    model, other = (lk.Sequential([lk.Input((3,)), layers.Dense(3)]) for _ in range(2))
    model.compile("sgd", "mse")
    saver = lk.callbacks.ModelCheckpoint(tmp_path / name, save_weights_only=True)
    model.fit(X, X, epochs=2, verbose=0, callbacks=[saver])
    path = str(tmp_path / name.format(epoch=2))
    assert name == "checkpoint" or tf.train.latest_checkpoint(tmp_path) == path
    other.load_weights(path).expect_partial().assert_existing_objects_matched()
    np.testing.assert_array_equal(other(X), model(X))


def test_metrics_may_come_third_in_compile():
    model = lk.Sequential([layers.Identity()])
    model.compile("sgd", "mse", ["mae"])
    assert model.evaluate(X, X + 2, verbose=0) == pytest.approx([4, 2])
    model.compile("sgd", "mse", [3.0])
    assert model.evaluate(X, X + 2, verbose=0) == pytest.approx(12)


def test_a_layer_has_shapes_unless_it_takes_their_names():
    dense = layers.Dense(2)
    assert not hasattr(dense, "output_shape")
    model = lk.Sequential([lk.Input((5, 3)), dense])
    assert (dense.input_shape, model.layers[0].output_shape) == ((None, 5, 3), (None, 5, 2))
    dense.output_shape = "mine"
    assert dense.output_shape == "mine"


def test_older_arguments_are_honoured_or_refused():
    assert lk.regularizers.l2(l=0.5).get_config() == {"l2": 0.5}
    assert lk.regularizers.l1(l=0.25).l1 == 0.25
    assert lk.callbacks.ReduceLROnPlateau(epsilon=0.5).min_delta == 0.5
    assert "fused" not in layers.BatchNormalization(fused=True).get_config()
    assert layers.LSTM(2, time_major=False)(X[None]).shape == (1, 2)
    with pytest.raises(NotImplementedError, match="time_major"):
        layers.LSTM(2, time_major=True)
    with pytest.raises(ValueError, match="'l1'"):
        lk.regularizers.L2(l1=0.1)
