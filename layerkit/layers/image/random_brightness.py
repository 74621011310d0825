"""The RandomBrightness layer."""

from typing import Any

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.layers.image.random_image_layer import Draws, RandomImageLayer, per_image
from layerkit.layers.image.ranges import bounds_of, checked_factor, checked_value_range


class RandomBrightness(RandomImageLayer):
    """In training, adds a random amount to all of each image's values.

    Args:
        factor: The amount's `(lower, upper)`, as shares of `value_range`. One number `f` means
            `(-f, f)`.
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
        self.factor = checked_factor("factor", factor)
        self.value_range = checked_value_range(value_range)

    def _lk_draw(self, draws: Draws) -> Any:
        least, most = bounds_of(self.factor)
        width = self.value_range[1] - self.value_range[0]
        return {"rgb_delta": draws.each((least * width, most * width), 1, 1, 1)}

    def _lk_images(self, images: Tensor, transformation: Any) -> Tensor:
        shift = per_image(transformation["rgb_delta"], self.dtype)
        return ops.clip(images + shift, *self.value_range)
