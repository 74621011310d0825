"""The RandomPerspective layer."""

from typing import Any

from layerkit import ops
from layerkit.core.dim import Shape
from layerkit.core.tensor import Tensor
from layerkit.layers.image.random_image_layer import Draws, per_image
from layerkit.layers.image.ranges import checked_range, checked_share
from layerkit.layers.image.warp import RandomWarp
from layerkit.ops.image.transforms import perspective_between


class RandomPerspective(RandomWarp):
    """In training, warps images as if seen from another angle, by moving three of their corners.

    Args:
        factor: The `(lower, upper)` of the chance that an image is changed. One number `f` means
            `(0, f)`, so that on average a share of `f / 2` are.
        scale: From 0 to 1. Each corner's x and y are multiplied by 1 plus up to half of this,
            either way.
        interpolation: "bilinear" or "nearest". Masks always use "nearest".
        fill_value: The value outside the image. That of a mask is 0.
        seed: Decides the draws. By default they follow the global seed.
        data_format: "channels_last" or "channels_first".
        **kwargs: `bounding_box_format`, if there are boxes, and the arguments of Layer.

    Input shape:
        `([batch,] height, width, channels)`, or a dict with such "images".

    Output shape:
        The same.
    """

    def __init__(
        self,
        factor: Any = 1.0,
        scale: float = 1.0,
        interpolation: str = "bilinear",
        fill_value: float = 0.0,
        seed: int | None = None,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__("constant", interpolation, fill_value, seed, data_format, **kwargs)
        self.factor, self.scale = checked_range("factor", factor), checked_share("scale", scale)

    def _lk_draw(self, draws: Draws) -> Any:
        is_warped = draws.chosen(self.factor)
        # An image of one row or column still needs four distinct corners.
        last = [ops.maximum(ops.cast(n - 1, self.dtype), 1) for n in (draws.width, draws.height)]
        corners = ops.stack(last) * [[0, 0], [1, 0], [0, 1], [1, 1]]
        moves = draws.each((-self.scale / 2, self.scale / 2), 4, 2) * corners
        return {
            "apply_perspective": is_warped,
            "start_points": ops.broadcast_to(corners, (draws.count, 4, 2)),
            "end_points": corners + moves * per_image(is_warped, self.dtype, 3),
            "input_shape": draws.input_shape,
        }

    def _lk_matrices(self, transformation: Any, size: Shape) -> Tensor:
        matrices = perspective_between(transformation["start_points"], transformation["end_points"])
        is_warped = per_image(transformation["apply_perspective"], "bool", 2)
        return ops.where(is_warped, ops.cast(matrices, self.dtype), [1, 0, 0, 0, 1, 0, 0, 0])
