"""An older home of ResNet50."""

from layerkit.applications.imagenet_utils import decode_predictions
from layerkit.applications.pixels import center_as_bgr as preprocess_input
from layerkit.applications.resnet import ResNet50
from layerkit.core.exports import export as _export

__all__ = ["ResNet50", "decode_predictions", "preprocess_input"]

_export(__name__)
