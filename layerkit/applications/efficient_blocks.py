"""What both versions of EfficientNet are built from."""

import functools
import math
import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from layerkit import initializers, layers
from layerkit.applications.architecture import Architecture, Options, predictions
from layerkit.applications.blocks import Blocks, Features, channels, laid_out

BLOCKS = Blocks(
    ("_conv", "_bn", "_activation"),
    activation=functools.partial(layers.Activation, "swish"),
    initializer=initializers.VarianceScaling(2.0, "fan_out"),
)
_BRANCH_DROPOUT = 0.2  # what the rate rises to, from none in the first block


class Stage(NamedTuple):
    depth: int
    filters: int
    strides: int
    expansion: int
    size: int = 3
    fused: bool = False  # whether one full convolution expands, in place of a depthwise one


@dataclass(frozen=True)
class CompoundScaled(Architecture):
    """A table of stages, made wider and deeper by two factors."""

    stages: Sequence[Stage]
    width: float = 1.0
    depth: float = 1.0
    dropout: float = 0.2

    style: ClassVar[Blocks]
    round_width: ClassVar[Callable[[float], int]]

    def depthwise(self, x: Features, name: str, size: int, strides: int) -> Features:
        raise NotImplementedError

    def filters(self, unscaled: int) -> int:
        return type(self).round_width(unscaled * self.width)

    def repeats(self, stage: Stage) -> int:
        return math.ceil(stage.depth * self.depth)

    def after_stem(self, x: Features, dropout_span: int) -> Features:
        """The rate at which branches are dropped reaches its top after `dropout_span` blocks."""
        blocks = [
            (f"block{number}{letter}", stage if letter == "a" else stage._replace(strides=1))
            for number, stage in enumerate(self.stages, 1)
            for letter in string.ascii_lowercase[: self.repeats(stage)]
        ]
        for place, (name, stage) in enumerate(blocks):
            y = self._branch(x, name, stage)
            if stage.strides == 1 and channels(y) == channels(x):
                if rate := _BRANCH_DROPOUT * place / dropout_span:
                    y = layers.Dropout(rate, (None, 1, 1, 1), name=f"{name}_drop")(y)
                y = layers.Add(name=f"{name}_add")([y, x])
            x = y
        return self.style.unit(x, "top", self.filters(1280))

    def _branch(self, x: Features, name: str, stage: Stage) -> Features:
        style, filters, wide = (
            self.style,
            self.filters(stage.filters),
            stage.expansion * channels(x),
        )
        if stage.fused and stage.expansion == 1:
            return style.unit(x, f"{name}_project", filters, stage.size, stage.strides)
        if stage.fused:
            y = style.unit(x, f"{name}_expand", wide, stage.size, stage.strides)
        else:
            y = style.unit(x, f"{name}_expand", wide) if stage.expansion > 1 else x
            y = style.normalize_and_activate(
                self.depthwise(y, name, stage.size, stage.strides), name
            )
            y = _excited(y, f"{name}_se", channels(x) // 4)
        return style.unit(y, f"{name}_project", filters, linear=True)

    def classify(self, x: Features, options: Options) -> Features:
        x = layers.Dropout(self.dropout, name="top_dropout")(self.pool(x, "avg"))
        initializer = initializers.VarianceScaling(1 / 3, "fan_out", "uniform")
        return predictions(x, options, kernel_initializer=initializer)


def _excited(x: Features, name: str, narrow: int) -> Features:
    gate = layers.GlobalAveragePooling2D(name=f"{name}_squeeze")(x)
    gate = layers.Reshape(laid_out(1, 1, channels(x)), name=f"{name}_reshape")(gate)
    for unit, filters, kind in (("reduce", narrow, "swish"), ("expand", channels(x), "sigmoid")):
        gate = BLOCKS.conv(gate, filters, activation=kind, use_bias=True, name=f"{name}_{unit}")
    return layers.Multiply(name=f"{name}_excite")([x, gate])
