"""`add_loss` and `add_metric` on a Functional model, and `add_metric` in a layer."""

import copy
import pickle

import numpy as np
import pytest

import layerkit as lk
from layerkit import layers, ops

X = np.random.default_rng(0).normal(size=(24, 3)).astype("float32")


def autoencoder():
    """Its loss uses a tensor from inside a nested model, as a variational one's does."""
    x, z = lk.Input((3,)), lk.Input((2,))
    encoder = lk.Model(x, code := layers.Dense(2)(x))
    decoder = lk.Model(z, layers.Dense(3)(z))
    model = lk.Model(x, y := decoder(encoder(x)))
    model.add_loss(ops.mean((x - y) ** 2) + ops.mean(ops.abs(code)))
    model.add_metric(ops.abs(code), name="size")
    model.compile("sgd")
    return model


def expected_logs(model):
    a, b, c, d = model.get_weights()
    size = np.abs(code := X @ a + b).mean()
    return pytest.approx({"loss": ((code @ c + d - X) ** 2).mean() + size, "size": size}, rel=1e-5)


def logs_of(model):
    return model.evaluate(X, batch_size=4, verbose=0, return_dict=True)


def test_they_are_trained_and_reported_with_no_targets():
    model = autoencoder()
    losses = model.fit(X, batch_size=4, epochs=3, verbose=0).history["loss"]
    assert losses[2] < losses[0] and logs_of(model) == expected_logs(model)
    assert "compiled" in model.explain() and model.predict(X, verbose=0).shape == X.shape


def saved(path):
    return lambda model: model.save(path) or lk.models.load_model(path)


@pytest.mark.parametrize(
    "again",
    [saved("m.keras"), saved("m.h5"), copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))],
)
def test_a_copy_keeps_them(again, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (model := autoencoder()).fit(X, verbose=0)
    assert logs_of(again(model)) == expected_logs(model)


def test_a_clone_keeps_them():
    model = lk.Model(x := lk.Input((3,)), y := layers.Dense(3)(x))
    model.add_loss(ops.mean(y * y))
    (clone := lk.models.clone_model(model))(X)
    assert float(clone.losses[0]) == pytest.approx(np.mean(np.square(clone(X).numpy())))


def test_a_loss_that_is_added_after_training_counts():
    model = lk.Model(x := lk.Input((3,)), y := layers.Dense(3)(x))
    model.compile("sgd", "mse")
    before = model.evaluate(X, X, 4, verbose=0)
    model.add_loss(ops.mean(y * 0 + 5))
    assert model.evaluate(X, X, 4, verbose=0) == pytest.approx(before + 5)


def test_an_input_from_elsewhere_is_named():
    with pytest.raises(ValueError, match="Input 'other'"):
        autoencoder().add_loss(ops.mean(lk.Input((1,), name="other")))


def test_an_export_holds_only_the_outputs(tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    (model := autoencoder()).export(path := str(tmp_path / "m.onnx"))
    session = onnxruntime.InferenceSession(path)
    (found,) = session.run(None, {session.get_inputs()[0].name: X})
    np.testing.assert_allclose(found, model(X), atol=1e-5)


class Reporting(layers.Dense):
    def call(self, inputs):
        self.add_metric(inputs, name="mean_input")
        return super().call(inputs)


def test_a_layers_metric_is_the_mean_of_each_epoch(tmp_path):
    model = lk.Sequential([Reporting(3)])
    model.compile("sgd", "mse")
    logs = model.fit(X, X, 5, 2, verbose=0, validation_data=(X + 1, X)).history
    assert logs["mean_input"] == pytest.approx([X.mean()] * 2, abs=1e-6)
    assert logs["val_mean_input"] == pytest.approx([X.mean() + 1] * 2, abs=1e-6)
    model.save_weights(path := tmp_path / "m.weights.h5")
    (other := lk.Sequential([Reporting(3)])).load_weights(path)
    np.testing.assert_array_equal(other(X), model(X))
