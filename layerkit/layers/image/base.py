"""How a layer takes images with their labels, boxes and masks."""

from collections.abc import Callable
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.dim import shapes_agree
from layerkit.core.errors import ArgumentError, ShapeError, UnsupportedError
from layerkit.core.tensor import Tensor
from layerkit.core.tree import flatten, map_nest
from layerkit.core.validation import data_format_of
from layerkit.layers.base.layer import Layer
from layerkit.layers.image.boxes import Boxes, as_boxes, map_per_box
from layerkit.ops.boxes.formats import box_format


def images_in(data: Any) -> Tensor:
    if isinstance(data, dict) and "images" not in data:
        raise ArgumentError(f'expected a dict with the key "images", got {list(data)}')
    images = ops.convert_to_tensor(data["images"] if isinstance(data, dict) else data)
    if images.ndim not in (3, 4):
        raise ShapeError(
            f"expected images of shape ([batch,] height, width, channels), got {images.shape}. "
            "Give grey images an axis of channels with x[..., None]."
        )
    return images


class BaseImagePreprocessingLayer(Layer):
    """The base of the image layers, and of your own.

    A call takes one image, a batch, or a dict of "images" and any of "labels", "bounding_boxes"
    and "segmentation_masks". It draws once with `get_random_transformation`, and hands the result
    to a `transform_` method for each part. Those always get batches. Other keys pass through.

    Args:
        data_format: "channels_last" or "channels_first", for images and masks.
        bounding_box_format: One of the formats of `utils.bounding_boxes.convert_format`. A layer
            that moves boxes needs it.

    Example:
        ```python
        import layerkit as keras


        class RandomTint(keras.layers.BaseImagePreprocessingLayer):
            def __init__(self, seed=None, **kwargs):
                super().__init__(**kwargs)
                self.generator = keras.random.SeedGenerator(seed)

            def get_random_transformation(self, data, training=True, seed=None):
                return keras.random.uniform((3,), 0.8, 1.0, seed=seed or self.generator)

            def transform_images(self, images, transformation, training=True):
                return images * transformation if training else images


        tinted = RandomTint()(keras.ops.ones((2, 8, 8, 3)))
        ```
    """

    bounding_box_format: str | None = None

    def __init__(
        self, data_format: str | None = None, bounding_box_format: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.data_format = data_format_of(data_format)
        if bounding_box_format is not None:
            self.bounding_box_format = box_format(bounding_box_format)

    def _lk_common_config(self) -> dict[str, Any]:
        config = {**super()._lk_common_config(), "data_format": self.data_format}
        if self.bounding_box_format is not None:
            config["bounding_box_format"] = self.bounding_box_format
        return config

    def get_random_transformation(self, data: Any, training: bool = True, seed: Any = None) -> Any:
        """Everything that the `transform_` methods need to agree on, such as the angles drawn.

        Args:
            data: What the layer was called with.
            training: Whether this is training. If not, a random layer gives None.
            seed: A SeedGenerator or a whole number to draw from, in place of the layer's own.
        """
        return None

    def transform_images(self, images: Any, transformation: Any, training: bool = True) -> Any:
        """The new images.

        Args:
            images: A batch, in the layer's `data_format`.
            transformation: What `get_random_transformation` gave.
            training: Whether this is training.
        """
        raise _undefined(self, "transform_images")

    def transform_labels(self, labels: Any, transformation: Any, training: bool = True) -> Any:
        """The labels of the new images.

        Args:
            labels: One for each image.
            transformation: What `get_random_transformation` gave.
            training: Whether this is training.
        """
        raise _undefined(self, "transform_labels")

    def transform_bounding_boxes(
        self, bounding_boxes: Boxes, transformation: Any, training: bool = True
    ) -> Boxes:
        """The boxes in the new images. One that has left its image gets the label -1.

        Args:
            bounding_boxes: A dict of "boxes" (batch, boxes, 4) and "labels" (batch, boxes).
            transformation: What `get_random_transformation` gave.
            training: Whether this is training.
        """
        raise _undefined(self, "transform_bounding_boxes")

    def transform_segmentation_masks(
        self, segmentation_masks: Any, transformation: Any, training: bool = True
    ) -> Any:
        """The masks of the new images.

        Args:
            segmentation_masks: A batch, laid out as the images are.
            transformation: What `get_random_transformation` gave.
            training: Whether this is training.
        """
        raise _undefined(self, "transform_segmentation_masks")

    def transform_single_image(self, image: Any, transformation: Any, training: bool = True) -> Any:
        """`transform_images` on a batch of one.

        Args:
            image: One image.
            transformation: What `get_random_transformation` gave.
            training: Whether this is training.
        """
        return _only(self.transform_images(_batch_of(image), transformation, training))

    def transform_single_label(self, label: Any, transformation: Any, training: bool = True) -> Any:
        """`transform_labels` on a batch of one.

        Args:
            label: One image's label.
            transformation: What `get_random_transformation` gave.
            training: Whether this is training.
        """
        return _only(self.transform_labels(_batch_of(label), transformation, training))

    def transform_single_bounding_box(
        self, bounding_box: Boxes, transformation: Any, training: bool = True
    ) -> Boxes:
        """`transform_bounding_boxes` on a batch of one.

        Args:
            bounding_box: One image's dict of "boxes" and "labels".
            transformation: What `get_random_transformation` gave.
            training: Whether this is training.
        """
        batch = map_per_box(_batch_of, as_boxes(bounding_box))
        return map_per_box(_only, self.transform_bounding_boxes(batch, transformation, training))

    def transform_single_segmentation_mask(
        self, segmentation_mask: Any, transformation: Any, training: bool = True
    ) -> Any:
        """`transform_segmentation_masks` on a batch of one.

        Args:
            segmentation_mask: One image's mask.
            transformation: What `get_random_transformation` gave.
            training: Whether this is training.
        """
        batch = _batch_of(segmentation_mask)
        return _only(self.transform_segmentation_masks(batch, transformation, training))

    def call(self, data: Any, training: bool = True) -> Any:
        images = images_in(data)
        how = self.get_random_transformation(data, training=training), training
        is_batch = images.ndim == 4
        changed = (self.transform_images if is_batch else self.transform_single_image)(images, *how)
        if not isinstance(data, dict):
            return changed
        result = {**data, "images": changed}
        if "labels" in data:
            change = self.transform_labels if is_batch else self.transform_single_label
            result["labels"] = _map_labels(lambda x: change(x, *how), data["labels"])
        if (boxes := data.get("bounding_boxes")) is not None:
            move = self.transform_bounding_boxes if is_batch else self.transform_single_bounding_box
            result["bounding_boxes"] = move(as_boxes(boxes, ops.shape(images)[:-3]), *how)
        if (masks := data.get("segmentation_masks")) is not None:
            result["segmentation_masks"] = _new_masks(self, masks, images, how)
        return result


def _undefined(layer: Layer, method: str) -> UnsupportedError:
    return UnsupportedError(f"{type(layer).__name__} must define {method} to take this input")


def _batch_of(x: Any) -> Tensor:
    return ops.expand_dims(x, 0)


def _only(batch: Any) -> Tensor:
    return ops.squeeze(batch, 0)


def _map_labels(change: Callable[[Tensor], Any], labels: Any) -> Any:
    """Changes each tensor of a nest, as for a model of several outputs. Text passes through."""
    numbers = int | float | np.number | np.bool_
    if isinstance(labels, list) and all(isinstance(x, numbers) for x in flatten(labels)):
        labels = ops.convert_to_tensor(labels)
    return map_nest(
        lambda x: change(ops.convert_to_tensor(x)) if isinstance(x, Tensor | numbers) else x, labels
    )


def _new_masks(
    layer: BaseImagePreprocessingLayer, given: Any, images: Tensor, how: tuple[Any, bool]
) -> Any:
    """Masks may lack an axis of channels, and then come back without one."""
    masks, axis = ops.convert_to_tensor(given), -1 if layer.data_format == "channels_last" else -3
    is_flat = masks.ndim == images.ndim - 1
    masks = ops.expand_dims(masks, axis) if is_flat else masks
    mask_sizes, image_sizes = list(ops.shape(masks)), list(ops.shape(images))
    if masks.ndim == images.ndim:
        mask_sizes[axis] = image_sizes[axis]
    if not shapes_agree(tuple(mask_sizes), tuple(image_sizes)):
        raise ShapeError(
            f"expected segmentation_masks with the height and width of images of shape "
            f"{images.shape}, one for each; got shape {ops.convert_to_tensor(given).shape}"
        )
    if images.ndim == 4:
        masks = layer.transform_segmentation_masks(masks, *how)
    else:
        masks = layer.transform_single_segmentation_mask(masks, *how)
    return ops.squeeze(masks, axis) if is_flat else masks
