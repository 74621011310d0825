"""The RandomGrayscale layer."""

from typing import Any

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.layers.image.image_layer import in_every_channel
from layerkit.layers.image.random_image_layer import Draws, RandomImageLayer, per_image
from layerkit.layers.image.ranges import checked_share


class RandomGrayscale(RandomImageLayer):
    """In training, turns some images grey. They keep their three channels.

    Args:
        factor: The chance that an image is changed.
        data_format: "channels_last" or "channels_first".
        seed: Decides the draws. By default they follow the global seed.

    Input shape:
        `([batch,] height, width, channels)`, or a dict with such "images".

    Output shape:
        The same.
    """

    def __init__(
        self,
        factor: float = 0.5,
        data_format: str | None = None,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(seed, data_format, **kwargs)
        self.factor = checked_share("factor", factor)

    def _lk_draw(self, draws: Draws) -> Any:
        return draws.each((0, 1), 1, 1, 1) < self.factor

    def _lk_images(self, images: Tensor, transformation: Any) -> Tensor:
        grey = in_every_channel(ops.image.rgb_to_grayscale(images, "channels_last"), images)
        return ops.where(per_image(transformation, "bool"), grey, images)
