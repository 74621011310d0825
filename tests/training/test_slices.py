"""`predict` takes a large batch in slices only where that changes no result."""

import numpy as np
import pytest

import layerkit as lk
from layerkit import layers, ops

X = np.random.default_rng(0).random((22, 128, 128, 3), "float32")


def convnet(middle=lambda x: x, shape=X.shape[1:]):
    image = lk.Input(shape)
    x = layers.BatchNormalization()(layers.Conv2D(64, 1, activation="relu")(image))
    x = middle(layers.GlobalAveragePooling2D()(x))
    return lk.Model(image, {"pooled": x, "scores": layers.Dense(3, activation="softmax")(x * 2)})


def with_calls(function):
    with lk.profile() as profile:
        result = function()
    return result, sum(cost.calls for name, cost in profile.by_op.items() if name.endswith("conv"))


@pytest.fixture(autouse=True)
def two_threads(threads):
    threads(2)


@pytest.mark.parametrize(
    "predict",
    [
        lambda model: model.predict(X, verbose=0),
        lambda model: model.predict(X, batch_size=11, verbose=0),
        lambda model: model.predict_on_batch(X),
        lambda model: model.predict(
            lk.data.Dataset.from_tensor_slices((X, X[:, 0])).batch(22), verbose=0
        ),
        lambda model: model.predict(iter([X]), verbose=0),
    ],
)
def test_slices_give_the_whole_batchs_bits(predict):
    model = convnet()
    got, calls = with_calls(lambda: predict(model))
    assert calls == 6
    for name, wanted in model(X).items():
        np.testing.assert_array_equal(got[name], wanted)


def test_a_nested_model_of_unknown_sizes_is_sliced():
    model = lk.Sequential([lk.Input((None, None, 3)), lk.Sequential([layers.Conv2D(8, 1)])])
    assert with_calls(lambda: model.predict(X, verbose=0))[1] == 3


class Centred(layers.ReLU):
    def call(self, x):
        return x - ops.mean(x, 0)


@pytest.mark.parametrize(
    "middle",
    [
        lambda x: layers.Softmax(axis=0)(x),
        lambda x: layers.Softmax(axis=-2)(x),
        lambda x: layers.UnitNormalization(axis=[0, 1])(x),
        lambda x: layers.BatchNormalization()(x, training=True),
        lambda x: layers.BatchNormalization()(x, True),
        lambda x: layers.Activation(lambda y: y - ops.mean(y, 0))(x),
        lambda x: layers.Lambda(lambda y: y - ops.mean(y, 0))(x),
        lambda x: Centred()(x),
        lambda x: lk.Sequential([Centred()])(x),
        lambda x: x - ops.mean(x, 0, keepdims=True),
    ],
)
def test_a_model_that_mixes_rows_sees_the_whole_batch(middle):
    model = convnet(middle)
    got, calls = with_calls(lambda: model.predict(X, verbose=0))
    assert calls == 1
    np.testing.assert_array_equal(got["pooled"], model(X)["pooled"])


def test_a_later_change_to_a_layer_is_followed():
    model = convnet(lambda x: layers.Activation("relu", name="middle")(x))
    model.predict(X, verbose=0)
    model.get_layer("middle").activation = lambda y: y - ops.mean(y, 0)
    np.testing.assert_array_equal(model.predict(X, verbose=0)["pooled"], model(X)["pooled"])
