"""ConvNeXt, a convolutional network that is laid out as a transformer is."""

import functools
from dataclasses import dataclass, replace
from typing import Any

from layerkit import layers
from layerkit.applications.architecture import Architecture, Options, build, predictions
from layerkit.applications.blocks import Features, channels
from layerkit.applications.constructors import constructor, options_in
from layerkit.applications.imagenet_utils import decode_predictions
from layerkit.applications.pixels import RGB_DEVIATION, RGB_MEAN, keep_pixels as preprocess_input
from layerkit.applications.published import in_folder
from layerkit.applications.scaling import LayerScale
from layerkit.core.errors import UnsupportedError
from layerkit.core.exports import export as _export
from layerkit.core.validation import is_channels_first
from layerkit.models.model import Model
from layerkit.models.sequential import Sequential

__all__ = [
    *("ConvNeXtTiny", "ConvNeXtSmall", "ConvNeXtBase", "ConvNeXtLarge", "ConvNeXtXLarge"),
    "decode_predictions",
    "preprocess_input",
]

_normalization = functools.partial(layers.LayerNormalization, epsilon=1e-6)


@dataclass(frozen=True)
class ConvNeXt(Architecture):
    width: int  # of the first stage. Each later one is twice as wide.
    depths: tuple[int, ...] = (3, 3, 27, 3)
    include_preprocessing: bool = True

    summary = "a convolutional network that is laid out as a transformer (Liu and others, 2022)."
    pixels = (
        "It takes pixels from 0 to 255, or without its preprocessing, channels that are "
        "standardized by ImageNet's statistics."
    )
    folder, names_pools = "convnext", False

    def features(self, images: Features, options: Options) -> Features:
        if is_channels_first(None):
            raise UnsupportedError(
                "ConvNeXt has Dense layers over the channels, so it needs "
                'config.set_image_data_format("channels_last")'
            )
        x, name = images, str(options.name)
        if self.include_preprocessing and channels(x) == 3:
            mean = [255 * value for value in RGB_MEAN]
            variance = [(255 * value) ** 2 for value in RGB_DEVIATION]
            x = layers.Normalization(-1, mean, variance, name=f"{name}_prestem_normalization")(x)
        for stage, depth in enumerate(self.depths):
            x = _downsampling(name, stage, self.width * 2**stage)(x)
            for number in range(depth):
                x = _block(x, f"{name}_stage_{stage}_block_{number}")
        return x

    def classify(self, x: Features, options: Options) -> Features:
        x = layers.GlobalAveragePooling2D(name=f"{options.name}_head_gap")(x)
        x = _normalization(name=f"{options.name}_head_layernorm")(x)
        return predictions(x, options, name=f"{options.name}_head_dense")

    def pool(self, x: Features, pooling: str | None) -> Features:
        return _normalization()(super().pool(x, pooling))

    def published_path(self, include_top: bool) -> str:
        return in_folder(self.folder, f"{self.name}{'' if include_top else '_notop'}.h5")


def _downsampling(name: str, stage: int, filters: int) -> Sequential:
    if stage == 0:
        patches = layers.Conv2D(filters, 4, 4, name=f"{name}_stem_conv")
        normalization = _normalization(name=f"{name}_stem_layernorm")
        return Sequential([patches, normalization], name=f"{name}_stem")
    normalization = _normalization(name=f"{name}_downsampling_layernorm_{stage - 1}")
    patches = layers.Conv2D(filters, 2, 2, name=f"{name}_downsampling_conv_{stage - 1}")
    return Sequential([normalization, patches], name=f"{name}_downsampling_block_{stage - 1}")


def _block(x: Features, name: str) -> Features:
    width, y = channels(x), x
    for layer in (
        layers.Conv2D(width, 7, padding="same", groups=width, name=f"{name}_depthwise_conv"),
        _normalization(name=f"{name}_layernorm"),
        layers.Dense(4 * width, name=f"{name}_pointwise_conv_1"),
        layers.Activation("gelu", name=f"{name}_gelu"),
        layers.Dense(width, name=f"{name}_pointwise_conv_2"),
        LayerScale(1e-6, width, name=f"{name}_layer_scale"),
        layers.Activation("linear", name=f"{name}_identity"),
    ):
        y = layer(y)
    return x + y


def _arguments(
    architecture: ConvNeXt,
    include_top: bool = True,
    include_preprocessing: bool = True,
    weights: Any = "imagenet",
    input_tensor: Any = None,
    input_shape: Any = None,
    pooling: str | None = None,
    classes: int = 1000,
    classifier_activation: Any = "softmax",
    name: str | None = None,
) -> Model:
    chosen = replace(architecture, include_preprocessing=include_preprocessing)
    return build(chosen, options_in(locals()))


ConvNeXtTiny = constructor("ConvNeXtTiny", _arguments, ConvNeXt("convnext_tiny", 96, (3, 3, 9, 3)))
"""Makes the image classifier ConvNeXtTiny, which was trained at 224 by 224 pixels."""
ConvNeXtSmall = constructor("ConvNeXtSmall", _arguments, ConvNeXt("convnext_small", 96))
"""Makes the image classifier ConvNeXtSmall, which was trained at 224 by 224 pixels."""
ConvNeXtBase = constructor("ConvNeXtBase", _arguments, ConvNeXt("convnext_base", 128))
"""Makes the image classifier ConvNeXtBase, which was trained at 224 by 224 pixels."""
ConvNeXtLarge = constructor("ConvNeXtLarge", _arguments, ConvNeXt("convnext_large", 192))
"""Makes the image classifier ConvNeXtLarge, which was trained at 224 by 224 pixels."""
ConvNeXtXLarge = constructor("ConvNeXtXLarge", _arguments, ConvNeXt("convnext_xlarge", 256))
"""Makes the image classifier ConvNeXtXLarge, which was trained at 224 by 224 pixels."""

_export(__name__)
