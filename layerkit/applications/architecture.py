"""What all applications share: their arguments, their input, their head and their weights."""

import os
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from layerkit import activations, layers
from layerkit.applications.blocks import Features, channels, laid_out
from layerkit.applications.published import CHECKSUMS, PublishedFile, in_folder
from layerkit.core.errors import ArgumentError, MissingFileError, ShapeError
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.validation import is_channels_first, one_of, whole_number
from layerkit.layers.base.network import history
from layerkit.models.model import Functional, Model

ImageShape = tuple[int | None, ...]  # (height, width, channels), whatever the layout
IMAGENET_CLASSES = 1000


class Options(NamedTuple):
    """The arguments that every application takes."""

    include_top: bool
    weights: Any
    input_tensor: Any
    input_shape: Any
    pooling: str | None
    classes: int
    classifier_activation: Any
    name: str | None

    @property
    def is_imagenet(self) -> bool:
        return isinstance(self.weights, str) and self.weights == "imagenet"


@dataclass(frozen=True)
class Architecture:
    """One model of a family. The family's subclass holds its table, and defines `features`.

    Attributes:
        name: The model's name in Keras, and in the table of published files.
        size: The height and width of the images that it was trained on.
    """

    name: str
    size: int = field(default=224, kw_only=True)

    summary: ClassVar[str]  # for docstrings, as is the next
    pixels: ClassVar[str] = "Pass the images through this module's `preprocess_input` first."
    folder: ClassVar[str]  # where Keras publishes the family's weights
    least_size: ClassVar[int] = 32
    names_pools: ClassVar[bool] = True  # whether "avg_pool" and "max_pool" are named so
    has_fixed_name: ClassVar[bool] = True  # whether `default_name` is always `name`

    def features(self, images: Features, options: Options) -> Features:
        """The last feature map."""
        raise NotImplementedError

    def classify(self, x: Features, options: Options) -> Features:
        return predictions(layers.GlobalAveragePooling2D(name="avg_pool")(x), options)

    def pool(self, x: Features, pooling: str | None) -> Features:
        if pooling is None:
            return x
        kind = layers.GlobalAveragePooling2D if pooling == "avg" else layers.GlobalMaxPooling2D
        return kind(name=f"{pooling}_pool" if self.names_pools else None)(x)

    def published_file(self, include_top: bool) -> PublishedFile:
        checksum = CHECKSUMS[self.name][not include_top]
        return PublishedFile(self.published_path(include_top), checksum)

    def published_path(self, include_top: bool) -> str:
        stem = f"{self.name}_weights_tf_dim_ordering_tf_kernels"
        return in_folder(self.folder, f"{stem}.h5" if include_top else f"{stem}_notop.h5")

    def default_name(self, shape: ImageShape, options: Options) -> str:
        return self.name

    def image_shape(self, options: Options) -> ImageShape:
        """`input_shape`, or its default. The classifier fixes the size, as in Keras."""
        trained_shape = (self.size, self.size, 3)
        if options.input_shape is None:
            return trained_shape if options.include_top else (None, None, 3)
        shape = self.checked_shape(options.input_shape)
        if options.include_top and options.is_imagenet and shape != trained_shape:
            raise ShapeError(
                f"the ImageNet classifier of {self.name} takes input_shape="
                f"{laid_out(*trained_shape)}, got {options.input_shape}. Resize the images, or "
                "pass include_top=False."
            )
        if options.include_top and None in shape:
            raise ShapeError(f"include_top=True needs a fixed size, got {options.input_shape}")
        return shape

    def checked_shape(self, given: Any) -> ImageShape:
        is_first = is_channels_first(None)
        layout = "(channels, height, width)" if is_first else "(height, width, channels)"
        try:
            height, width, depth = (*given[1:], given[0]) if is_first else given
        except (TypeError, ValueError):
            raise ShapeError(
                f"input_shape must be {layout}, with no batch; got {given!r:.60}"
            ) from None
        sides = [x if x is None else whole_number("an image's size", x) for x in (height, width)]
        if any(side is not None and side < self.least_size for side in sides):
            raise ShapeError(
                f"{self.name} needs images of at least {self.least_size} by {self.least_size} "
                f"pixels, as {layout}; got input_shape={tuple(given)}"
            )
        return (*sides, whole_number("the number of channels", depth))


def predictions(x: Features, options: Options, **dense_options: Any) -> Features:
    """The layer that gives each class its score."""
    dense_options = {"name": "predictions", **dense_options}
    return layers.Dense(options.classes, options.classifier_activation, **dense_options)(x)


def build(architecture: Architecture, options: Options) -> Model:
    options = _checked(options)
    shape = architecture.image_shape(options)
    options = options._replace(name=options.name or architecture.default_name(shape, options))
    images = (
        layers.Input(laid_out(*shape)) if options.input_tensor is None else options.input_tensor
    )
    if options.is_imagenet and channels(images) != 3:
        raise ShapeError(
            f"the ImageNet weights take 3 channels, got images of shape {images.shape[1:]}. Repeat "
            "a grey image's channel, or pass weights=None."
        )
    path = options.weights
    if options.is_imagenet:  # first, so that a failed download comes at once
        path = architecture.published_file(options.include_top).fetch()
    x = architecture.features(images, options)
    if options.include_top:
        x = architecture.classify(x, options)
    else:
        x = architecture.pool(x, options.pooling)
    model = Functional(_sources(images), x, name=options.name)
    if path is not None:
        model.load_weights(path)
    return model


def is_images(x: Any) -> bool:
    return isinstance(x, SymbolicTensor) and x.ndim == 4


def _sources(images: Features) -> Any:
    nodes, _ = history(images, ())
    inputs = [node.outputs for node in nodes if isinstance(node.operation, layers.InputLayer)]
    return inputs[0] if len(inputs) == 1 else inputs


def _checked(options: Options) -> Options:
    weights, tensor = options.weights, options.input_tensor
    if not (weights is None or options.is_imagenet):
        wanted = 'weights must be "imagenet", None or the path of a file'
        if not isinstance(weights, str | os.PathLike):
            raise ArgumentError(f"{wanted}, got {weights!r:.80}")
        if not os.path.exists(weights):
            raise MissingFileError(f"{wanted}, and there is no file {os.fspath(weights)!r}")
    if tensor is not None and not is_images(tensor):
        raise ArgumentError(
            "input_tensor must be a batch of images from `Input`, or from layers after one; got "
            f"{tensor!r:.80}"
        )
    if not options.include_top:
        # Programs also spell None as False or "none", which Keras lets pass.
        pooling = None if str(options.pooling).lower() in ("none", "false", "") else options.pooling
        return options._replace(pooling=one_of("pooling", pooling, (None, "avg", "max")))
    whole_number("classes", options.classes)
    activation = activations.get(options.classifier_activation)
    if options.is_imagenet and options.classes != IMAGENET_CLASSES:
        raise ArgumentError(
            f"the ImageNet classifier has {IMAGENET_CLASSES} classes, got classes="
            f"{options.classes}. Pass include_top=False, and add a Dense layer of your own."
        )
    if options.is_imagenet and activation not in (activations.softmax, activations.linear):
        raise ArgumentError(
            'with the ImageNet classifier, classifier_activation must be "softmax" or None; got '
            f"{options.classifier_activation!r}"
        )
    return options
