"""MobileNet V2, with inverted residual blocks."""

import functools
from dataclasses import replace
from typing import Any

from layerkit import layers
from layerkit.applications.architecture import Options, build, is_images, predictions
from layerkit.applications.blocks import Blocks, Features, channels, padded, rounded_width, sides
from layerkit.applications.constructors import constructor, options_in
from layerkit.applications.imagenet_utils import decode_predictions
from layerkit.applications.mobilenet import RELU6, Scalable, checked_alpha
from layerkit.applications.pixels import scale_to_signed_unit as preprocess_input
from layerkit.applications.published import PublishedFile, in_folder
from layerkit.core.exports import export as _export
from layerkit.core.validation import one_of
from layerkit.models.model import Model

__all__ = ["MobileNetV2", "decode_predictions", "preprocess_input"]

NORMALIZATION = functools.partial(layers.BatchNormalization, momentum=0.999)
_BLOCKS = Blocks(("", "_BN", "_relu"), NORMALIZATION, RELU6)
# Filters, blocks, and the first block's strides.
_STAGES = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
_EXPANSION = 6
_TRAINED_ALPHAS = (0.35, 0.5, 0.75, 1.0, 1.3, 1.4)


class InvertedResiduals(Scalable):
    summary = (
        "a small network of inverted residual blocks (Sandler and others, 2018). There are weights "
        "for an `alpha` of 0.35, 0.5, 0.75 or 1, and squares of 96, 128, 160, 192 or 224 pixels; "
        "and for 1.3 and 1.4 at 224. Any other size takes those for 224."
    )
    folder, trained_sizes = "mobilenet_v2", (96, 128, 160, 192, 224)

    def features(self, images: Features, options: Options) -> Features:
        x = _BLOCKS.conv(images, rounded_width(32 * self.alpha), 3, 2, name="Conv1")
        x = _BLOCKS.activate(_BLOCKS.normalize(x, "bn_Conv1"), "Conv1_relu")
        blocks = [
            (rounded_width(int(filters * self.alpha)), 1 if repeat else strides)
            for filters, depth, strides in _STAGES
            for repeat in range(depth)
        ]
        for number, (filters, strides) in enumerate(blocks):
            x = _inverted_residual(x, number, filters, strides)
        x = _BLOCKS.conv(x, rounded_width(1280 * max(self.alpha, 1)), name="Conv_1")
        return _BLOCKS.activate(_BLOCKS.normalize(x, "Conv_1_bn"), "out_relu")

    def classify(self, x: Features, options: Options) -> Features:
        return predictions(self.pool(x, "avg"), options)

    def published_file(self, include_top: bool) -> PublishedFile:
        one_of('with weights="imagenet", alpha', self.alpha, _TRAINED_ALPHAS)
        size = self.size if self.alpha <= 1 else 224
        stem = f"mobilenet_v2_weights_tf_dim_ordering_tf_kernels_{self.alpha}_{size}"
        name = f"{stem}.h5" if include_top else f"{stem}_no_top.h5"
        return PublishedFile(in_folder(self.folder, name))


def _inverted_residual(x: Features, number: int, filters: int, strides: int) -> Features:
    name = f"block_{number}" if number else "expanded_conv"
    y = _BLOCKS.unit(x, f"{name}_expand", _EXPANSION * channels(x)) if number else x
    y, padding = padded(y, 3, strides, f"{name}_pad")
    y = _BLOCKS.depthwise(y, 3, strides, padding, name=f"{name}_depthwise")
    y = _BLOCKS.normalize_and_activate(y, f"{name}_depthwise")
    y = _BLOCKS.unit(y, f"{name}_project", filters, linear=True)
    keeps_shape = strides == 1 and filters == channels(x)
    return layers.Add(name=f"{name}_add")([x, y]) if keeps_shape else y


def _arguments(
    architecture: InvertedResiduals,
    input_shape: Any = None,
    alpha: float = 1.0,
    include_top: bool = True,
    weights: Any = "imagenet",
    input_tensor: Any = None,
    pooling: str | None = None,
    classes: int = 1000,
    classifier_activation: Any = "softmax",
    name: str | None = None,
) -> Model:
    if include_top and is_images(input_tensor):  # as in Keras, only then does its size count
        size = architecture.size_for(input_shape, sides(input_tensor))
    else:
        size = architecture.size_for(input_shape)
    return build(replace(architecture, alpha=checked_alpha(alpha), size=size), options_in(locals()))


MobileNetV2 = constructor("MobileNetV2", _arguments, InvertedResiduals("mobilenetv2"))
"""Makes the image classifier MobileNetV2, which was trained at 224 by 224 pixels."""

_export(__name__)
