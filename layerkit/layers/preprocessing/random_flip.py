"""The RandomFlip layer."""

from typing import Any

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.core.validation import one_of
from layerkit.layers.preprocessing.random_image_layer import RandomImageLayer, draw_uniform

_FLIPPED_AXES = {"horizontal": (2,), "vertical": (1,), "horizontal_and_vertical": (2, 1)}


class RandomFlip(RandomImageLayer):
    """Mirrors half of the images: "horizontal", "vertical" or "horizontal_and_vertical"."""

    def __init__(
        self,
        mode: str = "horizontal_and_vertical",
        seed: int | None = None,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(seed, data_format, **kwargs)
        self.mode = one_of("mode", mode, _FLIPPED_AXES)

    def _lk_augment(self, images: Tensor) -> Tensor:
        for axis in _FLIPPED_AXES[self.mode]:
            images = ops.where(
                draw_uniform(self, images, 0, 1) < 0.5, ops.flip(images, axis), images
            )
        return images
