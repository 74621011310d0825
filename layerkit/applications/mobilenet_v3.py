"""MobileNet V3, which adds squeeze-and-excite and hard swish to V2's blocks."""

import functools
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from layerkit import layers
from layerkit.applications.architecture import Architecture, ImageShape, Options, build
from layerkit.applications.blocks import Blocks, Features, channels, padded, rounded_width
from layerkit.applications.constructors import constructor, options_in
from layerkit.applications.imagenet_utils import decode_predictions
from layerkit.applications.mobilenet import RELU6, checked_alpha
from layerkit.applications.mobilenet_v2 import NORMALIZATION
from layerkit.applications.pixels import keep_pixels as preprocess_input
from layerkit.applications.published import CHECKSUMS, PublishedFile, in_folder
from layerkit.core.exports import export as _export
from layerkit.core.validation import one_of
from layerkit.models.model import Model

__all__ = ["MobileNetV3Large", "MobileNetV3Small", "decode_predictions", "preprocess_input"]

_RELU = Blocks(("", "_bn", None), NORMALIZATION, layers.ReLU)
_SWISH = replace(_RELU, activation=functools.partial(layers.Activation, "hard_swish"))


class _Block(NamedTuple):
    expansion: float
    filters: int
    size: int
    strides: int
    excites: bool
    style: Blocks


_SMALL = (
    _Block(1, 16, 3, 2, True, _RELU),
    _Block(72 / 16, 24, 3, 2, False, _RELU),
    _Block(88 / 24, 24, 3, 1, False, _RELU),
    _Block(4, 40, 5, 2, True, _SWISH),
    *[_Block(6, 40, 5, 1, True, _SWISH)] * 2,
    *[_Block(3, 48, 5, 1, True, _SWISH)] * 2,
    _Block(6, 96, 5, 2, True, _SWISH),
    *[_Block(6, 96, 5, 1, True, _SWISH)] * 2,
)
_LARGE = (
    _Block(1, 16, 3, 1, False, _RELU),
    _Block(4, 24, 3, 2, False, _RELU),
    _Block(3, 24, 3, 1, False, _RELU),
    _Block(3, 40, 5, 2, True, _RELU),
    *[_Block(3, 40, 5, 1, True, _RELU)] * 2,
    _Block(6, 80, 3, 2, False, _SWISH),
    _Block(2.5, 80, 3, 1, False, _SWISH),
    *[_Block(2.3, 80, 3, 1, False, _SWISH)] * 2,
    *[_Block(6, 112, 3, 1, True, _SWISH)] * 2,
    _Block(6, 160, 5, 2, True, _SWISH),
    *[_Block(6, 160, 5, 1, True, _SWISH)] * 2,
)


