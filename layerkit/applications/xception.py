"""Xception, a residual network of separable convolutions."""

from layerkit import layers
from layerkit.applications.architecture import Architecture, Options
from layerkit.applications.blocks import Blocks, Features, separable
from layerkit.applications.constructors import constructor, usual_arguments
from layerkit.applications.imagenet_utils import decode_predictions
from layerkit.applications.pixels import scale_to_signed_unit as preprocess_input
from layerkit.core.exports import export as _export

__all__ = ["Xception", "decode_predictions", "preprocess_input"]

_BLOCKS = Blocks(("", "_bn", "_act"))
# The filters of each residual block's convolutions. Those with two of them halve the image.
_RESIDUAL_BLOCKS = [(128, 128), (256, 256), (728, 728), *[(728, 728, 728)] * 8, (728, 1024)]


class XceptionArchitecture(Architecture):
    summary = "a residual network of separable convolutions (Chollet, 2017)."
    folder, least_size, names_pools = "xception", 71, False

    def features(self, images: Features, options: Options) -> Features:
        x = _BLOCKS.unit(images, "block1_conv1", 32, 3, 2, "valid")
        x = _BLOCKS.unit(x, "block1_conv2", 64, 3, 1, "valid")
        for number, widths in enumerate(_RESIDUAL_BLOCKS, 2):
            x = _residual_block(x, f"block{number}", widths, is_activated=number == 2)
        for name, width in (("block14_sepconv1", 1536), ("block14_sepconv2", 2048)):
            x = _BLOCKS.normalize_and_activate(separable(x, width, 3, name), name)
        return x


def _residual_block(
    x: Features, name: str, widths: tuple[int, ...], is_activated: bool
) -> Features:
    y = x
    for number, width in enumerate(widths, 1):
        unit = f"{name}_sepconv{number}"
        if number > 1 or not is_activated:
            y = _BLOCKS.activate(y, f"{unit}_act")
        y = _BLOCKS.normalize(separable(y, width, 3, unit), f"{unit}_bn")
    if len(widths) == 2:
        y = layers.MaxPooling2D(3, 2, "same", name=f"{name}_pool")(y)
        x = _BLOCKS.unit(x, None, widths[-1], 1, 2, linear=True)
    return layers.Add()([y, x])


Xception = constructor("Xception", usual_arguments, XceptionArchitecture("xception", size=299))
"""Makes the image classifier Xception, which was trained at 299 by 299 pixels."""

_export(__name__)
