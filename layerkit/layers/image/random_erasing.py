"""The RandomErasing layer."""

from typing import Any

import numpy as np

from layerkit import ops, random
from layerkit.core.errors import ArgumentError
from layerkit.core.tensor import Tensor
from layerkit.layers.image.image_layer import in_every_channel
from layerkit.layers.image.random_image_layer import Draws, RandomImageLayer, per_image
from layerkit.layers.image.ranges import checked_range, checked_value_range
from layerkit.layers.image.rectangles import draw_rectangles, rectangles_in
from layerkit.ops.image.data_format import as_batch


class RandomErasing(RandomImageLayer):
    """In training, covers a random rectangle of some images. Boxes and masks stay as they are.

    Args:
        factor: The `(lower, upper)` of the chance that an image is changed. One number `f` means
            `(0, f)`, so that on average a share of `f / 2` are.
        scale: The `(lower, upper)` of the rectangle's share of the area. One number `f` means
            `(0, f)`.
        fill_value: What covers it: a number, one for each channel, or None for noise.
        value_range: The least and the greatest value that a pixel may have. The fill is clipped
            to it.
        seed: Decides the draws. By default they follow the global seed.
        data_format: "channels_last" or "channels_first".

    Input shape:
        `([batch,] height, width, channels)`, or a dict with such "images".

    Output shape:
        The same.
    """

    def __init__(
        self,
        factor: Any = 1.0,
        scale: Any = (0.02, 0.33),
        fill_value: Any = None,
        value_range: Any = (0, 255),
        seed: int | None = None,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(seed, data_format, **kwargs)
        self.factor, self.scale = checked_range("factor", factor), checked_range("scale", scale)
        fill = np.asarray(0 if fill_value is None else fill_value)
        if fill.ndim > 1 or fill.dtype.kind not in "iuf":
            raise ArgumentError(
                f"fill_value must be a number, one for each channel, or None; got {fill_value!r}"
            )
        self.fill_value = None if fill_value is None else fill.tolist()
        self.value_range = checked_value_range(value_range)

    def _lk_draw(self, draws: Draws) -> Any:
        tall, wide = ops.unstack(ops.sqrt(draws.each(self.scale, 2)), 2, -1)
        if self.fill_value is None:
            fill = random.normal(draws.input_shape, 0, self.value_range[1], self.dtype, draws.seed)
        else:
            shape = (1, 1, -1) if self.data_format == "channels_last" else (-1, 1, 1)
            fill = ops.reshape(ops.cast(self.fill_value, self.dtype), shape)
        return {
            "apply_erasing": draws.chosen(self.factor),
            "batch_masks": draw_rectangles(draws, tall, wide, self.data_format),
            "fill_value": ops.clip(fill, *self.value_range),
        }

    def _lk_images(self, images: Tensor, transformation: Any) -> Tensor:
        is_erased = per_image(transformation["apply_erasing"], "bool")
        fill, _ = as_batch(ops.cast(transformation["fill_value"], self.dtype), self.data_format)
        covered = is_erased & rectangles_in(transformation, self.data_format)
        return ops.where(in_every_channel(covered, images), fill, images)
