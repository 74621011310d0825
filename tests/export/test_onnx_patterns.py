"""The form of an exported graph: few transposes, and the ops that runtimes fuse."""

import collections
import itertools
import math

import numpy as np
import pytest

import layerkit as lk
from layerkit import layers, ops
from layerkit.export.onnx.layout import _stored_axes
from tests.applications.samples import images_for, revive
from tests.export.harness import Exported, assert_exports, normal
from tests.layers.harness import scramble


def between_convolutions(function, sizes=(6, 8)):
    """The kinds of node that a function of feature maps becomes. Its numbers are checked."""
    images = lk.Input((*sizes, 3))
    features = function(layers.Conv2D(4, 3, padding="same")(images))
    scramble(model := lk.Model(images, layers.Conv2D(2, 1)(features)))
    return assert_exports(model, normal(1, 6, 8, 3), normal(2, 6, 8, 3)).kinds


def excited(x):
    gate = layers.Reshape((1, 1, 4))(layers.GlobalAveragePooling2D()(x))
    return x * layers.Conv2D(4, 1, activation="hard_sigmoid")(gate)


def pooled(kind, before=lambda x: x):
    return lambda x: kind(3, 2)(layers.ZeroPadding2D(((0, 1), (2, 1)))(before(x)))


def joined(x):
    return layers.Concatenate()([x, layers.Conv2D(2, 1, activation="gelu")(x)])


# Each function, and the nodes that it must become, besides the two convolutions and transposes.
FORMS = {
    "relu6": (lambda x: layers.ReLU(6.0)(x), "Clip"),
    "capped_relu": (lambda x: layers.ReLU(0.5)(x), "Clip"),
    "clip": (lambda x: ops.clip(ops.hard_tanh(x), -2, 0.5), "Clip"),
    "crossed_bounds": (lambda x: ops.minimum(ops.maximum(x, 1), -1), "Clip"),
    "maximum": (lambda x: ops.maximum(0, x), "Relu"),
    "hard_sigmoid": (ops.hard_sigmoid, "HardSigmoid"),
    "spelt_hard_sigmoid": (lambda x: layers.ReLU(6.0)(x + 3.0) * (1 / 6), "HardSigmoid"),
    "like_hard_sigmoid": (lambda x: ops.relu6(x + 2) / 6, "Add Clip Div"),
    "hard_swish": (ops.hard_swish, "HardSigmoid Mul"),
    "swish": (ops.swish, "Sigmoid Mul"),
    "gelu": (lambda x: ops.gelu(x, False), "Div Erf Add Mul Mul"),
    "prelu": (lambda x: layers.PReLU(shared_axes=[1, 2])(x), "PRelu"),
    "normalized": (lambda x: layers.BatchNormalization()(x), "BatchNormalization"),
    "per_channel": (lambda x: x * np.arange(4.0) + x, "Mul Add"),
    "dense": (lambda x: layers.Dense(5, "relu")(x), "Conv Relu"),
    "excited": (excited, "GlobalAveragePool Conv HardSigmoid Mul"),
    "padded": (lambda x: layers.DepthwiseConv2D(3, 2)(layers.ZeroPadding2D((1, 2))(x)), "Conv"),
    "padded_average": (pooled(layers.AveragePooling2D), "AveragePool"),
    "padded_positive": (pooled(layers.MaxPooling2D, ops.relu), "Relu MaxPool"),
    "padded_negative": (pooled(layers.MaxPooling2D, lambda x: x - 9), "Sub Pad MaxPool"),
    "nearest": (lambda x: layers.UpSampling2D((2, 3))(x), "Resize"),
    "bilinear": (lambda x: layers.UpSampling2D((2, 3), interpolation="bilinear")(x), "Resize"),
    "cropped": (lambda x: layers.Cropping2D((1, 2))(x), "Slice"),
}


@pytest.mark.parametrize(("function", "kinds"), FORMS.values(), ids=FORMS)
def test_the_nodes_are_those_that_runtimes_fuse(function, kinds):
    ends = ["Transpose", "Conv"], ["Conv", "Transpose", "Identity"]
    assert between_convolutions(function) == [*ends[0], *kinds.split(), *ends[1]]


LAYOUT_FREE = {
    "activations": lambda x: ops.selu(x) + ops.softsign(x) * lk.activations.mish(x) + ops.gelu(x),
    "choices": lambda x: ops.where(x > 0, ops.cast(ops.cast(x * 3, "int32") % 2, "float32"), x),
    "joined": joined,
    "split": lambda x: ops.glu(x) + ops.cumsum(x, 1)[..., ::2],
    "reflected": lambda x: ops.pad(x, ((0, 0), (1, 2), (2, 0), (0, 0)), "reflect"),
    "reduced": lambda x: x - ops.max(x, -1, True) * ops.sum(x, 1, True) + ops.max(x, (1, 2), True),
    "rows": lambda x: x * ops.min(x, 2)[:, :, None],
    "gated_by_dense": lambda x: layers.Multiply()([x, layers.Dense(4)(ops.mean(x, (1, 2)))]),
    "groups": lambda x: layers.GroupNormalization(2)(x),
    "multiplier": lambda x: layers.DepthwiseConv2D(1, depth_multiplier=2)(x),
    "separable": lambda x: layers.SeparableConv2D(3, 3, 2, "same", activation="elu")(x),
    "resized": lambda x: layers.Resizing(4, 5, "nearest")(x),
}


