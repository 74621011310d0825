"""The RandomSharpness layer."""

from typing import Any

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.layers.image.random_image_layer import Draws, RandomImageLayer, per_image
from layerkit.layers.image.ranges import checked_range, checked_value_range
from layerkit.ops.image.filters import filtered


class RandomSharpness(RandomImageLayer):
    """In training, moves each image towards a smoothed copy of itself, or away from it.

    Args:
        factor: The `(lower, upper)` of the sharpness. 0 gives the smoothed copy, 0.5 changes
            nothing, and 1 sharpens most. One number `f` means `(0, f)`.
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
        self.factor = checked_range("factor", factor)
        self.value_range = checked_value_range(value_range)

    def _lk_draw(self, draws: Draws) -> Any:
        return {"factor": draws.each(self.factor)}

    def _lk_images(self, images: Tensor, transformation: Any) -> Tensor:
        # The filter is a box of 3 by 3 ones, which is separable, with 4 more at its centre.
        smooth = (filtered(images, [1, 1, 1], [1, 1, 1], "same") + 4 * images) / 13
        share = 1 - 2 * per_image(transformation["factor"], self.dtype)
        return ops.clip(images + share * (smooth - images), *self.value_range)
