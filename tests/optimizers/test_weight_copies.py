"""State that belongs with the weights: moving averages, and what is spared from decay."""

import numpy as np
import pytest

import layerkit as lk
from layerkit import layers, optimizers
from tests.training.helpers import assert_same_weights, last_logs, table

COPYING = [
    lambda: optimizers.SGD(1e-6, use_ema=True),
    lambda: optimizers.Adagrad(1e-6, use_ema=True),
    lambda: optimizers.ScheduleFreeAdamW(1e-6),
]


def chain(value, optimizer=None):
    model = lk.Sequential([lk.Input((4,)), layers.Dense(1), layers.Dense(1)])
    model.set_weights([np.full_like(weight, value) for weight in model.get_weights()])
    if optimizer is not None:
        model.compile(optimizer, "mse")
    return model


@pytest.mark.parametrize("make", COPYING)
def test_a_layer_that_is_unfrozen_later_keeps_its_weights(make):
    model = chain(1, make())
    for trainable in (False, True):
        model.layers[0].trainable = trainable
        last_logs(model, *table())
    assert_same_weights(model, chain(1), 1e-2)


@pytest.mark.parametrize("make", COPYING)
@pytest.mark.parametrize("way", ["set", "load", "reopen and load", "set and reopen"])
def test_replaced_weights_are_not_brought_back(make, way, tmp_path):
    def reopened(model):
        model.save(tmp_path / "model.keras")
        return lk.models.load_model(tmp_path / "model.keras")

    model = chain(1, make())
    last_logs(model, *table())
    model = reopened(model) if way.startswith("reopen") else model
    if "set" in way:
        model.set_weights(chain(2).get_weights())
    else:
        chain(2).save_weights(tmp_path / "other.weights.h5")
        model.load_weights(tmp_path / "other.weights.h5")
    model = reopened(model) if way.endswith("reopen") else model
    last_logs(model, *table())
    assert_same_weights(model, chain(2), 1e-2)


def test_an_average_that_was_saved_with_its_weights_goes_on(tmp_path):
    model = chain(1, optimizers.SGD(0.01, use_ema=True))
    for _ in range(3):
        model.train_on_batch(*table())
    model.save(tmp_path / "model.keras")
    loaded = lk.models.load_model(tmp_path / "model.keras")
    for each in (model, loaded):
        last_logs(each, *table(), shuffle=False)
    assert_same_weights(model, loaded)


@pytest.mark.parametrize("epochs", [0, 1])
@pytest.mark.parametrize("by_name", [False, True])
@pytest.mark.parametrize("name", ["model.keras", "model.h5"])
def test_exclusions_from_weight_decay_are_saved(epochs, by_name, name, tmp_path):
    model = chain(1, optimizers.AdamW(0.1, weight_decay=0.5))
    spared = {"var_names": ["bias"]} if by_name else {"var_list": [model.layers[1].bias]}
    model.optimizer.exclude_from_weight_decay(**spared)
    last_logs(model, *table(), epochs=epochs)
    model.save(tmp_path / name)
    loaded = lk.models.load_model(tmp_path / name)
    for each in (model, loaded):
        last_logs(each, *table(), shuffle=False)
    assert_same_weights(model, loaded)
