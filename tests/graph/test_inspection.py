import numpy as np
import pytest

import layerkit as lk
from layerkit import ops


def model_and_step(last=None):
    layers = [lk.layers.Dense(16, name="first"), last or lk.layers.Dense(4, name="second")]
    model = lk.Sequential([lk.Input((8,)), *layers], name="net")

    def step(x):
        with lk.GradientTape() as tape:
            loss = ops.sum(model(x))
        return tape.gradient(loss, model.trainable_weights)

    return model, step


@pytest.mark.parametrize("wrap", [lambda body: body, lk.function], ids=["eager", "compiled"])
def test_a_profile_counts_by_op_and_by_layer(wrap):
    step, x = wrap(model_and_step()[1]), lk.tensor(np.ones((5, 8), "float32"))
    step(x), step(x)
    with lk.profile() as profile:
        step(x), step(x)
    assert profile.by_layer["net/first"].flops == 2 * 2 * (2 * 5 * 8 * 16)  # no input gradient
    products = profile.by_op["matmul"]
    assert products.calls >= 6 and products.gflops > 0
    assert 0 < products.seconds < profile.seconds
    assert "GFLOP/s" in str(profile) and "net/first" in str(profile)


@pytest.fixture
def checking():
    lk.config.check_numerics(True)
    yield
    lk.config.check_numerics(False)


def test_the_first_nan_is_traced_to_its_op_and_layer(checking):
    _, step = model_and_step(lk.layers.Activation(lambda x: ops.log(-ops.exp(x)), name="bad"))
    with pytest.raises(lk.errors.NumericsError, match="log in layer 'net/bad' made a NaN"):
        lk.function(step)(ops.ones((1, 8)))


def test_a_nan_in_a_gradient_or_in_the_data_is_told_apart(checking):
    _, step = model_and_step(lk.layers.Activation(lambda x: 0 * ops.sqrt(0 * x), name="bad"))
    with pytest.raises(lk.errors.NumericsError, match="in the gradient of layer 'net/bad'"):
        step(ops.ones((1, 8)))
    with pytest.raises(lk.errors.NumericsError, match="'net/first' was given a NaN"):
        step(np.full((1, 8), np.nan))
