"""The RandomColorDegeneration layer."""

from typing import Any

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.layers.image.image_layer import in_every_channel
from layerkit.layers.image.random_image_layer import Draws, RandomImageLayer, per_image
from layerkit.layers.image.ranges import checked_range, checked_value_range


class RandomColorDegeneration(RandomImageLayer):
    """In training, blends each image with its grey version by a random amount.

    Args:
        factor: The `(lower, upper)` of the grey's share. One number `f` means `(0, f)`.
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
        return {"factor": draws.each(self.factor, 1, 1, 1)}

    def _lk_images(self, images: Tensor, transformation: Any) -> Tensor:
        grey = in_every_channel(ops.image.rgb_to_grayscale(images, "channels_last"), images)
        share = per_image(transformation["factor"], self.dtype)
        return ops.clip(images + share * (grey - images), *self.value_range)
