"""What every layer promises, checked for each case in cases/."""

import copy
import json

import numpy as np
import pytest

import layerkit as lk
from layerkit import layers, ops
from layerkit.core.tensor import Tensor
from layerkit.core.trackable import walk
from layerkit.core.tree import flatten, map_nest, pack_like
from layerkit.layers.base.calling import attach_masks
from tests.layers.harness import (
    arrays_for,
    as_arrays,
    assert_close,
    built,
    is_float,
    model_of,
    reset,
)
from tests.layers.table import load_cases

CASES = load_cases()
# These compute nothing, and have tests of their own.
BASES = {"BaseImagePreprocessingLayer", "InputLayer", "Layer", "Wrapper"}


def for_cases(wanted=lambda case: True):
    chosen = [case for case in CASES if wanted(case)]
    return pytest.mark.parametrize("case", chosen, ids=[case.name for case in chosen])


@pytest.fixture
def float64():
    lk.config.set_floatx("float64")
    yield
    lk.config.set_floatx("float32")


def test_every_layer_has_a_case():
    exported = [getattr(layers, name) for name in layers.__all__]
    classes = {x for x in exported if isinstance(x, type) and issubclass(x, layers.Layer)}
    covered = {type(node) for case in CASES for node, _, _ in walk(case.make())}
    assert {cls.__name__ for cls in classes - covered} <= BASES
    assert len({case.name for case in CASES}) == len(CASES)


@for_cases(lambda case: case.reference)
def test_values(case):
    layer, inputs, call = built(case)
    arrays = map_nest(lambda x: x.numpy().astype(float) if is_float(x) else np.array(x), inputs)
    outputs = layer(inputs, **{"training": False, **call})
    assert_close(outputs, case.reference(arrays, *layer.get_weights()))


@for_cases()
def test_symbolic_outputs_match_real_ones(case):
    model = model_of(case)
    for batch in (1, 4):
        outputs = flatten(model(arrays_for(case, batch)))
        assert len(outputs) == len(model.outputs)
        for real, symbolic in zip(outputs, model.outputs):
            assert symbolic.dtype == ("string" if isinstance(real, np.ndarray) else real.dtype)
            assert len(real.shape) == len(symbolic.shape)
            assert all(size in (None, got) for size, got in zip(symbolic.shape, real.shape))
            has_masks = [getattr(x, "_keras_mask", None) is not None for x in (real, symbolic)]
            assert has_masks[0] == has_masks[1]


@for_cases()
def test_config_survives_json(case):
    layer, inputs, call = built(case)
    text = json.dumps(layers.serialize(layer))
    twin = layers.deserialize(json.loads(text))
    assert json.loads(json.dumps(layers.serialize(twin))) == json.loads(text)
    twin.set_weights(layer.get_weights())
    if not case.random:
        assert_close(twin(inputs, **call), layer(inputs, **call), 0)


@for_cases()
def test_saved_and_copied_models_go_on_alike(case, tmp_path):
    model, arrays = model_of(case), arrays_for(case)
    model(arrays, training=True)
    model.save(tmp_path / "model.keras")
    twins = [lk.models.load_model(tmp_path / "model.keras"), copy.deepcopy(model)]
    for training in (True, False):
        wanted = model(arrays, training=training)
        for twin in twins:
            assert_close(twin(arrays, training=training), wanted, 0)


def forward_and_backward(layer, inputs, call):
    sources = [x for x in flatten((inputs, call)) if is_float(x)]
    with lk.GradientTape() as tape:
        tape.watch(sources)
        outputs = flatten(layer(inputs, **{"training": True, **call}))
        terms = [ops.sum(ops.sin(x)) for x in outputs if is_float(x)]
    sources += layer.trainable_weights
    gradients = tape.gradient(sum(terms), sources) if terms and sources else []
    return outputs, [ops.convert_to_tensor(x) for x in gradients if x is not None]


def is_numeric(case):
    return "string" not in [getattr(data, "dtype", None) for data in flatten(case.inputs)]


