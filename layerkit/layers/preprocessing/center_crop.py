"""The CenterCrop layer."""

from typing import Any

from layerkit import ops
from layerkit.core.dim import is_known
from layerkit.core.tensor import Tensor
from layerkit.core.validation import whole_number
from layerkit.layers.preprocessing.image_layer import ImageLayer


def is_smaller(images: Tensor, height: int, width: int) -> bool:
    sizes = zip(ops.shape(images)[1:3], (height, width))
    return any(is_known(size) and size < wanted for size, wanted in sizes)


def central_part(images: Tensor, height: int, width: int) -> Tensor:
    if is_smaller(images, height, width):
        return ops.image.resize(images, (height, width), crop_to_aspect_ratio=True)
    _, rows, columns, _ = ops.shape(images)
    top, left = (rows - height) // 2, (columns - width) // 2
    return images[:, top : top + height, left : left + width]


class CenterCrop(ImageLayer):
    """The middle `height` by `width` of each image. A smaller one is first enlarged to fit."""

    def __init__(
        self, height: int, width: int, data_format: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(data_format, **kwargs)
        self.height, self.width = whole_number("height", height), whole_number("width", width)

    def _lk_transform(self, images: Tensor, training: bool) -> Tensor:
        return central_part(ops.cast(images, self.dtype), self.height, self.width)
