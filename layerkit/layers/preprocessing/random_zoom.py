"""The RandomZoom layer."""

from typing import Any

from layerkit.core.tensor import Tensor
from layerkit.layers.preprocessing.random_image_layer import (
    RandomWarp,
    checked_factor,
    draw_factor,
    warp,
)


class RandomZoom(RandomWarp):
    """Zooms out by random factors, or in by negative ones. With no `width_factor`, evenly.

    `fill_mode`, `interpolation` and `fill_value` are `ops.image.affine_transform`'s.
    """

    def __init__(
        self,
        height_factor: Any,
        width_factor: Any = None,
        fill_mode: str = "reflect",
        interpolation: str = "bilinear",
        seed: int | None = None,
        fill_value: float = 0.0,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(fill_mode, interpolation, fill_value, seed, data_format, **kwargs)
        self.height_factor = checked_factor("height_factor", height_factor)
        self.width_factor = (
            None if width_factor is None else checked_factor("width_factor", width_factor)
        )

    def _lk_augment(self, images: Tensor) -> Tensor:
        tall = wide = 1 + draw_factor(self, images, self.height_factor)
        if self.width_factor is not None:
            wide = 1 + draw_factor(self, images, self.width_factor)
        return warp(self, images, (wide, 0, 0, tall))
