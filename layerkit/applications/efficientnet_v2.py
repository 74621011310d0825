"""EfficientNet V2, whose first stages have full convolutions in place of depthwise ones."""

import functools
from dataclasses import dataclass, replace
from typing import Any

from layerkit import layers
from layerkit.applications.architecture import Options, build
from layerkit.applications.blocks import Features, channel_axis, channels, nearest_width
from layerkit.applications.constructors import constructor, options_in
from layerkit.applications.efficient_blocks import BLOCKS, CompoundScaled, Stage
from layerkit.applications.imagenet_utils import decode_predictions
from layerkit.applications.pixels import RGB_DEVIATION, RGB_MEAN, keep_pixels as preprocess_input
from layerkit.applications.published import in_folder
from layerkit.core.exports import export as _export
from layerkit.models.model import Model

__all__ = [
    *("EfficientNetV2B0", "EfficientNetV2B1", "EfficientNetV2B2", "EfficientNetV2B3"),
    *("EfficientNetV2S", "EfficientNetV2M", "EfficientNetV2L"),
    "decode_predictions",
    "preprocess_input",
]

# Each stage's strides and expansion, and whether it is fused.
_KINDS = [(1, 1, True), (2, 4, True), (2, 4, True), (2, 4, False), (1, 6, False), (2, 6, False)]
_KINDS += [(1, 6, False)]
# The stem's filters, each stage's blocks, and each stage's filters.
_TABLES = {
    "b": (32, (1, 2, 2, 3, 5, 8), (16, 32, 48, 96, 112, 192)),
    "s": (24, (2, 4, 4, 6, 9, 15), (24, 48, 64, 128, 160, 256)),
    "m": (24, (3, 5, 5, 7, 14, 18, 5), (24, 48, 80, 160, 176, 304, 512)),
    "l": (32, (4, 7, 7, 10, 19, 25, 7), (32, 64, 96, 192, 224, 384, 640)),
}


@dataclass(frozen=True, kw_only=True)
class EfficientNetV2(CompoundScaled):
    stem_filters: int
    standardizes: bool  # whether it was trained on standardized channels, or on -1 to 1
    include_preprocessing: bool = True

    summary = "a successor of EfficientNet that trains faster (Tan and Le, 2021)."
    pixels = (
        "It takes pixels from 0 to 255. Without their preprocessing, B0 to B3 take channels that "
        "are standardized by ImageNet's statistics, and the others take pixels from -1 to 1."
    )
    folder, round_width = "efficientnet_v2", nearest_width
    style = replace(
        BLOCKS, normalization=functools.partial(layers.BatchNormalization, momentum=0.9)
    )

    def features(self, images: Features, options: Options) -> Features:
        x = images
        if self.include_preprocessing and self.standardizes and channels(x) == 3:
            variance = [deviation**2 for deviation in RGB_DEVIATION]
            x = layers.Normalization(channel_axis(), RGB_MEAN, variance)(
                layers.Rescaling(1 / 255)(x)
            )
        elif self.include_preprocessing:
            x = layers.Rescaling(1 / 128, -1)(x)
        x = self.style.unit(x, "stem", self.filters(self.stem_filters), 3, 2)
        return self.after_stem(x, sum(stage.depth for stage in self.stages))

    def depthwise(self, x: Features, name: str, size: int, strides: int) -> Features:
        return self.style.depthwise(x, size, strides, "same", name=f"{name}_dwconv2")

    def published_path(self, include_top: bool) -> str:
        return in_folder(self.folder, f"{self.name}{'' if include_top else '_notop'}.h5")


def _scaled(variant: str, size: int, width: float = 1.0, depth: float = 1.0) -> EfficientNetV2:
    stem_filters, depths, widths = _TABLES[variant[0]]
    stages = [
        Stage(blocks, filters, strides, expansion, fused=fused)
        for blocks, filters, (strides, expansion, fused) in zip(depths, widths, _KINDS)
    ]
    name, standardizes = f"efficientnetv2-{variant}", variant[0] == "b"
    return EfficientNetV2(
        name, stages, width, depth, size=size, stem_filters=stem_filters, standardizes=standardizes
    )


def _arguments(
    architecture: EfficientNetV2,
    include_top: bool = True,
    weights: Any = "imagenet",
    input_tensor: Any = None,
    input_shape: Any = None,
    pooling: str | None = None,
    classes: int = 1000,
    classifier_activation: Any = "softmax",
    include_preprocessing: bool = True,
    name: str | None = None,
) -> Model:
    chosen = replace(architecture, include_preprocessing=include_preprocessing)
    return build(chosen, options_in(locals()))


EfficientNetV2B0 = constructor("EfficientNetV2B0", _arguments, _scaled("b0", 224))
"""Makes the image classifier EfficientNetV2B0, which was trained at 224 by 224 pixels."""
EfficientNetV2B1 = constructor("EfficientNetV2B1", _arguments, _scaled("b1", 240, 1.0, 1.1))
"""Makes the image classifier EfficientNetV2B1, which was trained at 240 by 240 pixels."""
EfficientNetV2B2 = constructor("EfficientNetV2B2", _arguments, _scaled("b2", 260, 1.1, 1.2))
"""Makes the image classifier EfficientNetV2B2, which was trained at 260 by 260 pixels."""
EfficientNetV2B3 = constructor("EfficientNetV2B3", _arguments, _scaled("b3", 300, 1.2, 1.4))
"""Makes the image classifier EfficientNetV2B3, which was trained at 300 by 300 pixels."""
EfficientNetV2S = constructor("EfficientNetV2S", _arguments, _scaled("s", 384))
"""Makes the image classifier EfficientNetV2S, which was trained at 384 by 384 pixels."""
EfficientNetV2M = constructor("EfficientNetV2M", _arguments, _scaled("m", 480))
"""Makes the image classifier EfficientNetV2M, which was trained at 480 by 480 pixels."""
EfficientNetV2L = constructor("EfficientNetV2L", _arguments, _scaled("l", 480))
"""Makes the image classifier EfficientNetV2L, which was trained at 480 by 480 pixels."""

_export(__name__)