@for_cases(is_numeric)
def test_compiled_steps_match_eager_ones(case):
    layer, inputs, call = built(case)
    if not all(isinstance(x, Tensor) for x in flatten(copy.deepcopy(layer)(inputs, **call))):
        return  # it gives text
    twin = copy.deepcopy(layer)
    compiled = lk.function(lambda inputs, call: forward_and_backward(twin, inputs, call))
    for _ in range(4):
        assert_close(compiled(inputs, call), forward_and_backward(layer, inputs, call), 0)
    assert_close(twin.weights, layer.weights, 0)
    assert ("compiled" in compiled.explain()) == case.compiles


@for_cases(lambda case: case.gradients and is_numeric(case))
def test_gradients_match_finite_differences(case, float64):
    """Along one random direction for each input and weight, to the first and second order."""
    layer, inputs, call = built(case, "float64")
    leaves, rng = flatten((inputs, call)), np.random.default_rng(2)
    for index, leaf in enumerate(leaves):
        leaves[index] = lk.Variable(leaf) if is_float(leaf) else leaf
    sources = [x for x in leaves if isinstance(x, lk.Variable)] + layer.trainable_weights
    state = [(variable, variable.numpy()) for variable in layer.non_trainable_variables]

    def loss():
        for variable, value in state:  # so that each call draws the same numbers
            variable.assign(value)
        reset(layer)
        values = [x.value if isinstance(x, lk.Variable) else x for x in leaves]
        given, named = pack_like((inputs, call), values)
        outputs = flatten(layer(given, **{"training": True, **named}))
        return sum(ops.sum(ops.sin(x + 0.5)) for x in outputs if is_float(x)) + ops.zeros(())

    def along(function, directions):
        with lk.GradientTape() as tape:
            value = function()
        gradients = tape.gradient(value, sources, unconnected_gradients="zero")
        return [ops.sum(ops.convert_to_tensor(g) * d) for g, d in zip(gradients, directions)]

    def difference(function, moves, step=1e-6):
        starts, values = [source.numpy() for source, _ in moves], []
        for scale in (step, -step, 0):
            for (source, direction), start in zip(moves, starts):
                source.assign(start + scale * direction)
            values += [float(function())] if scale else []
        return (values[0] - values[1]) / (2 * step)

    if not sources:
        return
    directions = [rng.standard_normal(source.shape) for source in sources]
    moves = list(zip(sources, directions))
    for move, slope in zip(moves, along(loss, directions)):
        assert float(slope) == pytest.approx(difference(loss, [move]), rel=1e-5, abs=1e-6)

    def slope():
        return sum(along(loss, directions))

    curvature = float(sum(along(slope, directions)))
    assert curvature == pytest.approx(difference(slope, moves), rel=1e-4, abs=1e-5)


@for_cases(lambda case: case.mask)
def test_masks(case):
    layer, inputs, call = built(case)
    batch, steps = flatten(inputs)[0].shape[:2]
    mask = np.arange(steps) < np.resize([steps - 1, 1, steps], batch)[:, None]

    def first_output(change):
        def masked(x):
            hidden = ~mask.reshape(mask.shape + (1,) * (x.ndim - 2))
            return attach_masks(ops.where(hidden, change(x), x), lk.tensor(mask))

        reset(layer)
        return flatten(layer(map_nest(masked, inputs), **call))[0]

    output = first_output(lambda x: x)
    if case.mask == "keeps":
        np.testing.assert_array_equal(output._keras_mask, mask)
    elif case.mask == "drops":
        assert output._keras_mask is None
    else:
        seen = ... if output._keras_mask is None else np.array(output._keras_mask)
        disturbed = first_output(lambda x: 1 - 2 * x)
        assert_close(disturbed.numpy()[seen], output.numpy()[seen])


@for_cases(lambda case: case.random)
def test_training_draws_afresh(case):
    layer, inputs, call = built(case)
    draws = [as_arrays(layer(inputs, **{**call, "training": True}))[0] for _ in range(6)]
    assert any(not np.array_equal(draws[0], draw) for draw in draws)
