"""The Equalization layer."""

from typing import Any

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.core.validation import whole_number
from layerkit.layers.image.histograms import first_bins, histograms, levels_of
from layerkit.layers.image.image_layer import ImageLayer
from layerkit.layers.image.ranges import BYTES, checked_value_range, rescaled


class Equalization(ImageLayer):
    """In training, spreads the values of each channel of each image evenly over `value_range`.

    Args:
        value_range: The least and the greatest value that a pixel may have.
        bins: The number of levels in the histogram.
        data_format: "channels_last" or "channels_first".

    Input shape:
        `([batch,] height, width, channels)`, or a dict with such "images".

    Output shape:
        The same.
    """

    def __init__(
        self,
        value_range: Any = (0, 255),
        bins: int = 256,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(data_format, **kwargs)
        self.value_range, self.bins = checked_value_range(value_range), whole_number("bins", bins)

    def _lk_acts(self, transformation: Any, training: bool) -> bool:
        return bool(training)

    def _lk_images(self, images: Tensor, transformation: Any) -> Tensor:
        x = ops.cast(images, self.dtype)
        batch, height, width, channels = ops.shape(x)
        shape = batch, 1, 1, channels, self.bins
        places = ops.repeat(first_bins(shape), width, 2) + levels_of(
            rescaled(x, self.value_range, BYTES), self.bins
        )
        below = ops.cumsum(histograms(places, shape), -1)
        darkest = ops.min(ops.where(below > 0, below, height * width), -1, keepdims=True)
        others = ops.cast(height * width - darkest, "float64")
        table = ops.round(ops.divide_no_nan(ops.cast(below - darkest, "float64") * 255, others))
        table = rescaled(ops.cast(table, self.dtype), BYTES, self.value_range)
        has_levels = ops.repeat(others[..., 0] > 0, width, 2)
        return ops.where(has_levels, ops.take(ops.ravel(table), places), x)
