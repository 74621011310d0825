"""The RandomShear layer."""

from typing import Any

from layerkit import ops
from layerkit.core.dim import Shape
from layerkit.core.tensor import Tensor
from layerkit.layers.image.random_image_layer import Draws
from layerkit.layers.image.ranges import bounds_of, checked_factor
from layerkit.layers.image.warp import RandomWarp, affine_matrices


class RandomShear(RandomWarp):
    """In training, slants each image by random amounts. Its top left corner stays in place.

    Both slants are reversed for half of the images.

    Args:
        x_factor: The `(lower, upper)` of how far each row slides against the one above, in pixels.
            One number `f` means `(-f, f)`.
        y_factor: The same for each column against the one to its left.
        interpolation: "bilinear" or "nearest". Masks always use "nearest".
        fill_mode: What lies outside the image: "reflect", "wrap", "nearest" or "constant".
        fill_value: The value outside, for "constant". That of a mask is 0.
        data_format: "channels_last" or "channels_first".
        seed: Decides the draws. By default they follow the global seed.
        **kwargs: `bounding_box_format`, if there are boxes, and the arguments of Layer.

    Input shape:
        `([batch,] height, width, channels)`, or a dict with such "images".

    Output shape:
        The same.
    """

    def __init__(
        self,
        x_factor: Any = 0.0,
        y_factor: Any = 0.0,
        interpolation: str = "bilinear",
        fill_mode: str = "reflect",
        fill_value: float = 0.0,
        data_format: str | None = None,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(fill_mode, interpolation, fill_value, seed, data_format, **kwargs)
        self.x_factor = checked_factor("x_factor", x_factor, least=0)
        self.y_factor = checked_factor("y_factor", y_factor, least=0)

    def _lk_draw(self, draws: Draws) -> Any:
        slants = ops.stack([draws.each(bounds_of(x)) for x in (self.x_factor, self.y_factor)], 1)
        return {"shear_factor": slants * draws.signs(1), "input_shape": draws.input_shape}

    def _lk_matrices(self, transformation: Any, size: Shape) -> Tensor:
        across, down = ops.unstack(ops.cast(transformation["shear_factor"], self.dtype), 2, -1)
        return affine_matrices(self.dtype, 1, across, 0, down, 1, 0)
