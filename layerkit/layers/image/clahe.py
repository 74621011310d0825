"""The ContrastLimitedAdaptiveHistogramEqualization layer."""

from typing import Any

from layerkit import ops
from layerkit.core.dim import Size
from layerkit.core.tensor import Tensor
from layerkit.core.validation import per_axis
from layerkit.layers.image.histograms import first_bins, histograms, levels_of
from layerkit.layers.image.image_layer import ImageLayer
from layerkit.layers.image.ranges import BYTES, checked_value_range, rescaled


def _tiles_around(
    length: Size, repeats: Size, side: Size, tiles: int, dtype: str
) -> list[tuple[Tensor, Tensor]]:
    """For each pixel along an axis: the two tiles whose centres it lies between, with weights."""
    place = ops.cast(ops.repeat(ops.arange(length), repeats), dtype) / side - 0.5
    before = ops.floor(place)
    weights = 1 - (place - before), place - before
    numbers = (ops.clip(ops.cast(before, "int32") + step, 0, tiles - 1) for step in (0, 1))
    return list(zip(numbers, weights))


class ContrastLimitedAdaptiveHistogramEqualization(ImageLayer):
    """CLAHE: equalises each tile of an image by its own histogram, in training and outside it.

    Each pixel blends the results of the four nearest tiles. The images keep their dtype.

    Args:
        value_range: The least and the greatest value that a pixel may have.
        clip_limit: No level counts for more than this many times the mean of the 256 levels, which
            limits how much noise is amplified. 0 means no limit.
        tile_grid_size: The number of tiles, as (down, across).
        data_format: "channels_last" or "channels_first".

    Input shape:
        `([batch,] height, width, channels)`, or a dict with such "images".

    Output shape:
        The same.
    """

    def __init__(
        self,
        value_range: Any = (0, 255),
        clip_limit: float = 4.0,
        tile_grid_size: Any = (8, 8),
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(data_format, **kwargs)
        self.value_range, self.clip_limit = checked_value_range(value_range), float(clip_limit)
        self.tile_grid_size = per_axis(tile_grid_size, 2, "tile_grid_size")

    def _lk_tables(self, levels: Tensor, tall: Size, wide: Size) -> Tensor:
        """What each level becomes, as (batch, tiles down, 1, tiles across, 1, channels, 256)."""
        batch, height, width, channels = ops.shape(levels)
        down, across = self.tile_grid_size
        margins = [(0, 0), (0, down * tall - height), (0, across * wide - width), (0, 0)]
        tiled = ops.pad(levels, margins, "symmetric")
        tiled = ops.reshape(tiled, (batch, down, tall, across, wide, channels))
        shape, pixels = (
            (batch, down, 1, across, 1, channels, 256),
            ops.cast(tall * wide, self.dtype),
        )
        counts = ops.cast(histograms(first_bins(shape) + tiled, shape), self.dtype)
        if self.clip_limit > 0:
            kept = ops.minimum(counts, pixels * (self.clip_limit / 256))
            counts = kept + ops.mean(counts - kept, -1, keepdims=True)
        darkest = counts[..., :1]
        table = ops.divide_no_nan((ops.cumsum(counts, -1) - darkest) * 255, pixels - darkest)
        return ops.clip(table, *BYTES)

    def _lk_images(self, images: Tensor, transformation: Any) -> Tensor:
        levels = levels_of(rescaled(ops.cast(images, self.dtype), self.value_range, BYTES))
        batch, height, width, channels = ops.shape(images)
        down, across = self.tile_grid_size
        tall, wide = (height + down - 1) // down, (width + across - 1) // across
        tables = ops.ravel(self._lk_tables(levels, tall, wide))
        # Channels are laid along the rows, so that all of the arithmetic is on long vectors.
        starts = first_bins((batch, down * across, 1, channels, 256))[:, :1]
        places = ops.reshape(starts + levels, (batch, height, width * channels))
        terms = [
            ops.take(tables, places + (row[:, None] * across + column) * (channels * 256))
            * (row_weight[:, None] * column_weight)
            for row, row_weight in _tiles_around(height, 1, tall, down, self.dtype)
            for column, column_weight in _tiles_around(width, channels, wide, across, self.dtype)
        ]
        result = rescaled(
            ops.reshape(sum(terms[1:], terms[0]), ops.shape(images)), BYTES, self.value_range
        )
        return ops.cast(result, images.dtype)
