"""Classifying images."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.tracebacks import with_short_traceback
from layerkit.core.validation import whole_number
from layerkit.hub.backbones.backbone import Backbone, Published
from layerkit.hub.preprocessing.image_converter import ImageConverter, converter_arguments, resized
from layerkit.hub.presets.preset import Location, Preset
from layerkit.hub.tasks.task import Task, class_objective, classifier_arguments, head_layer
from layerkit.layers.regularization.dropout import Dropout


class ImageClassifier(Task):
    """Gives a logit for each class, from the mean of a feature map or from a ViT's class token.

    Args:
        backbone: A `Backbone` for images.
        num_classes: The size of the output.
        preprocessor: An `ImageConverter`. With None, it takes what the backbone takes.
        activation: For the output, by name, such as "softmax". By default it is logits.
        dropout: The rate before the last layer.
        class_names: What each output stands for.

    Input shape:
        (batch, height, width, channels) from 0 to 255; or a list of arrays or of Pillow's images,
        which may differ in size.

    Output shape:
        (batch, num_classes).
    """

    def __init__(
        self,
        backbone: Backbone,
        num_classes: int,
        preprocessor: ImageConverter | None = None,
        activation: str | None = None,
        dropout: float = 0.0,
        *,
        class_names: Sequence[str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(backbone, preprocessor, **kwargs)
        self.num_classes = whole_number("num_classes", num_classes)
        self.activation, self.dropout, self.class_names = activation, dropout, class_names
        self.output_dropout = Dropout(dropout, name="output_dropout", dtype=self.dtype)
        self.output_dense = head_layer(self, "logits", backbone.hidden_dim, num_classes, activation)

    @classmethod
    @with_short_traceback
    def from_preset(
        cls,
        preset: Location,
        load_weights: bool = True,
        num_classes: int | None = None,
        **kwargs: Any,
    ) -> "ImageClassifier":
        """A published classifier, or a published backbone with a new head.

        Args:
            preset: "hf://OWNER/NAME", perhaps with "@REVISION", or a folder.
            load_weights: False gives the same architecture with new random weights.
            num_classes: Makes a new last layer, unless the preset has one of just this size.
            **kwargs: Arguments of the class.
        """
        published = Published(Preset(preset), load_weights)
        if published.family.backbone._lk_reads_text:
            raise ArgumentError(f"{preset} is a model of text, and an {cls.__name__} needs images")
        arguments = classifier_arguments(published, num_classes, "ImageClassification")
        if "preprocessor" not in kwargs:
            arguments["preprocessor"] = ImageConverter(**converter_arguments(published.preset))
        model = cls(published.backbone(), **arguments | kwargs)
        if "class_names" in arguments:
            published.fill(model.output_dense, published.family.head.output)
        published.finish()
        return model

    def call(self, inputs: Any) -> Tensor:  # type: ignore[override]
        images = self._lk_column(inputs)
        features = self.backbone(images if self.preprocessor is None else self.preprocessor(images))
        pooled = features[:, 0] if features.ndim == 3 else ops.mean(features, (1, 2))
        return self.output_dense(self.output_dropout(pooled))

    def _lk_column(self, x: Any) -> Any:
        if not isinstance(converter := self.preprocessor, ImageConverter):
            return x
        images = [x] if _is_one_image(x) else x
        if not (isinstance(images, list | tuple) and images and all(map(_is_one_image, images))):
            return x
        mode = "L" if self.backbone.image_shape[-1] == 1 else "RGB"
        arrays = (image.convert(mode) if _is_pillows(image) else image for image in images)
        batches = [resized(converter, np.atleast_3d(array)[None]) for array in arrays]
        if len(sizes := {tuple(batch.shape[1:3]) for batch in batches}) > 1:
            raise ShapeError(f"this preset resizes nothing, and the images differ in size: {sizes}")
        return np.concatenate(np.broadcast_arrays(*batches))  # some may be grey

    def _lk_objective(self) -> tuple[Any, Any]:
        return class_objective(self.activation)


def _is_pillows(value: Any) -> bool:
    return (module := sys.modules.get("PIL.Image")) is not None and isinstance(value, module.Image)


def _is_one_image(value: Any) -> bool:
    if isinstance(value, np.ndarray | Tensor):
        return value.ndim == 2 or (value.ndim == 3 and value.shape[-1] in (1, 3, 4))
    return _is_pillows(value)
