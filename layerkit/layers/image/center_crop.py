"""The CenterCrop layer."""

from typing import Any

from layerkit import ops
from layerkit.core.dim import Shape, is_known
from layerkit.core.tensor import Tensor
from layerkit.core.validation import whole_number
from layerkit.layers.image.base import images_in
from layerkit.layers.image.boxes import Boxes, boxes_in_window
from layerkit.layers.image.image_layer import ImageLayer
from layerkit.ops.image.resizing import Window, resample, window_to_resize


def central_window(old: Shape, new: Shape) -> Window:
    """The middle of an image. If that is too small, the largest middle part of the same ratio."""
    if is_smaller(old, new):
        return window_to_resize(old, new, crop=True)
    return Window((old[0] - new[0]) // 2, (old[1] - new[1]) // 2, *new)


def is_smaller(old: Shape, new: Shape) -> bool:
    return any(is_known(size) and size < wanted for size, wanted in zip(old, new))


def central_part(x: Tensor, size: Shape, interpolation: str, dtype: str) -> Tensor:
    top, left, height, width = central_window(ops.shape(x)[1:3], size)
    return resample(
        x[:, top : top + height, left : left + width], size, interpolation, False, dtype
    )


class CenterCrop(ImageLayer):
    """The middle `height` by `width` of each image. A smaller one is first enlarged to fit.

    Args:
        height: The result's height.
        width: The result's width.
        data_format: "channels_last" or "channels_first".
        **kwargs: `bounding_box_format`, if there are boxes, and the arguments of Layer.

    Input shape:
        `([batch,] height, width, channels)`, or a dict with such "images".

    Output shape:
        The same, with the layer's `height` and `width`.
    """

    def __init__(
        self, height: int, width: int, data_format: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(data_format, **kwargs)
        self.height, self.width = whole_number("height", height), whole_number("width", width)

    def get_random_transformation(self, data: Any, training: bool = True, seed: Any = None) -> Any:
        return {"input_shape": ops.shape(images_in(data))}

    def _lk_images(self, images: Tensor, transformation: Any) -> Tensor:
        return central_part(images, (self.height, self.width), "bilinear", self.dtype)

    def _lk_masks(self, masks: Tensor, transformation: Any) -> Tensor:
        return central_part(masks, (self.height, self.width), "nearest", masks.dtype)

    def _lk_boxes(self, boxes: Boxes, transformation: Any) -> Boxes:
        old, new = self._lk_size_in(transformation["input_shape"]), (self.height, self.width)
        return boxes_in_window(boxes, self.bounding_box_format, old, central_window(old, new), new)
