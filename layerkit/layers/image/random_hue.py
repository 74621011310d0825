"""The RandomHue layer."""

from typing import Any

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.layers.image.random_image_layer import Draws, RandomImageLayer, per_image
from layerkit.layers.image.ranges import checked_range, checked_value_range, rescaled
from layerkit.ops.image.color import planes_of, to_hsv, to_rgb


class RandomHue(RandomImageLayer):
    """In training, turns each image's hues around the colour wheel, either way.

    Args:
        factor: The turn's `(lower, upper)`, where 1 is half of the wheel. One number `f` means
            `(0, f)`.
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
        return {"factor": draws.each(self.factor) * draws.signs() / 2}

    def _lk_images(self, images: Tensor, transformation: Any) -> Tensor:
        hue, saturation, value = to_hsv(*planes_of(rescaled(images, self.value_range, (0, 1))))
        hue = hue + per_image(transformation["factor"], self.dtype, 3)
        colors = ops.clip(ops.stack(to_rgb(hue, saturation, value), -1), 0, 1)
        return rescaled(colors, (0, 1), self.value_range)
