"""The RandomRotation layer."""

import math
from typing import Any

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.layers.preprocessing.random_image_layer import (
    RandomWarp,
    checked_factor,
    draw_factor,
    warp,
)


class RandomRotation(RandomWarp):
    """Turns each image anticlockwise by a random `factor` of a full turn.

    `fill_mode`, `interpolation` and `fill_value` are `ops.image.affine_transform`'s.
    """

    def __init__(
        self,
        factor: Any,
        fill_mode: str = "reflect",
        interpolation: str = "bilinear",
        seed: int | None = None,
        fill_value: float = 0.0,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(fill_mode, interpolation, fill_value, seed, data_format, **kwargs)
        self.factor = checked_factor("factor", factor)

    def _lk_augment(self, images: Tensor) -> Tensor:
        angle = draw_factor(self, images, self.factor) * (2 * math.pi)
        cosine, sine = ops.cos(angle), ops.sin(angle)
        return warp(self, images, (cosine, -sine, sine, cosine))
