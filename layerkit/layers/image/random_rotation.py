"""The RandomRotation layer."""

import math
from typing import Any

from layerkit import ops
from layerkit.core.dim import Shape
from layerkit.core.tensor import Tensor
from layerkit.layers.image.random_image_layer import Draws
from layerkit.layers.image.ranges import bounds_of, checked_factor
from layerkit.layers.image.warp import RandomWarp, about_centre


class RandomRotation(RandomWarp):
    """In training, turns each image anticlockwise about its centre by a random angle.

    Args:
        factor: The angle's `(lower, upper)`, in full turns. One number `f` means `(-f, f)`.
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

    Example:
        ```python
        import layerkit as keras

        images = keras.random.uniform((4, 32, 32, 3), 0, 255)
        turned = keras.layers.RandomRotation(15 / 360)(images)  # by up to 15 degrees
        ```
    """

    def __init__(
        self,
        factor: Any,
        fill_mode: str = "reflect",
        interpolation: str = "bilinear",
        seed: int | None = None,
        fill_value: float = 0.0,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(fill_mode, interpolation, fill_value, seed, data_format, **kwargs)
        self.factor = checked_factor("factor", factor)

    def _lk_draw(self, draws: Draws) -> Any:
        turns = draws.each(bounds_of(self.factor))
        radians = turns * (2 * math.pi)
        cosine, sine = ops.cos(radians), ops.sin(radians)
        matrices = about_centre((draws.height, draws.width), cosine, -sine, sine, cosine)
        sizes = {"image_height": draws.height, "image_width": draws.width}
        return {
            "angle": turns * 360,
            "rotation_matrix": matrices,
            "batch_size": draws.count,
            **sizes,
        }

    def _lk_size_drawn_for(self, transformation: Any) -> Shape:
        return transformation["image_height"], transformation["image_width"]

    def _lk_matrices(self, transformation: Any, size: Shape) -> Tensor:
        return ops.cast(transformation["rotation_matrix"], self.dtype)