@pytest.mark.parametrize("sizes", [(6, 8), (None, None)], ids=str)
@pytest.mark.parametrize("function", LAYOUT_FREE.values(), ids=LAYOUT_FREE)
def test_images_are_transposed_only_at_the_ends(function, sizes):
    assert between_convolutions(function, sizes).count("Transpose") == 2


@pytest.mark.parametrize(
    "function",
    [
        lambda x: layers.UpSampling2D(2, interpolation="bicubic")(x),
        lambda x: layers.Resizing(9, 4, antialias=True)(x),
        lambda x: layers.LayerNormalization()(x) + x,
        lambda x: ops.softmax(x) + ops.transpose(x[:, :, :6], (0, 2, 1, 3))[:, :, :1],
        lambda x: ops.reshape(x, (-1, 12, 8, 2)),
        lambda x: ops.depth_to_space(x, 2),
        lambda x: ops.tile(x, (1, 2, 1, 1)),
    ],
)
def test_what_needs_another_layout_gets_it(function):
    between_convolutions(function)


def test_a_reshape_in_another_layout_moves_the_same_values():
    shapes = [(2, 3, 4), (6, 4), (2, 12), (24,), (2, 1, 3, 4), (1, 2, 3, 2, 2), (4, 6), (3, 8, 1)]
    kept = 0
    for old, new in itertools.product(shapes, repeat=2):
        x = np.arange(math.prod(old)).reshape(old)
        for order in itertools.permutations(range(len(old))):
            if axes := _stored_axes(old, new, order):
                result = x.transpose(np.argsort(order)).reshape([new[axis] for axis in axes])
                np.testing.assert_array_equal(result, x.reshape(new).transpose(axes))
                kept += 1
    assert kept > 300


def test_pixels_are_transposed_once_before_they_are_scaled():
    images = lk.Input((4, 4, 3), dtype="uint8")
    x = layers.Normalization(mean=[1, 2, 3], variance=[4, 5, 6])(layers.Rescaling(0.5)(images))
    model = lk.Model(images, [ops.mean(layers.Conv2D(2, size)(x), (1, 2)) for size in (1, 3)])
    kinds = assert_exports(model, np.arange(96, dtype="uint8").reshape(2, 4, 4, 3)).kinds
    assert kinds[0] == "Transpose" and kinds.count("Transpose") == 1


def test_a_model_that_is_channels_first_has_no_transpose():
    first = {"data_format": "channels_first"}
    stack = [layers.Conv1D(3, 2, activation="swish", **first), layers.BatchNormalization(1)]
    model = lk.Sequential([lk.Input((2, 9)), *stack, layers.MaxPooling1D(**first)])
    assert "Transpose" not in assert_exports(model, normal(2, 2, 9)).kinds


def test_a_transformer_after_a_convolution_goes_back_to_channels_last_once():
    series = lk.Input((None, 3))
    x = layers.Conv1D(4, 2)(series)
    for _ in range(3):
        x = x + layers.Dense(4)(layers.BatchNormalization()(layers.LayerNormalization()(x)))
    scramble(model := lk.Model(series, x))
    assert assert_exports(model, normal(2, 5, 3)).kinds.count("Transpose") == 2


@pytest.mark.parametrize("dropout", [0.0, 0.1])  # which decides what a query with no key gives
@pytest.mark.parametrize("causal", [False, True])
def test_attention_has_one_mask_and_sizes_that_are_constants(dropout, causal):
    steps, mask = lk.Input((None, 4)), lk.Input((1, None), dtype="bool")
    x = steps
    for _ in range(2):
        attention = layers.MultiHeadAttention(2, 3, dropout=dropout)
        x = attention(x, x, attention_mask=mask, use_causal_mask=causal)
    scramble(model := lk.Model([steps, mask], x))
    seen = np.array([[[1, 0, 1]], [[0, 1, 1]], [[0, 0, 0]]], bool)
    graph = assert_exports(model, [normal(3, 3, 4), seen]).proto.graph
    assert collections.Counter(node.op_type for node in graph.node)["Where"] == 1
    constants = {constant.name for constant in graph.initializer}
    of_heads = [x for x in graph.node if x.op_type == "Reshape" and "Add" in x.input[0]]
    assert len(of_heads) == 6 and {node.input[1] for node in of_heads} <= constants


def test_a_clip_keeps_what_is_not_finite():
    x, values = lk.Input((3,)), np.array([[np.nan, np.inf, -np.inf]], "float32")
    model = lk.Model(x, [ops.relu6(x), ops.maximum(x, 1), ops.minimum(x, 1)])
    np.testing.assert_array_equal(Exported(model)(values), model(values))


@pytest.mark.parametrize("name", ["MobileNetV3Small", "EfficientNetB0"])
def test_an_application_is_exported_with_one_transpose(name):
    options = {"weights": None, "input_shape": (33, 36, 3), "classes": 3}
    revive(model := getattr(lk.applications, name)(**options))
    kinds = assert_exports(model, images_for(name, (2, 33, 36, 3))).kinds
    assert kinds.count("Transpose") == 1 and "Pad" not in kinds
