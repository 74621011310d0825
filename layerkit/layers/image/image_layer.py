"""What the built-in image layers have in common."""

from collections.abc import Callable
from typing import Any

from layerkit import ops
from layerkit.core.dim import Shape
from layerkit.core.tensor import Tensor
from layerkit.layers.image.base import BaseImagePreprocessingLayer
from layerkit.layers.image.boxes import Boxes, as_boxes, map_per_box
from layerkit.ops.image.data_format import as_batch


def over_pixels(reduce: Callable[..., Tensor], images: Tensor) -> Tensor:
    """Reduces each channel of each image, and repeats the result along a row.

    Arithmetic on whole rows fills the vectors, which a pixel's few channels do not.
    """
    rows = reduce(images, 1, keepdims=True)
    return ops.repeat(reduce(rows, 2, keepdims=True), ops.shape(rows)[2], 2)


def in_every_channel(x: Tensor, images: Tensor) -> Tensor:
    """Repeats a value for each pixel, for the same reason."""
    return ops.repeat(x, ops.shape(images)[3], 3)


class ImageLayer(BaseImagePreprocessingLayer):
    """Hands batches, with their channels last, to hooks. By default only the images change."""

    def _lk_acts(self, transformation: Any, training: bool) -> bool:
        return True

    def _lk_images(self, images: Tensor, transformation: Any) -> Tensor:
        return images

    def _lk_labels_of(self, labels: Tensor, transformation: Any) -> Tensor:
        return labels

    def _lk_boxes(self, boxes: Boxes, transformation: Any) -> Boxes:
        return boxes

    def _lk_masks(self, masks: Tensor, transformation: Any) -> Tensor:
        return masks

    def _lk_size_in(self, shape: Any) -> Shape:
        """The height and width, from the shape of images in the layer's format."""
        return tuple(shape[-3:-1] if self.data_format == "channels_last" else shape[-2:])

    def transform_images(
        self, images: Any, transformation: Any = None, training: bool = True
    ) -> Tensor:
        if not self._lk_acts(transformation, training):
            return ops.cast(images, self.dtype)
        batch, restore = as_batch(images, self.data_format)
        return restore(self._lk_images(batch, transformation))

    def transform_labels(self, labels: Any, transformation: Any, training: bool = True) -> Any:
        if not self._lk_acts(transformation, training):
            return labels
        return self._lk_labels_of(ops.convert_to_tensor(labels), transformation)

    def transform_bounding_boxes(
        self, bounding_boxes: Boxes, transformation: Any, training: bool = True
    ) -> Boxes:
        if not self._lk_acts(transformation, training):
            return bounding_boxes
        if (boxes := as_boxes(bounding_boxes))["boxes"].ndim == 2:
            boxes = map_per_box(lambda x: ops.expand_dims(x, 0), boxes)
        return self._lk_boxes(boxes, transformation)

    def transform_segmentation_masks(
        self, segmentation_masks: Any, transformation: Any = None, training: bool = True
    ) -> Any:
        if not self._lk_acts(transformation, training):
            return segmentation_masks
        batch, restore = as_batch(segmentation_masks, self.data_format)
        return restore(self._lk_masks(batch, transformation))
