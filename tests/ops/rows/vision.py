from functools import partial

import numpy as np

from layerkit import ops
from layerkit.core.dispatch import apply
from layerkit.core.variable import Variable
from layerkit.ops.nn import normalization, pooling
from layerkit.ops.nn.convolution import convolve, convolve_transposed, transposed_window
from layerkit.ops.nn.normalization import BLEND_MOMENTS
from layerkit.ops.nn.windows import Window
from tests.ops import image_reference as reference
from tests.ops.table import row


def images(draw, least, channels):
    """A batch of images that are at least `least` large."""
    return (draw.long(0, 2), *[draw.size(size, size + 4) for size in least], channels)


def convolved(window, least=None, groups=1, most=(9, 35), transposed=False):
    def inputs(draw):
        each, filters = draw.size(int(groups > 1), most[0]), groups * draw.size(0, most[1])
        x = draw.normal(*images(draw, least or window, groups * each))
        return [x, draw.normal(*window, *((filters, each) if transposed else (each, filters)))]

    return inputs


def with_options(name, label, inputs, **options):
    functions = (partial(getattr(module, name), **options) for module in (ops, reference))
    row(f"{name}-{label}", *functions, inputs, tolerance=4e-6)


with_options("conv", "1d", convolved((4,), (7,), most=(35, 70)), dilation_rate=2)
with_options("conv", "same", convolved((3, 3), (1, 1)), padding="same")
with_options("conv", "strided", convolved((3, 1), (1, 2)), strides=(2, 3), padding="same")
with_options("conv", "3d-grouped", convolved((2, 1, 3), groups=2, most=(3, 9)), strides=(1, 2, 2))
with_options(
    "conv_transpose", "same", convolved((3, 4), (1, 1), transposed=True), strides=2, padding="same"
)
with_options(
    "conv_transpose", "padded", convolved((2,), transposed=True), strides=3, output_padding=1
)


