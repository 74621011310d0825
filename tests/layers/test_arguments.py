"""Arguments and inputs that are easily got wrong, across the families of layers."""

import copy
import sys
import types

import numpy as np
import pytest

import layerkit as lk
from layerkit import errors, layers as L, ops
from layerkit.core.tree import flatten, map_nest
from tests.layers.harness import assert_close, built
from tests.layers.table import load_cases

X = np.ones((2, 4, 3), "float32")
OF_FLOATS = [c for c in load_cases() if all(data.dtype == "float" for data in flatten(c.inputs))]


@pytest.mark.parametrize("case", OF_FLOATS, ids=[case.name for case in OF_FLOATS])
def test_bytes_give_what_floats_give(case):
    layer, inputs, call = built(case)
    rng = np.random.default_rng(0)
    pixels = map_nest(lambda x: rng.integers(0, 256, x.shape, "uint8"), inputs)
    wanted = copy.deepcopy(layer)(map_nest(np.float32, pixels), training=True, **call)
    got = flatten(layer(pixels, training=True, **call))
    assert_close([np.array(y, "float32") for y in got], wanted)


def test_penalties_on_bytes_do_not_wrap():
    assert float(lk.regularizers.L2(1)(np.array([200], "uint8"))) == 40000


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (lambda: L.Dense(2, trainable="False"), "trainable"),
        (lambda: setattr(L.Dense(2), "trainable", "False"), "trainable"),
        (lambda: lk.Sequential([], "False"), "trainable"),
        (lambda: L.Layer().add_weight((1,), trainable="False"), "trainable"),
        (lambda: L.Dense(2, None, "False"), "use_bias"),
        (lambda: L.LSTM(2, return_sequences="no"), "return_sequences"),
        (lambda: L.Embedding(2, 2, mask_zero="0"), "mask_zero"),
        (lambda: L.BatchNormalization(renorm_clipping={"rmin": 3, "rmax": 0.5}), "above 'rmax'"),
        (lambda: L.BatchNormalization(renorm_clipping={"dmax": -1}), "dmax"),
        (lambda: lk.constraints.MinMaxNorm(2, 1), "above max_value"),
        (lambda: lk.constraints.MaxNorm(-1), "negative"),
    ],
)
def test_mistakes_are_named(action, words):
    with pytest.raises(errors.ArgumentError, match=words):
        action()


@pytest.mark.parametrize(
    "stack",
    [
        lambda n: [L.Dense(n, "softmax")],
        lambda n: [L.Conv1D(n, 1, activation="log_softmax")],
        lambda n: [L.EinsumDense("abc,cd->abd", (None, n), "softmax")],
        lambda n: [L.Dense(n), L.Activation("softmax")],
        lambda n: [L.Flatten(), L.Dense(n), L.Softmax()],
    ],
)
def test_a_softmax_over_one_unit_gets_advice(stack):
    lk.Sequential(stack(2))(X)
    with pytest.warns(errors.LayerkitWarning, match="softmax over one value"):
        lk.Sequential(stack(1))(X)


@pytest.mark.parametrize(
    "make",
    [
        lambda **k: L.TimeDistributed(L.Dense(2), **k),
        lambda **k: L.SpectralNormalization(L.Dense(2), **k),
        lambda **k: L.Bidirectional(L.GRU(2), **k),
        lambda **k: L.RNN([L.GRUCell(2)], **k),
        lambda **k: L.GRU(2, **k),
        lambda **k: lk.Sequential([L.Dense(2)], **k),
    ],
)
def test_a_wrapper_that_is_made_frozen_is_not_trained_within_a_model(make):
    model = lk.Sequential([lk.Input((4, 3)), make(trainable=False)])
    assert model.weights and not model.trainable_weights
    assert not lk.models.clone_model(model).trainable_weights


def test_a_layer_that_was_unfrozen_within_a_frozen_wrapper_stays_so():
    wrapper = L.TimeDistributed(L.Dense(2), trainable=False)
    wrapper.layer.trainable = True
    twin = L.deserialize(L.serialize(wrapper))
    assert twin.layer.trainable and not twin.trainable


@pytest.mark.parametrize("stateful", [False, True])
def test_a_stacked_cell_that_states_one_size_has_a_bare_state(stateful):
    class Sums(L.Layer):
        state_size = 3

        def call(self, x, states):
            return x + states[0], x + states[0]

    layer = L.RNN([Sums(), L.GRUCell(2)], return_state=True, stateful=stateful)
    _, own, built_in = layer(X)
    assert own.numpy().tolist() == [[4] * 3] * 2 and isinstance(built_in, list)


def of_keras(name, module, *bases, **members):
    return type(name, bases, {"__module__": f"keras.src.{module}", **members})


KerasLayer = of_keras("Layer", "layers.layer", __call__=lambda self, x: x, state_size=1, call=len)
KerasL2 = of_keras("L2", "regularizers", __call__=len, get_config=lambda self: {"l2": 5.0})


def test_one_of_kerass_stateless_objects_becomes_layerkits():
    def relu(x):
        raise AssertionError

    relu.__module__ = "keras.src.activations.activations"
    layer = L.Dense(2, relu, kernel_initializer="ones", kernel_regularizer=KerasL2())
    assert ops.sum(layer(-X)) == 0 and layer.losses == [30]


@pytest.mark.parametrize(
    "action",
    [
        lambda: lk.Sequential([KerasLayer()]),
        lambda: L.TimeDistributed(KerasLayer()),
        lambda: L.Bidirectional(KerasLayer()),
        lambda: L.SpectralNormalization(KerasLayer()),
        lambda: L.RNN([KerasLayer()]),
        lambda: L.Lambda(KerasLayer()),
        lambda: L.Dense(2, KerasLayer()),
        lambda: L.Dense(2, kernel_regularizer=type("Mine", (KerasL2,), {})()),
        lambda: L.Dense(2)(of_keras("KerasTensor", "backend")()),
        lambda: lk.Model(*[of_keras("KerasTensor", "backend")()] * 2),
        lambda: lk.models.clone_model(KerasLayer()),
    ],
)
def test_any_other_is_refused_by_name(action):
    with pytest.raises(errors.DTypeError, match=r"keras's (Layer|L2|KerasTensor).*Import it"):
        action()


def test_a_layer_of_kerass_within_a_model_is_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "keras.src", types.ModuleType("keras.src"))
    model = lk.Model()
    model.blocks = [KerasLayer()]
    with pytest.raises(errors.DTypeError, match="keras's Layer"):
        model.get_weights()
