"""The steps from which the tables of the Inception families are written."""

import functools
from collections.abc import Callable, Sequence

from layerkit import layers
from layerkit.applications.blocks import Blocks, Features, WindowSize, concatenate

Step = Callable[[Features], Features]

BLOCKS = Blocks(("", "_bn", "_ac"), functools.partial(layers.BatchNormalization, scale=False))


def apply_steps(steps: Sequence[Step], x: Features) -> Features:
    for step in steps:
        x = step(x)
    return x


def conv(
    filters: int, size: WindowSize = 1, padding: str = "same", name: str | None = None
) -> Step:
    return lambda x: BLOCKS.unit(x, name, filters, size, 1, padding)


def strided_conv(filters: int) -> Step:
    return lambda x: BLOCKS.unit(x, None, filters, 3, 2, "valid")


def strided_max(x: Features) -> Features:
    return layers.MaxPooling2D(3, 2)(x)


def average(x: Features) -> Features:
    return layers.AveragePooling2D(3, 1, "same")(x)


def mixed(name: str | None, *branches: Sequence[Step]) -> Step:
    """Runs each branch on the same input, and joins their channels."""
    return lambda x: concatenate([apply_steps(branch, x) for branch in branches], name)


def mixed_squares(name: str, pointwise: int, pooled: int) -> Step:
    """The block with 5 by 5 and 3 by 3 windows, given the filters of its other two branches."""
    wide, deep = [conv(48), conv(64, 5)], [conv(64), conv(96, 3), conv(96, 3)]
    return mixed(name, [conv(pointwise)], wide, deep, [average, conv(pooled)])


STEM = [
    *(strided_conv(32), conv(32, 3, "valid"), conv(64, 3), strided_max),
    *(conv(80), conv(192, 3, "valid"), strided_max),
]
