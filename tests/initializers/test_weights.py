"""Activations, initializers, regularizers and constraints."""

import json
import pickle

import numpy as np
import pytest
from scipy import special

import layerkit as lk
from layerkit import activations, constraints, initializers, regularizers

X = np.linspace(-7, 7, 24).reshape(4, 6)
SELU = 1.0507009873554805 * np.where(X > 0, X, 1.6732632423543772 * np.expm1(X))
ACTIVATIONS = {
    "linear": X,
    "relu": np.maximum(X, 0),
    "relu6": np.clip(X, 0, 6),
    "leaky_relu": np.where(X > 0, X, 0.2 * X),
    "elu": np.where(X > 0, X, np.expm1(X)),
    "selu": SELU,
    "gelu": X * special.ndtr(X),
    "swish": X * special.expit(X),
    "mish": X * np.tanh(np.logaddexp(0, X)),
    "sigmoid": special.expit(X),
    "hard_sigmoid": np.clip(X / 6 + 0.5, 0, 1),
    "softmax": special.softmax(X, -1),
    "log_softmax": special.log_softmax(X, -1),
    "softsign": X / (1 + abs(X)),
    "exponential": np.exp(X),
    "glu": X[:, :3] * special.expit(X[:, 3:]),
}


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations_by_name(name):
    function = activations.get(name)
    np.testing.assert_allclose(function(X), ACTIVATIONS[name], rtol=1e-9, atol=1e-12)
    assert activations.deserialize(activations.serialize(function)) is function


def test_relu_with_all_its_options():
    got = activations.relu([-2.0, 0.5, 1.5, 9.0], negative_slope=0.5, max_value=3, threshold=1)
    assert got.tolist() == [-1.5, -0.25, 1.5, 3]


def test_activations_work_on_symbolic_tensors():
    inputs = lk.Input((6,))
    model = lk.Model(inputs, activations.softmax(activations.mish(inputs)))
    np.testing.assert_allclose(model(X), special.softmax(ACTIVATIONS["mish"], -1), atol=1e-6)


@pytest.mark.parametrize(
    "family", [initializers, regularizers, constraints], ids=lambda m: m.__name__
)
def test_every_class_has_an_alias_and_a_config(family):
    for name in family.__all__:
        if isinstance(getattr(family, name), type):
            made = family.get(name)
            config = json.loads(json.dumps(family.serialize(made)))
            for copy in (family.deserialize(config), pickle.loads(pickle.dumps(made))):
                assert type(copy) is getattr(family, name)
                assert copy.get_config() == made.get_config()
    assert family.get(None) is None
    with pytest.raises(ValueError, match="nonesuch"):
        family.get("nonesuch")


@pytest.mark.parametrize(
    "initializer, variance",
    [
        (initializers.GlorotUniform(1), 2 / (360 + 540)),
        (initializers.GlorotNormal(1), 2 / (360 + 540)),
        (initializers.HeUniform(1), 2 / 360),
        (initializers.HeNormal(1), 2 / 360),
        (initializers.LecunNormal(1), 1 / 360),
        (initializers.LecunUniform(1, input_axes=[2], output_axes=[3]), 1 / 40),
        (initializers.VarianceScaling(3, "fan_out", "untruncated_normal", 1), 3 / 540),
        (initializers.RandomNormal(seed=1), 0.05**2),
        (initializers.RandomUniform(seed=1), 0.1**2 / 12),
        (initializers.TruncatedNormal(0, 1, seed=1), 0.7737),
    ],
)
def test_variances(initializer, variance):
    assert np.mean(np.square(initializer((3, 3, 40, 60)))) == pytest.approx(variance, rel=0.03)


@pytest.mark.parametrize("shape", [(7, 7), (5, 33), (3, 3, 4, 5), (1, 1)])
def test_orthogonal(shape):
    matrix = initializers.Orthogonal(2.0, seed=0)(shape, "float64").numpy().reshape(-1, shape[-1])
    gram = matrix @ matrix.T if len(matrix) < shape[-1] else matrix.T @ matrix
    np.testing.assert_allclose(gram, 4 * np.eye(len(gram)), atol=1e-11)


def test_only_a_whole_number_seed_repeats():
    for seed, repeats in ((3, True), (None, False), (lk.random.SeedGenerator(3), False)):
        initializer = initializers.GlorotUniform(seed)
        assert np.array_equal(initializer((4, 4)), initializer((4, 4))) == repeats


def test_constants():
    assert initializers.Constant(np.array([1, 2]))((2, 2), "int32").tolist() == [[1, 2], [1, 2]]
    assert initializers.Identity(3)((2, 3)).tolist() == [[3, 0, 0], [0, 3, 0]]
    assert initializers.Constant(0.1)((), "float64").item() == 0.1


W = np.array([[3.0, 0.0], [-4.0, 1.0]])


@pytest.mark.parametrize(
    "function, wanted",
    [
        (regularizers.L1(0.5), 4),
        (regularizers.L2(0.5), 13),
        (regularizers.L1L2(1, 2), 60),
        (regularizers.OrthogonalRegularizer(1, "columns"), 0.8),
        (constraints.NonNeg(), [[3, 0], [0, 1]]),
        (constraints.MaxNorm(2.5), [[1.5, 0], [-2, 1]]),
        (constraints.UnitNorm(), [[0.6, 0], [-0.8, 1]]),
        (constraints.MinMaxNorm(2, 3, rate=0.5), [[2.4, 0], [-3.2, 1.5]]),
    ],
)
def test_penalties_and_projections(function, wanted):
    np.testing.assert_allclose(function(W), wanted, rtol=1e-6)


@pytest.mark.parametrize(
    "action, words",
    [
        (lambda: regularizers.L2(-1), "negative"),
        (lambda: regularizers.L1("a"), "finite number"),
        (lambda: initializers.VarianceScaling(mode="in"), "fan_in"),
        (lambda: initializers.Orthogonal()((3,)), "two or more axes"),
        (lambda: initializers.Identity()((3, 3, 3)), "matrices"),
    ],
)
def test_refusals(action, words):
    with pytest.raises(lk.errors.LayerkitError, match=words):
        action()
