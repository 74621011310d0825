"""The RandomPosterization layer."""

from typing import Any

from layerkit import ops, random
from layerkit.core.tensor import Tensor
from layerkit.layers.image.random_image_layer import Draws, RandomImageLayer, per_image
from layerkit.layers.image.ranges import BYTES, checked_range, checked_value_range, rescaled


class RandomPosterization(RandomImageLayer):
    """In training, keeps only the highest few of the 8 bits of each value.

    Args:
        factor: The number of bits kept is from `lower` up to, and not including, `upper`, or is
            both if they are equal. One number `n` means `(1, n)`.
        value_range: The least and the greatest value that a pixel may have.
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
        lower, upper = checked_range("factor", factor, least=1, most=8)
        self.factor = int(lower), int(upper)
        self.value_range = checked_value_range(value_range)

    def _lk_draw(self, draws: Draws) -> Any:
        lower, upper = self.factor
        bits = random.randint((draws.count,), lower, max(upper, lower + 1), seed=draws.seed)
        return {"shift_factor": 8 - bits}

    def _lk_images(self, images: Tensor, transformation: Any) -> Tensor:
        step = ops.left_shift(1, per_image(transformation["shift_factor"], "int32"))
        levels = ops.clip(rescaled(images, self.value_range, BYTES), *BYTES)
        return rescaled(ops.floor(levels / step) * step, BYTES, self.value_range)
