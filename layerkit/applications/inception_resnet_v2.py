"""Inception-ResNet V2, which has Inception's blocks as residual branches."""

from layerkit import layers
from layerkit.applications.architecture import Architecture, Options
from layerkit.applications.blocks import Features, channels
from layerkit.applications.constructors import constructor, usual_arguments
from layerkit.applications.imagenet_utils import decode_predictions
from layerkit.applications.inception_blocks import (
    BLOCKS,
    STEM,
    Step,
    apply_steps,
    conv,
    mixed,
    mixed_squares,
    strided_conv,
    strided_max,
)
from layerkit.applications.pixels import scale_to_signed_unit as preprocess_input
from layerkit.applications.scaling import CustomScaleLayer
from layerkit.core.exports import export as _export

__all__ = ["InceptionResNetV2", "decode_predictions", "preprocess_input"]

# Each kind of block is named after the size of its feature map.
_BRANCHES = {
    "block35": [[conv(32)], [conv(32), conv(32, 3)], [conv(32), conv(48, 3), conv(64, 3)]],
    "block17": [[conv(192)], [conv(128), conv(160, (1, 7)), conv(192, (7, 1))]],
    "block8": [[conv(192)], [conv(192), conv(224, (1, 3)), conv(256, (3, 1))]],
}


def _residual(kind: str, number: int, scale: float, linear: bool = False) -> Step:
    name = f"{kind}_{number}"

    def step(x: Features) -> Features:
        y = mixed(f"{name}_mixed", *_BRANCHES[kind])(x)
        y = layers.Conv2D(channels(x), 1, name=f"{name}_conv")(y)
        x = CustomScaleLayer(scale)([x, y])
        return x if linear else BLOCKS.activate(x, f"{name}_ac")

    return step


_STEPS = [
    *STEM,
    mixed_squares("mixed_5b", 96, 64),
    *(_residual("block35", number, 0.17) for number in range(1, 11)),
    mixed(
        "mixed_6a", [strided_conv(384)], [conv(256), conv(256, 3), strided_conv(384)], [strided_max]
    ),
    *(_residual("block17", number, 0.1) for number in range(1, 21)),
    mixed(
        "mixed_7a",
        [conv(256), strided_conv(384)],
        [conv(256), strided_conv(288)],
        [conv(256), conv(288, 3), strided_conv(320)],
        [strided_max],
    ),
    *(_residual("block8", number, 0.2) for number in range(1, 10)),
    _residual("block8", 10, 1.0, linear=True),
    conv(1536, name="conv_7b"),
]


class InceptionResNet(Architecture):
    summary = "Inception with residual connections (Szegedy and others, 2017)."
    folder, least_size, names_pools = "inception_resnet_v2", 75, False

    def features(self, images: Features, options: Options) -> Features:
        return apply_steps(_STEPS, images)


InceptionResNetV2 = constructor(
    "InceptionResNetV2", usual_arguments, InceptionResNet("inception_resnet_v2", size=299)
)
"""Makes the image classifier InceptionResNetV2, which was trained at 299 by 299 pixels."""

_export(__name__)