def depthwise(copies):
    def inputs(draw):
        channels = draw.size(1, 35 // copies)
        return [draw.normal(*images(draw, (3, 2), channels)), draw.normal(3, 2, channels, copies)]

    return inputs


with_options("depthwise_conv", "same", depthwise(1), padding="same", strides=(1, 2))
with_options("depthwise_conv", "copies", depthwise(3))
row(
    "separable_conv",
    partial(ops.separable_conv, strides=2),
    lambda x, first, second: reference.conv(reference.depthwise_conv(x, first, 2), second),
    lambda d: [d.normal(2, 5, 6, 3), d.normal(2, 3, 3, 2), d.normal(1, 1, 6, 4)],
)

WINDOW = Window((2, 3), (1, 1), "valid", (1, 1))
for name, activation, groups in [("relu", partial(np.maximum, 0), 1), ("tanh", np.tanh, 19)]:
    row(
        f"conv-bias-{name}",
        lambda x, k, b, name=name, groups=groups: convolve(x, k, WINDOW, groups, b, name),
        lambda x, k, b, activation=activation: activation(reference.conv(x, k) + b),
        lambda d, groups=groups: [
            d.normal(*images(d, (2, 3), groups)),
            d.normal(2, 3, 1, 19),
            d.normal(19),
        ],
    )
row(
    "conv_transpose-bias-tanh",
    lambda x, k, b: convolve_transposed(x, k, transposed_window(WINDOW, None), b, "tanh"),
    lambda x, k, b: np.tanh(reference.conv_transpose(x, k) + b),
    lambda d: [d.normal(*images(d, (1, 1), 2)), d.normal(2, 3, 5, 2), d.normal(5)],
)

# Few filters take dot products, and 16 or 32 channels a tile of their own.
for channels, filters in [(8, 1), (16, 2), (37, 3), (32, 7)]:
    for label, options in [("same", {"padding": "same"}), ("dilated", {"dilation_rate": (1, 2)})]:
        with_options(
            "conv",
            f"{channels}-to-{filters}-{label}",
            lambda d, c=channels, f=filters: [
                d.normal(*images(d, (2, 5), c)),
                d.normal(2, 3, c, f),
            ],
            **options,
        )
row(
    "conv-relu-conv",
    lambda x, k: ops.conv(ops.relu(x), k, strides=2),
    lambda x, k: reference.conv(np.maximum(x, 0), k, 2),
    lambda d: [d.distinct(*images(d, (2, 3), 19)), d.normal(2, 3, 19, 5)],
)
row(
    "conv-relu-pool",
    lambda x, k: ops.max_pool(convolve(x, k, WINDOW, activation="relu"), 2, 1),
    lambda x, k: reference.max_pool(np.maximum(reference.conv(x, k), 0), 2, 1, "valid"),
    lambda d: [d.normal(*images(d, (3, 4), 2)), d.normal(2, 3, 2, 19)],
)

for label, size, strides, padding in [
    ("tiled", (2, 2), None, "valid"),
    ("overlapping", (3, 2), (2, 1), "same"),
    ("gaps", (2,), (3,), "same"),
    ("padded-tiles", (2, 3, 3), None, "same"),
]:
    for name in ("max_pool", "average_pool"):
        row(
            f"{name}-{label}",
            partial(getattr(ops, name), pool_size=size, strides=strides, padding=padding),
            partial(getattr(reference, name), size=size, strides=strides, padding=padding),
            lambda d, size=size: [d.distinct(*images(d, size, d.size(0, 35)))],
        )
POOL = pooling.pool_window(2, 3, 2, "same")
row(
    "max_pool-without-winners",
    lambda x: apply(pooling.MAX_POOL, (x,), (POOL,)),
    lambda x: reference.max_pool(x, 3, 2, "same"),
    lambda d: [d.distinct(2, 4, 5, 3)],
)
row(
    "pool_winners",
    lambda x: apply(
        pooling.POOL_WINNERS,
        (x * 2, apply(pooling.MAX_POOL_WITH_WINNERS, (-x,), (POOL,))[1]),
        (POOL,),
    ),
    lambda x: -2 * reference.max_pool(-x, 3, 2, "same"),
    lambda d: [d.distinct(2, 4, 5, 19)],
)
for name, reduce in [("max", np.max), ("average", np.mean)]:
    row(
        f"adaptive_{name}_pool",
        partial(getattr(ops, f"adaptive_{name}_pool"), output_size=(3, 2)),
        partial(reference.adaptive_pool, sizes=(3, 2), reduce=reduce),
        lambda d: [d.distinct(2, d.size(1, 8), d.size(1, 6), 3)],
    )


def rows_and_vectors(count, least=0):
    def inputs(draw):
        length = draw.size(least, 35)
        x = draw.normal(draw.long(1, 12), 5, length) + 1
        return [x, *[draw.uniform(0.5, 2, length) for _ in range(count)]]

    return inputs


row(
    "batch_norm",
    lambda *inputs: apply(normalization.BATCH_NORM, inputs, (0.01,)),
    lambda x, gamma, beta: [
        reference.normalized(x, (0, 1), 0.01) * gamma + beta,
        x.mean((0, 1)),
        x.var((0, 1)),
    ],
    rows_and_vectors(2),
)
row(
    "batch_normalization",
    lambda x, mean, variance, *others: ops.batch_normalization(x, mean, variance, -1, *others),
    lambda x, mean, variance, offset, scale: (x - mean) / np.sqrt(variance + 1e-3) * scale + offset,
    rows_and_vectors(4),
)
row(
    "layer_normalization",
    partial(ops.layer_normalization, epsilon=0.01),
    lambda x, gamma, beta: reference.normalized(x, (2,), 0.01) * gamma + beta,
    rows_and_vectors(2),
)
row(
    "layer_normalization-middle-axes",
    partial(ops.layer_normalization, axis=[2, 1], epsilon=0.01),
    lambda x, gamma: reference.normalized(x, (1, 2), 0.01) * gamma[..., None],
    lambda d: [d.normal(2, 3, 4, 5), d.normal(3, 4)],
)
row(
    "rms_normalization",
    partial(ops.rms_normalization, epsilon=0.01),
    lambda x, scale: reference.normalized(x, (2,), 0.01, centres=False) * scale,
    rows_and_vectors(1),
)


def blended(moving_mean, moving_variance, mean, variance):
    averages = [Variable(moving_mean), Variable(moving_variance)]
    apply(BLEND_MOMENTS, (*averages, mean, variance), (0.9,))
    return [average.value for average in averages]


row(
    "blend_moments",
    blended,
    lambda *v: [0.9 * v[0] + 0.1 * v[2], 0.9 * v[1] + 0.1 * v[3]],
    lambda d: list(d.normal(4, d.long())),
    order=0,
    symbolic=False,
)
