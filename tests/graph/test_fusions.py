"""Each fusion happens, and changes no bit of the values or the gradients."""

import numpy as np
import pytest

import layerkit as lk
from layerkit import layers, ops
from layerkit.core.settings import available_isas
from layerkit.ops.nn.convolution import convolve
from layerkit.ops.nn.windows import Window

RNG = np.random.default_rng(0)
X = lk.tensor(RNG.standard_normal((3, 11, 12, 19)), "float32")
KERNEL = lk.tensor(RNG.standard_normal((3, 3, 19, 19)), "float32")
BIAS = lk.tensor(RNG.standard_normal(19), "float32")
BATCH_NORM, LAYER_NORM = layers.BatchNormalization(), layers.LayerNormalization()

BATCH_NORM.build(X.shape)
for weight in BATCH_NORM.weights:
    weight.assign(RNG.uniform(0.5, 2, 19))
SAME = Window((3, 3), (1, 1), "same", (1, 1))


def depthwise(x, **options):
    return ops.depthwise_conv(x, KERNEL[..., :1], padding="same", **options)


PRODUCTS = {
    "fused_conv-plain": lambda x: ops.conv(x, KERNEL[:1], padding="same"),
    "fused_conv-winograd": lambda x: ops.conv(x, KERNEL, padding="same"),
    "fused_conv-pointwise": lambda x: ops.conv(x, KERNEL[:1, :1]),
    "fused_conv-sliding": depthwise,
    "fused_conv-depthwise": lambda x: depthwise(x, dilation_rate=2),
    "fused_conv_transpose": lambda x: ops.conv_transpose(x, KERNEL, padding="same"),
    "fused_matmul": lambda x: x @ KERNEL[0, 0],
    "fused_batch_norm": lambda x: BATCH_NORM(x, training=True),
    "fused_batch_norm_inference": BATCH_NORM,
}
ENDINGS = {
    "relu": lambda y, x: ops.relu(y),
    "relu6": lambda y, x: ops.relu6(y),
    "silu": lambda y, x: ops.silu(y),
    "sum": lambda y, x: x + y,
    "sum-relu6": lambda y, x: ops.relu6(y + x),
    "sum-gelu": lambda y, x: ops.gelu(y + x, False),
}
CASES = {
    f"{name}-{ending}": lambda x, product=product, end=end: end(product(x), x)
    for name, product in PRODUCTS.items()
    for ending, end in ENDINGS.items()
}
CASES |= {
    f"{name}-whole": lambda x, product=product: ops.hard_silu(BATCH_NORM(product(x) + BIAS) + x)
    for name, product in PRODUCTS.items()
    if "norm" not in name
}
CASES |= {
    "fused_conv-tanh": lambda x: ops.tanh(ops.conv(x, KERNEL) + BIAS),
    "fused_conv-thin": lambda x: ops.sigmoid(ops.conv(x, KERNEL[..., :2]) + BIAS[:2]),
    "fused_conv-relu-first": lambda x: ops.relu(
        x + BATCH_NORM(convolve(x, KERNEL, SAME, 1, BIAS, "relu"))
    ),
    "fused_conv_transpose-strided": lambda x: ops.relu(BIAS + ops.conv_transpose(x, KERNEL, 2)),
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
    assert [
        each for each in names if each not in ("read", "reshape", "square", "blend_moments")
    ] == [name.partition("-")[0]]
    for step in (CASES[name], with_gradient(CASES[name])):
        compiled = lk.function(step)
        compiled(X), compiled(X)
        assert "compiled" in compiled.explain()
        for got, expected in zip(compiled(X), step(X)):
            assert got.numpy().tobytes() == expected.numpy().tobytes()


@pytest.mark.parametrize("activation", [ops.relu6, ops.silu, ops.hard_silu, ops.gelu])
def test_a_norms_gradient_works_out_the_activations_input_again(activation):
    step = with_gradient(lambda x: activation(BATCH_NORM(x, training=True)))
    compiled = lk.function(step)
    names = {node.op.name for node in compiled.graph(X).nodes}
    assert names - {"read", "blend_moments", "stop_gradient"} == {
        "fused_batch_norm",
        "fused_batch_norm_gradient",
    }
    compiled(X), compiled(X)
    np.testing.assert_array_equal(compiled(X)[1], step(X)[1])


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
    assert "relu_gradient" not in profile.by_op
    apart, _ = tape.gradient(total, [x, y])  # asking for y's keeps the sum and the gate apart
    np.testing.assert_array_equal(joined, apart)


def assert_same_bits(compiled, body, x):
    compiled(x), compiled(x)
    assert "compiled" in compiled.explain()
    assert compiled(x).numpy().tobytes() == body(x).numpy().tobytes()


@pytest.mark.parametrize("convolution", [ops.conv, ops.depthwise_conv])
@pytest.mark.parametrize("strides", [1, 2])
@pytest.mark.parametrize("pads", [((0, 1), (0, 1)), ((4, 2), (1, 5))])
def test_padding_joins_a_convolution(convolution, strides, pads):
    def body(x):
        kernel = KERNEL if convolution is ops.conv else KERNEL[..., :1]
        return convolution(ops.pad(x, ((0, 0), *pads, (0, 0))), kernel, strides)

    compiled = lk.function(body)
    if strides == 2 or pads[0] == (0, 1):  # wide padding makes plain sums cheaper than Winograd's
        assert [node.op.name for node in compiled.graph(X).nodes if not node.is_view] == ["conv"]
    assert_same_bits(compiled, body, X)


@pytest.mark.parametrize("isa", available_isas(), indirect=True)
@pytest.mark.parametrize(
    ("size", "strides", "pad"), [(3, 1, 1), (3, 2, 0), (5, 2, 2), (3, 1, 9), (7, 1, 3)]
)
def test_an_expansion_joins_its_depthwise_convolution(size, strides, pad, isa, threads):
    block = lk.Sequential(
        [
            layers.Conv2D(75, 1),
            layers.BatchNormalization(),
            layers.ReLU(6.0),
            layers.ZeroPadding2D(pad),
            layers.DepthwiseConv2D(size, strides, bias_initializer="normal"),
            layers.BatchNormalization(gamma_initializer="normal"),
            layers.Activation("swish"),
        ]
    )
    x = lk.tensor(RNG.standard_normal((2, 61, 59, 5)), "float32")
    block(x)
    compiled = lk.function(block)
    names = {node.op.name for node in compiled.graph(x).nodes}
    assert names - {"read", "reshape"} == {"fused_expansion_and_depthwise"}
    for count in (1, 5):
        threads(count)
        assert_same_bits(compiled, block, x)
