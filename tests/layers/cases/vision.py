from functools import partial

import numpy as np

from layerkit import layers
from tests.layers.table import case, floats
from tests.ops import image_reference as plain

IMAGES = {1: (7,), 2: (5, 4), 3: (3, 4, 3)}


def add(name, rank, *args, reference, label="", channels=4, extra=None, **options):
    name = name.format(f"{rank}D")
    make = partial(getattr(layers, name), *args, **options)
    case(name + label, make, floats(*IMAGES[rank], channels), reference=reference, **extra or {})


for rank in IMAGES:
    axes, sizes = tuple(range(1, rank + 1)), (2,) * rank
    add(
        "Conv{}",
        rank,
        6,
        2,
        2,
        "same",
        groups=2,
        activation="tanh",
        reference=lambda x, k, b: np.tanh(plain.conv(x, k, 2, "same") + b),
    )
    add(
        "Conv{}Transpose",
        rank,
        2,
        3,
        2,
        "same",
        reference=lambda x, k, b: plain.conv_transpose(x, k, 2, "same") + b,
    )
    add("MaxPooling{}", rank, reference=lambda x: plain.max_pool(x, 2))
    add(
        "AveragePooling{}",
        rank,
        3,
        2,
        "same",
        reference=lambda x: plain.average_pool(x, 3, 2, "same"),
    )
    add(
        "GlobalMaxPooling{}",
        rank,
        keepdims=True,
        reference=partial(np.max, axis=axes, keepdims=True),
    )
    add(
        "GlobalAveragePooling{}",
        rank,
        reference=partial(np.mean, axis=axes),
        extra={"mask": "uses"} if rank == 1 else None,
    )
    add(
        "AdaptiveMaxPooling{}",
        rank,
        2,
        reference=partial(plain.adaptive_pool, sizes=sizes, reduce=np.max),
    )
    add(
        "AdaptiveAveragePooling{}",
        rank,
        2,
        reference=partial(plain.adaptive_pool, sizes=sizes, reduce=np.mean),
    )

for rank in (1, 2):
    add(
        "DepthwiseConv{}",
        rank,
        3,
        depth_multiplier=2,
        reference=lambda x, k, b: plain.depthwise_conv(x, k) + b,
    )
    add(
        "SeparableConv{}",
        rank,
        3,
        2,
        padding="same",
        dilation_rate=2,
        activation="sigmoid",
        reference=lambda x, d, p, b: (
            1 / (1 + np.exp(-plain.conv(plain.depthwise_conv(x, d, 1, "same", 2), p) - b))
        ),
    )

add(
    "Conv{}",
    1,
    3,
    3,
    label="-causal",
    padding="causal",
    dilation_rate=2,
    use_bias=False,
    reference=lambda x, k: plain.conv(x, k, 1, "causal", 2),
)
add(
    "Conv{}",
    2,
    3,
    2,
    label="-channels_first",
    data_format="channels_first",
    activation="relu",
    reference=lambda x, k, b: np.moveaxis(
        np.maximum(plain.conv(np.moveaxis(x, 1, -1), k) + b, 0), -1, 1
    ),
)
add(
    "MaxPooling{}",
    2,
    label="-channels_first",
    data_format="channels_first",
    reference=lambda x: np.moveaxis(plain.max_pool(np.moveaxis(x, 1, -1), 2), -1, 1),
)


def batch_norm(x, gamma, beta, mean, variance, *_):
    return (x - mean) / np.sqrt(variance + 1e-3) * gamma + beta


def group_norm(x, gamma, beta):
    return (
        plain.normalized(x.reshape(len(x), -1, 2, 3), (1, 3), 1e-3).reshape(x.shape) * gamma + beta
    )


case(
    "BatchNormalization",
    layers.BatchNormalization,
    floats(3, 4),
    reference=batch_norm,
    mask="keeps",
)
case(
    "BatchNormalization-plain-axis",
    partial(layers.BatchNormalization, 1, center=False, scale=False),
    floats(3, 4),
)
case(
    "BatchNormalization-renorm",
    partial(layers.BatchNormalization, renorm=True),
    floats(4),
    reference=batch_norm,
    gradients=False,
)
case(
    "LayerNormalization",
    layers.LayerNormalization,
    floats(3, 4),
    mask="keeps",
    reference=lambda x, gamma, beta: plain.normalized(x, (2,), 1e-3) * gamma + beta,
)
case(
    "LayerNormalization-axes",
    partial(layers.LayerNormalization, [1, 2], center=False),
    floats(3, 4, 2),
    reference=lambda x, gamma: plain.normalized(x, (1, 2), 1e-3) * gamma[..., None],
)
case(
    "GroupNormalization",
    partial(layers.GroupNormalization, 2),
    floats(3, 2, 6),
    reference=group_norm,
)
case(
    "RMSNormalization",
    layers.RMSNormalization,
    floats(3, 4),
    reference=lambda x, scale: plain.normalized(x, (2,), 1e-6, centres=False) * scale,
)
case(
    "UnitNormalization",
    layers.UnitNormalization,
    floats(3, 4),
    mask="keeps",
    reference=lambda x: x / np.linalg.norm(x, axis=-1, keepdims=True),
)
case(
    "SpectralNormalization",
    lambda: layers.SpectralNormalization(layers.Dense(3)),
    floats(4),
    reference=lambda x, kernel, _, bias: x @ kernel + bias,
    gradients=False,
)
