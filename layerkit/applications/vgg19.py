"""VGG, with 19 layers."""

from layerkit.applications.constructors import constructor, usual_arguments
from layerkit.applications.imagenet_utils import decode_predictions
from layerkit.applications.pixels import center_as_bgr as preprocess_input
from layerkit.applications.vgg16 import VGG
from layerkit.core.exports import export as _export

__all__ = ["VGG19", "decode_predictions", "preprocess_input"]


class DeeperVGG(VGG):
    folder, depths = "vgg19", (2, 2, 4, 4, 4)


VGG19 = constructor("VGG19", usual_arguments, DeeperVGG("vgg19"))
"""Makes the image classifier VGG19, which was trained at 224 by 224 pixels."""

_export(__name__)
