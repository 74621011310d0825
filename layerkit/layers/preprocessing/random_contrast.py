"""The RandomContrast layer."""

from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.layers.preprocessing.random_image_layer import (
    RandomImageLayer,
    checked_factor,
    checked_value_range,
    draw_uniform,
)


class RandomContrast(RandomImageLayer):
    """(x - mean) * scale + mean in each channel, clipped to `value_range`.

    The scale is from 1 - lower to 1 + upper, where `factor` is (lower, upper) or both.
    """

    def __init__(
        self, factor: Any, value_range: Any = (0, 255), seed: int | None = None, **kwargs: Any
    ) -> None:
        super().__init__(seed, **kwargs)
        self.factor = checked_factor("factor", factor, least=0)
        self.value_range = checked_value_range(value_range)

    def _lk_augment(self, images: Tensor) -> Tensor:
        lower, upper = np.broadcast_to(self.factor, 2).tolist()
        mean = ops.mean(images, (1, 2), keepdims=True)
        scale = draw_uniform(self, images, 1 - lower, 1 + upper)
        return ops.clip((images - mean) * scale + mean, *self.value_range)
