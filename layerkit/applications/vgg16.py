"""VGG, with 16 layers."""

from dataclasses import dataclass

from layerkit import layers
from layerkit.applications.architecture import Architecture, Options, predictions
from layerkit.applications.blocks import Features
from layerkit.applications.constructors import constructor, usual_arguments
from layerkit.applications.imagenet_utils import decode_predictions
from layerkit.applications.pixels import center_as_bgr as preprocess_input
from layerkit.core.exports import export as _export

__all__ = ["VGG16", "decode_predictions", "preprocess_input"]

_WIDTHS = (64, 128, 256, 512, 512)


@dataclass(frozen=True)
class VGG(Architecture):
    summary = "a plain stack of 3 by 3 convolutions (Simonyan and Zisserman, 2014)."
    folder, names_pools = "vgg16", False
    depths = (2, 2, 3, 3, 3)

    def features(self, images: Features, options: Options) -> Features:
        x = images
        for stage, (width, depth) in enumerate(zip(_WIDTHS, self.depths), 1):
            for number in range(1, depth + 1):
                name = f"block{stage}_conv{number}"
                x = layers.Conv2D(width, 3, padding="same", activation="relu", name=name)(x)
            x = layers.MaxPooling2D(2, name=f"block{stage}_pool")(x)
        return x

    def classify(self, x: Features, options: Options) -> Features:
        x = layers.Flatten(name="flatten")(x)
        for name in ("fc1", "fc2"):
            x = layers.Dense(4096, "relu", name=name)(x)
        return predictions(x, options)


VGG16 = constructor("VGG16", usual_arguments, VGG("vgg16"))
"""Makes the image classifier VGG16, which was trained at 224 by 224 pixels."""

_export(__name__)
