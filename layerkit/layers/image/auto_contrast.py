"""The AutoContrast layer."""

from typing import Any

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.layers.image.image_layer import ImageLayer, over_pixels
from layerkit.layers.image.ranges import checked_value_range


class AutoContrast(ImageLayer):
    """Stretches each channel of each image to fill `value_range`, in training and outside it.

    A channel of one value is left as it is.

    Args:
        value_range: The least and the greatest value that a pixel may have.

    Input shape:
        `([batch,] height, width, channels)`, or a dict with such "images".

    Output shape:
        The same.
    """

    def __init__(self, value_range: Any = (0, 255), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.value_range = checked_value_range(value_range)

    def _lk_images(self, images: Tensor, transformation: Any) -> Tensor:
        x, (low, high) = ops.cast(images, self.dtype), self.value_range
        least = over_pixels(ops.min, x)
        spread = over_pixels(ops.max, x) - least
        stretched = (x - least) * ops.divide_no_nan(high - low, spread) + low
        return ops.where(spread > 0, ops.minimum(stretched, high), x)
