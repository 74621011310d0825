"""The RandomTranslation layer."""

from typing import Any

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.layers.preprocessing.random_image_layer import (
    RandomWarp,
    checked_factor,
    draw_factor,
    warp,
)


class RandomTranslation(RandomWarp):
    """Moves each image down and right by random factors of its height and width.

    `fill_mode`, `interpolation` and `fill_value` are `ops.image.affine_transform`'s.
    """

    def __init__(
        self,
        height_factor: Any,
        width_factor: Any,
        fill_mode: str = "reflect",
        interpolation: str = "bilinear",
        seed: int | None = None,
        fill_value: float = 0.0,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(fill_mode, interpolation, fill_value, seed, data_format, **kwargs)
        self.height_factor = checked_factor("height_factor", height_factor)
        self.width_factor = checked_factor("width_factor", width_factor)

    def _lk_augment(self, images: Tensor) -> Tensor:
        _, height, width, _ = ops.shape(images)
        down = draw_factor(self, images, self.height_factor) * height
        right = draw_factor(self, images, self.width_factor) * width
        return warp(self, images, (1, 0, 0, 1), (right, down))
