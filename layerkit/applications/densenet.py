"""DenseNet, in which each block reads the outputs of all blocks before it."""

from dataclasses import dataclass

from layerkit import layers
from layerkit.applications.architecture import Architecture, Options
from layerkit.applications.blocks import Blocks, Features, channels, concatenate
from layerkit.applications.constructors import constructor, usual_arguments
from layerkit.applications.imagenet_utils import decode_predictions
from layerkit.applications.pixels import standardize_rgb as preprocess_input
from layerkit.applications.resnet import NORMALIZATION
from layerkit.core.exports import export as _export

__all__ = ["DenseNet121", "DenseNet169", "DenseNet201", "decode_predictions", "preprocess_input"]

_BLOCKS = Blocks(normalization=NORMALIZATION)
_GROWTH = 32  # the channels that each block adds


@dataclass(frozen=True)
class DenseNet(Architecture):
    depths: tuple[int, ...]

    summary = "a densely connected network (Huang and others, 2017)."
    folder = "densenet"

    def features(self, images: Features, options: Options) -> Features:
        x = _BLOCKS.unit(layers.ZeroPadding2D(3)(images), "conv1", 64, 7, 2, "valid")
        x = layers.MaxPooling2D(3, 2, name="pool1")(layers.ZeroPadding2D(1)(x))
        for stage, depth in enumerate(self.depths, 2):
            if stage > 2:
                x = _halved(x, f"pool{stage - 1}")
            for number in range(1, depth + 1):
                x = _grown(x, f"conv{stage}_block{number}")
        return _BLOCKS.activate(_BLOCKS.normalize(x, "bn"), "relu")


def _grown(x: Features, name: str) -> Features:
    y = _BLOCKS.unit(_BLOCKS.normalize_and_activate(x, f"{name}_0"), f"{name}_1", 4 * _GROWTH)
    y = _BLOCKS.conv(y, _GROWTH, 3, name=f"{name}_2_conv")
    return concatenate([x, y], f"{name}_concat")


def _halved(x: Features, name: str) -> Features:
    x = _BLOCKS.conv(_BLOCKS.normalize_and_activate(x, name), channels(x) // 2, name=f"{name}_conv")
    return layers.AveragePooling2D(2, name=f"{name}_pool")(x)


DenseNet121 = constructor("DenseNet121", usual_arguments, DenseNet("densenet121", (6, 12, 24, 16)))
"""Makes the image classifier DenseNet121, which was trained at 224 by 224 pixels."""
DenseNet169 = constructor("DenseNet169", usual_arguments, DenseNet("densenet169", (6, 12, 32, 32)))
"""Makes the image classifier DenseNet169, which was trained at 224 by 224 pixels."""
DenseNet201 = constructor("DenseNet201", usual_arguments, DenseNet("densenet201", (6, 12, 48, 32)))
"""Makes the image classifier DenseNet201, which was trained at 224 by 224 pixels."""

_export(__name__)
