"""The three ways of making a model, and copies of them."""

import copy
import cProfile
import functools
import gc
import json
import pickle
import weakref

import numpy as np
import pytest

import layerkit as lk
from layerkit import layers, ops
from layerkit.models import clone_model, model_from_json
from tests.layers.harness import assert_close

X = np.random.default_rng(0).standard_normal((4, 3)).astype("float32")


def sequential():
    return lk.Sequential([lk.Input((3,)), layers.Dense(3, "tanh"), layers.Dense(3)])


def deferred():
    return lk.Sequential([layers.Dense(3, "tanh"), layers.Dense(3)])


def shared_and_nested():
    x, inner, dense = lk.Input((3,)), sequential(), layers.Dense(3)
    return lk.Model(x, {"twice": inner(inner(x)), "both": [dense(x), lk.Sequential([dense])(-x)]})


def with_ops():
    x = lk.Input((3,))
    y = layers.Dense(4)(ops.concatenate([x[:, ::-1] * np.float32([1, 2, 3]), 1 - x], axis=-1))
    left, right = ops.split(y, 2, axis=1)
    return lk.Model(x, ops.reshape(ops.maximum(left, right), (ops.shape(x)[0] * 2, 1)))


class Residual(lk.Model):
    def __init__(self, depth=2, **kwargs):
        super().__init__(**kwargs)
        self.blocks = [layers.Dense(3, "tanh") for _ in range(depth)]

    def call(self, x):
        for block in self.blocks:
            x = x + block(x)
        return x


class Preset(lk.Model):
    def __init__(self, units=2, **kwargs):
        x = lk.Input((3,))
        super().__init__(x, layers.Dense(units)(x), **kwargs)


MAKERS = [sequential, deferred, shared_and_nested, with_ops, Residual, Preset]
OWN_CLASSES = {"Residual": Residual, "Preset": Preset}


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize(
    "remake", [clone_model, lambda x: model_from_json(x.to_json(), OWN_CLASSES)]
)
def test_a_remade_model_has_the_same_structure_and_new_weights(make, remake):
    model = make()
    wanted, twin = model(X), remake(model)
    twin(X)
    assert not np.array_equal(twin.get_weights()[0], model.get_weights()[0])
    twin.set_weights(model.get_weights())
    assert_close(twin(X), wanted, 0)


@pytest.mark.parametrize("make", MAKERS)
def test_a_copy_has_weights_of_its_own(make):
    model = make()
    wanted, twin = model(X), copy.deepcopy(model)
    model.set_weights([0 * x for x in model.get_weights()])
    assert_close(twin(X), wanted, 0)


@pytest.mark.parametrize("make", MAKERS)
def test_a_model_is_freed_with_no_cycle_collection(make):
    model = make()
    model(X)
    weight = weakref.ref(model.weights[0])
    gc.disable()
    try:
        del model
        assert weight() is None
    finally:
        gc.enable()


def test_clone_model_can_swap_layers_and_add_some():
    x = lk.Input((3,))
    model = lk.Model(x, layers.Dense(3)(sequential()(x)))
    same = clone_model(model, clone_function=lambda layer: layer, recursive=True)
    assert same.weights == model.weights and same.layers[1] is not model.layers[1]
    padded = clone_model(model, call_function=lambda layer, x: layers.Dropout(0.1)(layer(x)))
    kinds = [type(layer).__name__ for layer in padded.layers[1:]]
    assert kinds == ["Sequential", "Dropout", "Dense", "Dropout"]


def test_a_sequential_grows_and_shrinks():
    model = lk.Sequential()
    model.add(layers.Dense(5, input_shape=(3,)))
    model.add(last := layers.Dense(7))
    assert (model.input_shape, model.output_shape) == ((None, 3), (None, 7))
    assert model.pop() is last and model.output_shape == (None, 5) and len(model.weights) == 2
    model.add(layers.Dense(1, name="head"))
    assert model(X).shape == (4, 1) and model.get_layer("head") is model.get_layer(index=-1)


@pytest.mark.parametrize("build", [lambda model: model(X), lambda model: model.build((None, 3))])
def test_a_sequential_has_outputs_once_its_shape_is_known(build):
    model = deferred()
    assert not model.built and not hasattr(model, "output")
    build(model)
    features = lk.Model(model.input, [model.layers[0].output, model.output])
    assert_close(features(X), [model.layers[0](X), model(X)], 0)


def test_a_sequential_with_no_input_takes_other_lengths_later():
    model = lk.Sequential([layers.Embedding(4, 2), layers.LSTM(2)])
    assert [model(np.ones((1, steps), "int32")).shape for steps in (3, 6)] == [(1, 2)] * 2


def test_inputs_are_matched_by_key_or_by_name():
    left, right = lk.Input((3,), name="z"), lk.Input((3,), name="a")
    keyed, listed = (lk.Model(x, left - right) for x in ({"z": left, "a": right}, [left, right]))
    for outputs in (keyed({"a": X, "z": 3 * X}), listed({"a": X, "z": 3 * X}), listed([3 * X, X])):
        assert_close(outputs, 2 * X)


