"""The RandomContrast layer."""

from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.layers.image.image_layer import over_pixels
from layerkit.layers.image.random_image_layer import Draws, RandomImageLayer, per_image
from layerkit.layers.image.ranges import checked_factor, checked_value_range


class RandomContrast(RandomImageLayer):
    """In training, gives `(x - mean) * scale + mean` in each channel, with a random scale.

    Args:
        factor: `(lower, upper)`, for a scale from `1 - lower` to `1 + upper`. One number is both.
        value_range: The least and the greatest value that a pixel may have. Results are clipped
            to it.
        seed: Decides the draws. By default they follow the global seed.

    Input shape:
        `([batch,] height, width, channels)`, or a dict with such "images".

    Output shape:
        The same.
    """

    def __init__(
        self, factor: Any, value_range: Any = (0, 255), seed: int | None = None, **kwargs: Any
    ) -> None:
        super().__init__(seed, **kwargs)
        self.factor = checked_factor("factor", factor, least=0)
        self.value_range = checked_value_range(value_range)

    def _lk_draw(self, draws: Draws) -> Any:
        lower, upper = np.broadcast_to(self.factor, 2).tolist()
        return {"contrast_factor": draws.each((1 - lower, 1 + upper), 1, 1, 1)}

    def _lk_images(self, images: Tensor, transformation: Any) -> Tensor:
        mean = over_pixels(ops.mean, images)
        scale = per_image(transformation["contrast_factor"], self.dtype)
        return ops.clip((images - mean) * scale + mean, *self.value_range)
