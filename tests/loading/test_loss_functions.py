"""A function given to add_loss is code, which no file holds."""

import copy
import pickle

import numpy as np
import pytest

import layerkit as lk

X = np.ones((2, 1), "float32")


class Penalised(lk.layers.Dense):
    def build(self, shape):
        super().build(shape)
        self.add_loss(lambda: 3 * lk.ops.sum(self.kernel))


def loaded(path):
    return lk.models.load_model(path, {"Penalised": Penalised})


@pytest.mark.parametrize("name", ["m.keras", "m.h5"])
def test_a_loaded_model_has_no_loss_until_each_function_is_back(tmp_path, name):
    path, layer = tmp_path / name, Penalised(1, kernel_initializer="ones", name="own")
    model = lk.Sequential([lk.Input((1,)), layer])
    model.compile("sgd", "mse")
    model.save(path)
    assert loaded(path).evaluate(X, X, verbose=0) == 3

    layer.add_loss(lambda: 2.0)
    model.save(path)
    loaded(path).save(path)  # which must not forget it
    twin = loaded(path)
    assert twin.predict(X, verbose=0).tolist() == X.tolist()
    with pytest.raises(lk.errors.StateError, match="'own' was loaded or copied without"):
        twin.fit(X, X, verbose=0)
    twin.layers[0].add_loss(lambda: 2.0)
    assert twin.evaluate(X, X, verbose=0) == 5


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x)), lk.models.clone_model]
)
def test_a_copy_neither_drops_a_function_nor_penalises_the_originals_weights(duplicate):
    model = lk.Sequential([lk.Input((1,)), lk.layers.Dense(1)])
    model.add_loss(lambda: lk.ops.sum(model.weights[0]))
    twin = duplicate(model)
    with pytest.raises(lk.errors.StateError, match="add_loss again"):
        twin.compute_loss()
    twin.add_loss(lambda: 2.0)
    assert float(twin.compute_loss()) == 2


class WithMethod(lk.layers.Dense):
    def build(self, shape):
        super().build(shape)
        self.add_loss(self.penalty)

    def penalty(self):
        return lk.ops.sum(self.kernel)


def test_a_method_goes_with_its_layer():
    model = lk.Sequential([lk.Input((1,)), WithMethod(1)])
    for twin in (copy.deepcopy(model), lk.models.clone_model(model)):
        twin.weights[0].assign([[7.0]])
        assert list(map(float, twin.losses)) == [7]
