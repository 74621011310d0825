"""MobileNet, a plain stack of separable convolutions."""

import functools
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from layerkit import layers
from layerkit.applications.architecture import Architecture, ImageShape, Options, build
from layerkit.applications.blocks import Blocks, Features
from layerkit.applications.constructors import constructor, options_in
from layerkit.applications.imagenet_utils import decode_predictions
from layerkit.applications.pixels import scale_to_signed_unit as preprocess_input
from layerkit.applications.published import PublishedFile, in_folder
from layerkit.core.exports import export as _export
from layerkit.core.validation import one_of
from layerkit.layers.base.arguments import number_in
from layerkit.models.model import Model

__all__ = ["MobileNet", "decode_predictions", "preprocess_input"]

RELU6 = functools.partial(layers.ReLU, 6.0)
_BLOCKS = Blocks(("", "_bn", "_relu"), activation=RELU6)
# Filters and strides.
_STAGES = [(64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), *[(512, 1)] * 5]
_STAGES += [(1024, 2), (1024, 1)]
_ALPHA_IN_FILES = {0.25: "2_5", 0.5: "5_0", 0.75: "7_5", 1.0: "1_0"}


@dataclass(frozen=True)
class Scalable(Architecture):
    """A family whose widths are scaled by `alpha`, with weights for several sizes of image."""

    alpha: float = 1.0

    trained_sizes: ClassVar[tuple[int, ...]]
    names_pools = has_fixed_name = False

    def size_for(self, shape: Any, otherwise: ImageShape = (None, None)) -> int:
        """The size whose weights suit this `input_shape`, or with none, these sides."""
        height, width, *_ = otherwise if shape is None else self.checked_shape(shape)
        return next((size for size in self.trained_sizes if size == height == width), self.size)

    def default_name(self, shape: ImageShape, options: Options) -> str:
        size = self.size if options.is_imagenet else shape[0]
        return f"{self.name}_{self.alpha:.2f}_{size}"


def checked_alpha(alpha: Any) -> float:
    return number_in(alpha, "alpha", 1 / 32)  # with less, a layer would have no filter


@dataclass(frozen=True)
class MobileNetV1(Scalable):
    depth_multiplier: int = 1
    dropout: float = 0.001

    summary = (
        "a small network of separable convolutions (Howard and others, 2017). There are weights "
        "for an `alpha` of 0.25, 0.5, 0.75 or 1, and squares of 128, 160, 192 or 224 pixels. Any "
        "other size takes those for 224."
    )
    folder, trained_sizes = "mobilenet", (128, 160, 192, 224)

    def features(self, images: Features, options: Options) -> Features:
        x = _BLOCKS.unit(images, "conv1", int(32 * self.alpha), 3, 2)
        for number, (filters, strides) in enumerate(_STAGES, 1):
            name, padding = f"conv_dw_{number}", "same" if strides == 1 else "valid"
            if strides > 1:
                x = layers.ZeroPadding2D(((0, 1), (0, 1)), name=f"conv_pad_{number}")(x)
            multiplier = self.depth_multiplier
            x = _BLOCKS.depthwise(x, 3, strides, padding, depth_multiplier=multiplier, name=name)
            x = _BLOCKS.normalize_and_activate(x, name)
            x = _BLOCKS.unit(x, f"conv_pw_{number}", int(filters * self.alpha))
        return x

    def classify(self, x: Features, options: Options) -> Features:
        x = layers.GlobalAveragePooling2D(keepdims=True)(x)
        x = layers.Dropout(self.dropout, name="dropout")(x)
        x = layers.Conv2D(options.classes, 1, name="conv_preds")(x)
        x = layers.Reshape((options.classes,), name="reshape_2")(x)
        return layers.Activation(options.classifier_activation, name="predictions")(x)

    def published_file(self, include_top: bool) -> PublishedFile:
        one_of('with weights="imagenet", depth_multiplier', self.depth_multiplier, [1])
        alpha = _ALPHA_IN_FILES[
            one_of('with weights="imagenet", alpha', self.alpha, _ALPHA_IN_FILES)
        ]
        name = f"mobilenet_{alpha}_{self.size}_tf{'' if include_top else '_no_top'}.h5"
        return PublishedFile(in_folder(self.folder, name))


def _arguments(
    architecture: MobileNetV1,
    input_shape: Any = None,
    alpha: float = 1.0,
    depth_multiplier: int = 1,
    dropout: float = 0.001,
    include_top: bool = True,
    weights: Any = "imagenet",
    input_tensor: Any = None,
    pooling: str | None = None,
    classes: int = 1000,
    classifier_activation: Any = "softmax",
    name: str | None = None,
) -> Model:
    size = architecture.size_for(input_shape)
    chosen = replace(architecture, alpha=checked_alpha(alpha), size=size)
    chosen = replace(chosen, depth_multiplier=depth_multiplier, dropout=dropout)
    return build(chosen, options_in(locals()))


MobileNet = constructor("MobileNet", _arguments, MobileNetV1("mobilenet"))
"""Makes the image classifier MobileNet, which was trained at 224 by 224 pixels."""

_export(__name__)
