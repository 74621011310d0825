"""The Mosaic layer."""

from typing import Any

from layerkit import ops, random
from layerkit.core.dim import Shape
from layerkit.core.tensor import Tensor
from layerkit.layers.image.boxes import Boxes, map_per_box, moved_boxes
from layerkit.layers.image.mixing import mixable
from layerkit.layers.image.random_image_layer import Draws, RandomImageLayer
from layerkit.layers.image.ranges import checked_range
from layerkit.ops.boxes.formats import Edges


class Mosaic(RandomImageLayer):
    """In training, joins each image and three others of its batch around a random point.

    Each touches that point with a corner, and keeps its scale. Labels are mixed by area, so they
    must be one-hot, or floats. An image gets four times as many boxes, of which those that are out
    of view have the label -1.

    Args:
        offset: The `(lower, upper)` of the point's place, as shares of the width and of the height.
            One number `f` means `(0, f)`.
        seed: Decides the draws. By default they follow the global seed.
        bounding_box_format: The boxes' format, if there are any.
        data_format: "channels_last" or "channels_first".

    Input shape:
        `([batch,] height, width, channels)`, or a dict with such "images".

    Output shape:
        The same.
    """

    def __init__(
        self,
        offset: Any = (0.25, 0.75),
        seed: int | None = None,
        bounding_box_format: str | None = None,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(seed, data_format, bounding_box_format=bounding_box_format, **kwargs)
        self.offset = checked_range("offset", offset)

    def _lk_draw(self, draws: Draws) -> Any:
        others = random.randint((draws.count, 3), 0, draws.count, seed=draws.seed)
        centres = [ops.round(draws.each(self.offset) * n) / n for n in (draws.width, draws.height)]
        return {
            "permutation_order": ops.concatenate([ops.arange(draws.count)[:, None], others], 1),
            "mosaic_centers": ops.stack(centres, 1),
            "input_shape": draws.input_shape,
        }

    def _lk_centres(self, transformation: Any, size: Shape) -> tuple[Tensor, Tensor]:
        """The row and the column at which the four images meet, as (batch, 1)."""
        x, y = ops.split(ops.cast(transformation["mosaic_centers"], self.dtype), 2, 1)
        return ops.round(y * size[0]), ops.round(x * size[1])

    def _lk_images(self, images: Tensor, transformation: Any) -> Tensor:
        batch, height, width, channels = shape = ops.shape(images)
        row, column = (ops.cast(x, "int32") for x in self._lk_centres(transformation, shape[1:3]))
        down, across = ops.arange(height) - row, ops.arange(width) - column
        is_below, is_right = (down >= 0)[:, :, None], (across >= 0)[:, None]
        sources = ops.cast(transformation["permutation_order"], "int64")[..., None, None]
        upper, lower = (ops.where(is_right, sources[:, i + 1], sources[:, i]) for i in (0, 2))
        within = (down % height * width)[:, :, None] + (across % width)[:, None]
        places = ops.where(is_below, lower, upper) * (height * width) + within
        return ops.take(ops.reshape(images, (batch * height * width, channels)), places, 0)

    def _lk_masks(self, masks: Tensor, transformation: Any) -> Tensor:
        return self._lk_images(masks, transformation)

    def _lk_labels_of(self, labels: Tensor, transformation: Any) -> Tensor:
        x, y = ops.unstack(ops.cast(transformation["mosaic_centers"], self.dtype), 2, 1)
        areas = ops.stack([x * y, (1 - x) * y, x * (1 - y), (1 - x) * (1 - y)], 1)
        four = ops.take(mixable(labels, self.dtype), transformation["permutation_order"], 0)
        return ops.sum(four * ops.expand_dims(areas, tuple(range(2, four.ndim))), 1)

    def _lk_boxes(self, boxes: Boxes, transformation: Any) -> Boxes:
        height, width = size = self._lk_size_in(transformation["input_shape"])
        row, column = self._lk_centres(transformation, size)
        batch, count, _ = ops.shape(boxes["boxes"])
        quarter = ops.repeat(ops.arange(4), count)
        down, across = row + (quarter // 2 - 1) * height, column + (quarter % 2 - 1) * width

        def of_all_four(x: Tensor) -> Tensor:
            four = ops.take(x, transformation["permutation_order"], 0)
            return ops.reshape(four, (batch, 4 * count, *ops.shape(x)[2:]))

        def move(edges: Edges) -> Edges:
            return edges.clipped(height, width).shifted(down, across)

        return moved_boxes(
            map_per_box(of_all_four, boxes), self.bounding_box_format, size, size, move
        )