@dataclass(frozen=True)
class MobileNetV3(Architecture):
    blocks: tuple[_Block, ...]
    head_filters: int
    alpha: float = 1.0
    minimalistic: bool = False
    dropout_rate: float = 0.2
    include_preprocessing: bool = True

    summary = (
        "a small network that a search designed for phones (Howard and others, 2019). There are "
        "weights for an `alpha` of 1 and, unless it is minimalistic, of 0.75."
    )
    pixels = "It takes pixels from 0 to 255, or without its preprocessing from -1 to 1."
    folder = "mobilenet_v3"

    @property
    def style(self) -> Blocks:
        return _RELU if self.minimalistic else _SWISH

    def features(self, images: Features, options: Options) -> Features:
        x = layers.Rescaling(1 / 127.5, -1.0)(images) if self.include_preprocessing else images
        x = self.style.unit(x, "conv", 16, 3, 2)
        for number, block in enumerate(self.blocks):
            block = block._replace(filters=rounded_width(block.filters * self.alpha))
            if self.minimalistic:
                block = block._replace(size=3, excites=False, style=_RELU)
            x = _inverted_residual(x, number, block)
        return self.style.unit(x, "conv_1", 6 * channels(x))

    def classify(self, x: Features, options: Options) -> Features:
        x = layers.GlobalAveragePooling2D(keepdims=True)(x)
        filters = rounded_width(self.head_filters * max(self.alpha, 1))
        x = self.style.activate(layers.Conv2D(filters, 1, name="conv_2")(x))
        if self.dropout_rate:
            x = layers.Dropout(self.dropout_rate)(x)
        x = layers.Flatten()(layers.Conv2D(options.classes, 1, name="logits")(x))
        return layers.Activation(options.classifier_activation, name="predictions")(x)

    def image_shape(self, options: Options) -> ImageShape:
        """Even with its classifier, it takes images of any size."""
        return super().image_shape(options._replace(include_top=False))

    def published_file(self, include_top: bool) -> PublishedFile:
        one_of(
            'with weights="imagenet", alpha', self.alpha, [1] if self.minimalistic else [0.75, 1]
        )
        kind = self.name.removeprefix("MobileNetV3").lower() + "_minimalistic" * self.minimalistic
        key = f"mobilenet_v3_{kind}_224_{self.alpha}"
        name = f"weights_{key}_float{'' if include_top else '_no_top_v2'}.h5"
        return PublishedFile(in_folder(self.folder, name), CHECKSUMS[key][not include_top])


def _inverted_residual(x: Features, number: int, block: _Block) -> Features:
    name, style = f"expanded_conv_{number}" if number else "expanded_conv", block.style
    width = rounded_width(channels(x) * block.expansion)
    y = style.unit(x, f"{name}_expand", width) if number else x
    y, padding = padded(y, block.size, block.strides, f"{name}_depthwise_pad")
    y = style.depthwise(y, block.size, block.strides, padding, name=f"{name}_depthwise")
    y = style.normalize_and_activate(y, f"{name}_depthwise")
    if block.excites:
        y = _excited(y, f"{name}_squeeze_excite")
    y = style.unit(y, f"{name}_project", block.filters, linear=True)
    keeps_shape = block.strides == 1 and block.filters == channels(x)
    return layers.Add(name=f"{name}_add")([x, y]) if keeps_shape else y


def _excited(x: Features, name: str) -> Features:
    gate = layers.GlobalAveragePooling2D(keepdims=True, name=f"{name}_avg_pool")(x)
    gate = layers.Conv2D(rounded_width(channels(x) / 4), 1, name=f"{name}_conv")(gate)
    gate = layers.ReLU(name=f"{name}_relu")(gate)
    gate = layers.Conv2D(channels(x), 1, name=f"{name}_conv_1")(gate)
    return layers.Multiply(name=f"{name}_mul")([x, RELU6()(gate + 3.0) * (1 / 6)])


def _arguments(
    architecture: MobileNetV3,
    input_shape: Any = None,
    alpha: float = 1.0,
    minimalistic: bool = False,
    include_top: bool = True,
    weights: Any = "imagenet",
    input_tensor: Any = None,
    classes: int = 1000,
    pooling: str | None = None,
    dropout_rate: float = 0.2,
    classifier_activation: Any = "softmax",
    include_preprocessing: bool = True,
    name: str | None = None,
) -> Model:
    chosen = replace(architecture, alpha=checked_alpha(alpha), minimalistic=bool(minimalistic))
    chosen = replace(chosen, dropout_rate=dropout_rate, include_preprocessing=include_preprocessing)
    return build(chosen, options_in(locals()))


MobileNetV3Small = constructor(
    "MobileNetV3Small", _arguments, MobileNetV3("MobileNetV3Small", _SMALL, 1024)
)
"""Makes the image classifier MobileNetV3Small, which was trained at 224 by 224 pixels."""
MobileNetV3Large = constructor(
    "MobileNetV3Large", _arguments, MobileNetV3("MobileNetV3Large", _LARGE, 1280)
)
"""Makes the image classifier MobileNetV3Large, which was trained at 224 by 224 pixels."""

_export(__name__)
