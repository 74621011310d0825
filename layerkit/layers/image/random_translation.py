"""The RandomTranslation layer."""

from typing import Any

from layerkit import ops
from layerkit.core.dim import Shape
from layerkit.core.tensor import Tensor
from layerkit.layers.image.random_image_layer import Draws
from layerkit.layers.image.ranges import bounds_of, checked_factor
from layerkit.layers.image.warp import RandomWarp, affine_matrices


class RandomTranslation(RandomWarp):
    """In training, moves each image down and to the right by random amounts.

    Args:
        height_factor: The `(lower, upper)` of the move down, as shares of the height. One number
            `f` means `(-f, f)`.
        width_factor: The same for the move to the right.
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
        width_factor: Any,
        fill_mode: str = "reflect",
        interpolation: str = "bilinear",
        seed: int | None = None,
        fill_value: float = 0.0,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(fill_mode, interpolation, fill_value, seed, data_format, **kwargs)
        self.height_factor = checked_factor("height_factor", height_factor)
        self.width_factor = checked_factor("width_factor", width_factor)

    def _lk_draw(self, draws: Draws) -> Any:
        down = draws.each(bounds_of(self.height_factor)) * draws.height
        across = draws.each(bounds_of(self.width_factor)) * draws.width
        return {"translations": ops.stack([across, down], 1), "input_shape": draws.input_shape}

    def _lk_matrices(self, transformation: Any, size: Shape) -> Tensor:
        across, down = ops.unstack(ops.cast(transformation["translations"], self.dtype), 2, -1)
        return affine_matrices(self.dtype, 1, 0, -across, 0, 1, -down)
