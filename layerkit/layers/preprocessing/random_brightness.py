"""The RandomBrightness layer."""

from typing import Any

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.layers.preprocessing.random_image_layer import (
    RandomImageLayer,
    bounds_of,
    checked_factor,
    checked_value_range,
    draw_uniform,
)


class RandomBrightness(RandomImageLayer):
    """Adds a random `factor` of the width of `value_range`, and clips to that range."""

    def __init__(
        self, factor: Any, value_range: Any = (0, 255), seed: int | None = None, **kwargs: Any
    ) -> None:
        super().__init__(seed, **kwargs)
        self.factor, self.value_range = (
            checked_factor("factor", factor),
            checked_value_range(value_range),
        )

    def _lk_augment(self, images: Tensor) -> Tensor:
        low, high = self.value_range
        least, most = (bound * (high - low) for bound in bounds_of(self.factor))
        shift = draw_uniform(self, images, least, most)
        return ops.clip(images + shift, low, high)
