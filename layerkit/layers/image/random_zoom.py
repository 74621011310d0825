"""The RandomZoom layer."""

from typing import Any

from layerkit.core.dim import Shape
from layerkit.core.tensor import Tensor
from layerkit.layers.image.random_image_layer import Draws, per_image
from layerkit.layers.image.ranges import bounds_of, checked_factor
from layerkit.layers.image.warp import RandomWarp, about_centre


class RandomZoom(RandomWarp):
    """In training, zooms each image out from its centre by a random factor, or in if negative.

    Args:
        height_factor: The result shows the height times 1 plus a number from `(lower, upper)`.
            One number `f` means `(-f, f)`.
        width_factor: The same for the width. None zooms it by as much as the height.
        fill_mode: What lies outside the image: "reflect", "wrap", "nearest" or "constant".
        interpolation: "bilinear" or "nearest". Masks always use "nearest".
        seed: Decides the draws. By default they follow the global seed.
        fill_value: The value outside, for "constant". That of a mask is 0.
        data_format: "channels_last" or "channels_first".
        **kwargs: `bounding_box_format`, if there are boxes, and the arguments of Layer.

    Input shape:
        `([batch,] height, width, channels)`, or a dict with such "images".

    Output shape:
        The same.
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

    def _lk_draw(self, draws: Draws) -> Any:
        tall = wide = 1 + draws.each(bounds_of(self.height_factor), 1)
        if self.width_factor is not None:
            wide = 1 + draws.each(bounds_of(self.width_factor), 1)
        return {"height_zoom": tall, "width_zoom": wide, "input_shape": draws.input_shape}

    def _lk_matrices(self, transformation: Any, size: Shape) -> Tensor:
        tall = per_image(transformation["height_zoom"], self.dtype, 1)
        return about_centre(
            size, per_image(transformation["width_zoom"], self.dtype, 1), 0, 0, tall
        )
