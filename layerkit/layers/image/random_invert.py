"""The RandomInvert layer."""

from typing import Any

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.layers.image.random_image_layer import Draws, RandomImageLayer, per_image
from layerkit.layers.image.ranges import checked_range, checked_value_range


class RandomInvert(RandomImageLayer):
    """In training, turns some images into their negatives.

    Args:
        factor: The `(lower, upper)` of the chance that an image is changed. One number `f` means
            `(0, f)`, so that on average a share of `f / 2` are.
        value_range: The least and the greatest value that a pixel may have, which change places.
        seed: Decides the draws. By default they follow the global seed.
        data_format: "channels_last" or "channels_first".

    Input shape:
        `([batch,] height, width, channels)`, or a dict with such "images".

    Output shape:
        The same.
    """

    def __init__(
        self,
        factor: Any = 1.0,
        value_range: Any = (0, 255),
        seed: int | None = None,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(seed, data_format, **kwargs)
        self.factor = checked_range("factor", factor)
        self.value_range = checked_value_range(value_range)

    def _lk_draw(self, draws: Draws) -> Any:
        return {"apply_inversion": draws.chosen(self.factor)}

    def _lk_images(self, images: Tensor, transformation: Any) -> Tensor:
        is_inverted = per_image(transformation["apply_inversion"], "bool")
        return ops.where(is_inverted, sum(self.value_range) - images, images)
