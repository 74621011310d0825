"""EfficientNet, in eight sizes."""

from layerkit import layers
from layerkit.applications.architecture import Options
from layerkit.applications.blocks import Features, channel_axis, padded, rounded_width
from layerkit.applications.constructors import constructor, usual_arguments
from layerkit.applications.efficient_blocks import BLOCKS, CompoundScaled, Stage
from layerkit.applications.imagenet_utils import decode_predictions
from layerkit.applications.pixels import RGB_DEVIATION, keep_pixels as preprocess_input
from layerkit.core.exports import export as _export

__all__ = [
    *("EfficientNetB0", "EfficientNetB1", "EfficientNetB2", "EfficientNetB3"),
    *("EfficientNetB4", "EfficientNetB5", "EfficientNetB6", "EfficientNetB7"),
    "decode_predictions",
    "preprocess_input",
]

_STAGES = (
    Stage(depth=1, filters=16, strides=1, expansion=1),
    Stage(depth=2, filters=24, strides=2, expansion=6),
    Stage(depth=2, filters=40, strides=2, expansion=6, size=5),
    Stage(depth=3, filters=80, strides=2, expansion=6),
    Stage(depth=3, filters=112, strides=1, expansion=6, size=5),
    Stage(depth=4, filters=192, strides=2, expansion=6, size=5),
    Stage(depth=1, filters=320, strides=1, expansion=6),
)
# The factors on width and depth, the classifier's dropout, and the size of the images.
_SCALES = [(1.0, 1.0, 0.2, 224), (1.0, 1.1, 0.2, 240), (1.1, 1.2, 0.3, 260), (1.2, 1.4, 0.3, 300)]
_SCALES += [(1.4, 1.8, 0.4, 380), (1.6, 2.2, 0.4, 456), (1.8, 2.6, 0.5, 528), (2.0, 3.1, 0.5, 600)]


class EfficientNet(CompoundScaled):
    summary = "a network scaled in width, depth and resolution together (Tan and Le, 2019)."
    pixels = (
        'It takes pixels from 0 to 255. As in Keras, only weights="imagenet" adds the last layer '
        "that scales them, so reload such a model with `load_model`."
    )
    style, round_width = BLOCKS, rounded_width

    def features(self, images: Features, options: Options) -> Features:
        x = layers.Normalization(channel_axis())(layers.Rescaling(1 / 255)(images))
        if options.is_imagenet:  # whose files have the deviations in place of the variances
            factors = [deviation**-0.5 for deviation in RGB_DEVIATION]
            x = layers.Rescaling(factors if channel_axis() == -1 else [[[y]] for y in factors])(x)
        x, padding = padded(x, 3, 2, "stem_conv_pad")
        x = BLOCKS.unit(x, "stem", self.filters(32), 3, 2, padding)
        return self.after_stem(x, sum(map(self.repeats, self.stages)))

    def depthwise(self, x: Features, name: str, size: int, strides: int) -> Features:
        x, padding = padded(x, size, strides, f"{name}_dwconv_pad")
        return BLOCKS.depthwise(x, size, strides, padding, name=f"{name}_dwconv")

    def published_path(self, include_top: bool) -> str:
        return f"keras-applications/{self.name}{'' if include_top else '_notop'}.h5"


def _scaled(number: int) -> EfficientNet:
    width, depth, dropout, size = _SCALES[number]
    return EfficientNet(f"efficientnetb{number}", _STAGES, width, depth, dropout, size=size)


EfficientNetB0 = constructor("EfficientNetB0", usual_arguments, _scaled(0))
"""Makes the image classifier EfficientNetB0, which was trained at 224 by 224 pixels."""
EfficientNetB1 = constructor("EfficientNetB1", usual_arguments, _scaled(1))
"""Makes the image classifier EfficientNetB1, which was trained at 240 by 240 pixels."""
EfficientNetB2 = constructor("EfficientNetB2", usual_arguments, _scaled(2))
"""Makes the image classifier EfficientNetB2, which was trained at 260 by 260 pixels."""
EfficientNetB3 = constructor("EfficientNetB3", usual_arguments, _scaled(3))
"""Makes the image classifier EfficientNetB3, which was trained at 300 by 300 pixels."""
EfficientNetB4 = constructor("EfficientNetB4", usual_arguments, _scaled(4))
"""Makes the image classifier EfficientNetB4, which was trained at 380 by 380 pixels."""
EfficientNetB5 = constructor("EfficientNetB5", usual_arguments, _scaled(5))
"""Makes the image classifier EfficientNetB5, which was trained at 456 by 456 pixels."""
EfficientNetB6 = constructor("EfficientNetB6", usual_arguments, _scaled(6))
"""Makes the image classifier EfficientNetB6, which was trained at 528 by 528 pixels."""
EfficientNetB7 = constructor("EfficientNetB7", usual_arguments, _scaled(7))
"""Makes the image classifier EfficientNetB7, which was trained at 600 by 600 pixels."""

_export(__name__)
