"""ResNet with the normalization and the activation before each convolution."""

from dataclasses import dataclass

from layerkit import layers
from layerkit.applications.architecture import Architecture, Options
from layerkit.applications.blocks import Blocks, Features
from layerkit.applications.constructors import constructor, usual_arguments
from layerkit.applications.imagenet_utils import decode_predictions
from layerkit.applications.pixels import scale_to_signed_unit as preprocess_input
from layerkit.applications.resnet import DEPTHS, NORMALIZATION, WIDTHS, first_pool
from layerkit.core.exports import export as _export

__all__ = ["ResNet50V2", "ResNet101V2", "ResNet152V2", "decode_predictions", "preprocess_input"]

_BLOCKS = Blocks(normalization=NORMALIZATION)


@dataclass(frozen=True)
class ResNetV2(Architecture):
    depths: tuple[int, ...]

    summary = "a residual network with pre-activation (He and others, 2016)."
    folder = "resnet"

    def features(self, images: Features, options: Options) -> Features:
        x = layers.ZeroPadding2D(3, name="conv1_pad")(images)
        x = first_pool(layers.Conv2D(64, 7, 2, name="conv1_conv")(x))
        for (stage, width), depth in zip(WIDTHS.items(), self.depths):
            for number in range(1, depth + 1):
                strides = 2 if number == depth and stage != "conv5" else 1
                x = _bottleneck(x, f"{stage}_block{number}", width, strides, number == 1)
        return _BLOCKS.normalize_and_activate(x, "post")


def _bottleneck(x: Features, name: str, width: int, strides: int, projects: bool) -> Features:
    y = _BLOCKS.normalize_and_activate(x, f"{name}_preact")
    if projects:
        x = layers.Conv2D(4 * width, 1, name=f"{name}_0_conv")(y)
    elif strides > 1:
        x = layers.MaxPooling2D(1, strides)(x)
    y = layers.ZeroPadding2D(1, name=f"{name}_2_pad")(_BLOCKS.unit(y, f"{name}_1", width))
    y = _BLOCKS.unit(y, f"{name}_2", width, 3, strides, "valid")
    y = layers.Conv2D(4 * width, 1, name=f"{name}_3_conv")(y)
    return layers.Add(name=f"{name}_out")([x, y])


ResNet50V2 = constructor("ResNet50V2", usual_arguments, ResNetV2("resnet50v2", DEPTHS[50]))
"""Makes the image classifier ResNet50V2, which was trained at 224 by 224 pixels."""
ResNet101V2 = constructor("ResNet101V2", usual_arguments, ResNetV2("resnet101v2", DEPTHS[101]))
"""Makes the image classifier ResNet101V2, which was trained at 224 by 224 pixels."""
ResNet152V2 = constructor("ResNet152V2", usual_arguments, ResNetV2("resnet152v2", DEPTHS[152]))
"""Makes the image classifier ResNet152V2, which was trained at 224 by 224 pixels."""

_export(__name__)
