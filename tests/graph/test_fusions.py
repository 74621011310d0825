"""Each fusion happens, and changes no bit of the values or the gradients."""

import numpy as np
import pytest

import layerkit as lk
from layerkit import layers, ops
from layerkit.core.settings import available_isas

RNG = np.random.default_rng(0)
X = lk.tensor(RNG.standard_normal((3, 6, 7, 19)), "float32")
KERNEL = lk.tensor(RNG.standard_normal((3, 3, 19, 19)), "float32")
BIAS = lk.tensor(RNG.standard_normal(19), "float32")
BATCH_NORM, LAYER_NORM = layers.BatchNormalization(), layers.LayerNormalization()

CASES = {
    "conv": lambda x: ops.tanh(ops.conv(x, KERNEL) + BIAS),
    "conv_transpose": lambda x: ops.relu(BIAS + ops.conv_transpose(x, KERNEL, 2)),
    "fused_batch_norm": lambda x: ops.relu(x + BATCH_NORM(x, training=True)),
    "fused_batch_norm_inference": lambda x: ops.relu(BATCH_NORM(x) + x),
    "fused_layer_norm": lambda x: LAYER_NORM(x + ops.square(x)),
}


def with_gradient(body):
    def step(x):
        with lk.GradientTape() as tape:
            tape.watch(x)
            y = body(x)
        return y, tape.gradient(y, x, y)

    return step


@pytest.mark.parametrize("name", CASES)
def test_fusion(name):
    names = [node.op.name for node in lk.function(CASES[name]).graph(X).nodes]
    assert name in names
    assert not {"add", "relu", "tanh"} & set(names)
    step = with_gradient(CASES[name])
    compiled = lk.function(step)
    compiled(X), compiled(X)
    assert "compiled" in compiled.explain()
    for got, expected in zip(compiled(X), step(X)):
        assert got.numpy().tobytes() == expected.numpy().tobytes()


@pytest.mark.parametrize("follow", [lambda y: ops.max_pool(y, 2), lambda y: ops.conv(y, KERNEL)])
def test_the_gradient_of_a_relu_result_is_not_gated(follow):
    with lk.GradientTape(persistent=True) as tape:
        tape.watch(X)
        y = ops.relu(X)
        z = follow(y)
    by_x, by_y = tape.gradient(z, [X, y])
    assert np.any(by_y.numpy()[y.numpy() == 0] != 0)
    np.testing.assert_array_equal(tape.gradient(z, X), by_x)


@pytest.mark.parametrize("isa", available_isas(), indirect=True)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("channels", "groups"), [(2, 1), (16, 1), (70, 1), (6, 6)])
@pytest.mark.parametrize(("size", "strides"), [(3, 1), (3, 2), (1, 2)])
def test_a_shortcuts_gradient_joins_a_convolutions(size, strides, channels, groups, dtype, isa):
    x = lk.tensor(RNG.standard_normal((5, 9, 10, channels)), dtype)
    filters = 24 if groups == 1 else groups
    kernel = lk.tensor(RNG.standard_normal((size, size, channels // groups, filters)), dtype)
    with lk.GradientTape(persistent=True) as tape:
        tape.watch(x)
        y = ops.relu(x)
        total = ops.sum(ops.square(ops.conv(y, kernel, strides, "same"))) + ops.sum(ops.sin(y))
    with lk.profile() as profile:
        joined = tape.gradient(total, x)
    assert ("relu_gradient" in profile.by_op) == (groups > 1)
    apart, _ = tape.gradient(total, [x, y])  # asking for y's keeps the sum and the gate apart
    np.testing.assert_array_equal(joined, apart)