def test_other_arguments_of_a_call_are_kept():
    class Mix(layers.Layer):
        def call(self, x, other=None, share=0.0):
            return x + share * other

    x = lk.Input((3,))
    model = lk.Model(x, Mix()(x, other=2 * x, share=0.5))
    config = json.loads(json.dumps(model.get_config()))
    assert_close([model(X), lk.Model.from_config(config, {"Mix": Mix})(X)], [2 * X, 2 * X])


def test_a_model_can_start_in_the_middle_of_another():
    model = sequential()
    assert_close(lk.Model(model.layers[1].input, model.output)(X), model.layers[1](X), 0)


def test_a_layer_in_a_nested_model_can_be_tapped_on_the_path_to_the_output():
    inner = sequential()
    model = lk.Sequential([lk.Input((3,)), layers.Rescaling(2), lk.Sequential([inner])])
    with lk.GradientTape() as tape:
        hidden, outputs = lk.Model(model.inputs, [inner.layers[0].output, model.output])(X)
    assert_close([hidden, outputs], [inner.layers[0](2 * X), model(X)], 0)
    assert_close(tape.gradient(outputs, hidden)[0], inner.layers[1].kernel.numpy().sum(1))


def test_a_thousand_layers():
    y = x = lk.Input((3,))
    for _ in range(1000):
        y = layers.Rescaling(1, 1)(y)
    model, lines = lk.Model(x, y), []
    stack = lk.Sequential(model.layers)
    for each in (stack, model_from_json(model.to_json()), pickle.loads(pickle.dumps(model))):
        assert each(np.zeros((1, 3))).tolist() == [[1000] * 3]
    model.summary(print_fn=lines.append)
    assert len(lines) > 1000


def test_a_subclass_lists_its_layers_and_builds_from_a_shape():
    model = Residual(3)
    assert model.layers == model.blocks and model.weights == []
    model.build((None, 3))
    assert model.count_params() == 36 and model.compute_output_shape((5, 3)) == (5, 3)


@pytest.mark.parametrize("name", ["inputs", "outputs", "input_shape", "output_shape"])
def test_a_subclass_may_use_the_names_of_a_functional_models_attributes(name):
    model = Residual()
    setattr(model, name, (3,))
    model.compile("sgd", "mse")
    model.fit(X, X, verbose=0)
    assert getattr(model, name) == (3,)


@pytest.mark.parametrize("functional", [False, True])
def test_the_clone_of_a_compiled_model_is_compiled_and_shares_no_state(functional):
    model = lk.Sequential([lk.Input((2,)), layers.Dense(1)])
    model = lk.Model(model.inputs, model.outputs) if functional else model
    assert not clone_model(model).compiled
    metric, x = lk.metrics.MeanAbsoluteError(name="gap"), np.ones((4, 2))
    model.compile(lk.optimizers.Adam(0.5), lambda y, guess: (y - guess) ** 2, metrics=[metric])
    clone = clone_model(model)
    assert clone.fit(x, x[:, :1], verbose=0).history.keys() == {"loss", "gap"}
    assert float(clone.optimizer.learning_rate) == 0.5
    assert int(model.optimizer.iterations) == 0 and float(metric.result()) == 0


def test_symbolic_tensors_are_found_in_lists_and_dicts():
    inputs = [lk.Input((2,)), lk.Input((2,)), lk.Input((3,)), lk.Input((), dtype="string")]
    layer = layers.Dense(1)
    model = lk.Model(inputs, layer(inputs[0]))
    assert [model.inputs.index(x) for x in inputs] == [0, 1, 2, 3]
    assert layer.output not in inputs and {layer.output: "head"}[model.outputs[0]] == "head"
    compare = lk.Model(inputs[:2], inputs[0] == inputs[1])
    assert compare([np.array([[1, 2]]), np.array([[1, 3]])]).numpy().tolist() == [[True, False]]


def calls_made_by(action):
    profile = cProfile.Profile()
    result = profile.runcall(action)
    return result, sum(entry.callcount for entry in profile.getstats())


@pytest.mark.parametrize("functional", [False, True])
def test_work_grows_in_line_with_depth_even_with_a_shared_layer(functional):
    def build(depth):
        shared, start = layers.Dense(1), lk.Input((1,))
        stack = [layer for _ in range(depth) for layer in (shared, layers.Identity())]
        if not functional:
            return lk.Sequential([start, *stack])
        return lk.Model(start, functools.reduce(lambda x, layer: layer(x), stack, start))

    def work(depth):
        model, building = calls_made_by(lambda: build(depth))
        uses = (
            clone_model,
            lambda x: x.summary(print_fn=len),
            lambda x: model_from_json(x.to_json()),
        )
        return np.array([building, *(calls_made_by(functools.partial(f, model))[1] for f in uses)])

    work(1)  # which imports what is needed
    assert (work(100) < 11 * work(10)).all()
