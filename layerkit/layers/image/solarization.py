"""The Solarization layer."""

from typing import Any

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.layers.image.random_image_layer import Draws, RandomImageLayer, per_image
from layerkit.layers.image.ranges import BYTES, checked_range, checked_value_range, rescaled


class Solarization(RandomImageLayer):
    """In training, brightens each image, and then inverts its values from a threshold up.

    Args:
        addition_factor: The `(lower, upper)` of what is added, as shares of `value_range`. One
            number `f` means `(0, f)`.
        threshold_factor: The same for the threshold.
        value_range: The least and the greatest value that a pixel may have. Results are clipped
            to it.
        seed: Decides the draws. By default they follow the global seed.

    Input shape:
        `([batch,] height, width, channels)`, or a dict with such "images".

    Output shape:
        The same.
    """

    def __init__(
        self,
        addition_factor: Any = 0.0,
        threshold_factor: Any = 0.0,
        value_range: Any = (0, 255),
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(seed, **kwargs)
        self.addition_factor = checked_range("addition_factor", addition_factor)
        self.threshold_factor = checked_range("threshold_factor", threshold_factor)
        self.value_range = checked_value_range(value_range)

    def _lk_draw(self, draws: Draws) -> Any:
        factors = {"additions": self.addition_factor, "thresholds": self.threshold_factor}
        return {key: 255 * draws.each(factor, 1, 1, 1) for key, factor in factors.items()}

    def _lk_images(self, images: Tensor, transformation: Any) -> Tensor:
        levels = rescaled(images, self.value_range, BYTES)
        levels = ops.clip(levels + per_image(transformation["additions"], self.dtype), *BYTES)
        is_kept = levels < per_image(transformation["thresholds"], self.dtype)
        return rescaled(ops.where(is_kept, levels, 255 - levels), BYTES, self.value_range)
