"""ResNet, with bottleneck blocks."""

import functools
from dataclasses import dataclass

from layerkit import layers
from layerkit.applications.architecture import Architecture, Options
from layerkit.applications.blocks import Blocks, Features
from layerkit.applications.constructors import constructor, usual_arguments
from layerkit.applications.imagenet_utils import decode_predictions
from layerkit.applications.pixels import center_as_bgr as preprocess_input
from layerkit.core.exports import export as _export

__all__ = ["ResNet50", "ResNet101", "ResNet152", "decode_predictions", "preprocess_input"]

# The number of blocks in each stage, by the number of layers.
DEPTHS = {50: (3, 4, 6, 3), 101: (3, 4, 23, 3), 152: (3, 8, 36, 3)}
WIDTHS = {"conv2": 64, "conv3": 128, "conv4": 256, "conv5": 512}
NORMALIZATION = functools.partial(layers.BatchNormalization, epsilon=1.001e-5)
_BLOCKS = Blocks(normalization=NORMALIZATION, use_bias=True)


@dataclass(frozen=True)
class ResNet(Architecture):
    depths: tuple[int, ...]

    summary = "a residual network (He and others, 2015)."
    folder = "resnet"

    def features(self, images: Features, options: Options) -> Features:
        x = layers.ZeroPadding2D(3, name="conv1_pad")(images)
        x = first_pool(_BLOCKS.unit(x, "conv1", 64, 7, 2, "valid"))
        for (stage, width), depth in zip(WIDTHS.items(), self.depths):
            x = _bottleneck(x, f"{stage}_block1", width, 1 if stage == "conv2" else 2, True)
            for number in range(2, depth + 1):
                x = _bottleneck(x, f"{stage}_block{number}", width, 1, False)
        return x


def first_pool(x: Features) -> Features:
    return layers.MaxPooling2D(3, 2, name="pool1_pool")(
        layers.ZeroPadding2D(1, name="pool1_pad")(x)
    )


def _bottleneck(x: Features, name: str, width: int, strides: int, projects: bool) -> Features:
    shortcut = _BLOCKS.unit(x, f"{name}_0", 4 * width, 1, strides, linear=True) if projects else x
    x = _BLOCKS.unit(x, f"{name}_1", width, 1, strides)
    x = _BLOCKS.unit(x, f"{name}_2", width, 3)
    x = _BLOCKS.unit(x, f"{name}_3", 4 * width, linear=True)
    return _BLOCKS.activate(layers.Add(name=f"{name}_add")([shortcut, x]), f"{name}_out")


ResNet50 = constructor("ResNet50", usual_arguments, ResNet("resnet50", DEPTHS[50]))
"""Makes the image classifier ResNet50, which was trained at 224 by 224 pixels."""
ResNet101 = constructor("ResNet101", usual_arguments, ResNet("resnet101", DEPTHS[101]))
"""Makes the image classifier ResNet101, which was trained at 224 by 224 pixels."""
ResNet152 = constructor("ResNet152", usual_arguments, ResNet("resnet152", DEPTHS[152]))
"""Makes the image classifier ResNet152, which was trained at 224 by 224 pixels."""

_export(__name__)
