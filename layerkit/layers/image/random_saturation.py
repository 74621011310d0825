"""The RandomSaturation layer."""

import functools
from typing import Any

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.layers.image.random_image_layer import Draws, RandomImageLayer, per_image
from layerkit.layers.image.ranges import (
    checked_range,
    checked_value_range,
)
from layerkit.ops.image.color import planes_of


class RandomSaturation(RandomImageLayer):
    """In training, multiplies each image's saturation by `f / (1 - f)`, for a random `f`.

    Args:
        factor: The `(lower, upper)` of `f`. 0 gives grey, 0.5 changes nothing, and 1 gives full
            colours. One number means from 0 to that, so use a pair such as `(0.4, 0.6)`.
        value_range: The least and the greatest value that a pixel may have. Results are clipped
            to it.
        data_format: "channels_last" or "channels_first".
        seed: Decides the draws. By default they follow the global seed.

    Input shape:
        `([batch,] height, width, channels)`, or a dict with such "images".

    Output shape:
        The same.
    """

    def __init__(
        self,
        factor: Any,
        value_range: Any = (0, 255),
        data_format: str | None = None,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(seed, data_format, **kwargs)
        self.factor = checked_range("factor", factor, least=-1)
        self.value_range = checked_value_range(value_range)

    def _lk_draw(self, draws: Draws) -> Any:
        share = draws.each(self.factor)
        return {"factor": share / (1 - share + 1e-7)}

    def _lk_images(self, images: Tensor, transformation: Any) -> Tensor:
        planes = planes_of(images)
        value = functools.reduce(ops.maximum, planes)
        spread = value - functools.reduce(ops.minimum, planes)
        # Each channel's distance below the brightest is scaled, until the darkest is at its least.
        most = ops.divide_no_nan(value - self.value_range[0], spread)
        scale = ops.relu(ops.minimum(per_image(transformation["factor"], self.dtype, 3), most))
        colors = ops.stack([value - (value - plane) * scale for plane in planes], -1)
        return ops.clip(colors, *self.value_range)
