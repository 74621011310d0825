"""The RandomElasticTransform layer."""

from typing import Any

from layerkit import ops
from layerkit.core.dim import Shape
from layerkit.core.tensor import Tensor
from layerkit.layers.image.random_image_layer import Draws, per_image
from layerkit.layers.image.ranges import checked_range, checked_value_range
from layerkit.layers.image.warp import RandomWarp
from layerkit.ops.boxes.formats import Edges
from layerkit.ops.image.elastic import elastic_shifts, shifted
from layerkit.ops.image.sampling import sample_pixels
from layerkit.ops.random.seed_generator import draw_key

_POINTS_PER_SIDE = 33  # of a box, which are followed through the distortion


def _farthest_moves(shifts: Tensor) -> Tensor:
    """How far up, left, down and right each old pixel goes, as (batch, height, width, 4).

    The field says where new pixels come from. It may show an old one twice, or not at all.
    """
    _, batch, height, width = ops.shape(shifts)
    rows = ops.cast(ops.round(shifts[0] + ops.arange(height)[:, None]), "int64")
    columns = ops.cast(ops.round(shifts[1] + ops.arange(width)), "int64")
    is_inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    sources = (ops.arange(batch)[:, None, None] * height + rows) * width + columns
    moves = ops.reshape(ops.moveaxis(ops.concatenate([shifts, -shifts]), 0, -1), (-1, 4))
    most = ops.segment_max(
        moves, ops.ravel(ops.where(is_inside, sources, -1)), batch * height * width
    )
    return ops.reshape(most, (batch, height, width, 4))


class RandomElasticTransform(RandomWarp):
    """In training, distorts images by a smooth random field, as if they were drawn on rubber.

    Args:
        factor: The `(lower, upper)` of the chance that an image is changed. One number `f` means
            `(0, f)`, so that on average a share of `f / 2` are.
        scale: The `(lower, upper)` of the strength, which is drawn once for a batch. At 1,
            `ops.image.elastic_transform`'s `alpha` is 0.1 of the longer side, and its `sigma` 0.05
            of the shorter. One number `f` means `(0, f)`.
        interpolation: "bilinear" or "nearest". Masks always use "nearest".
        fill_mode: What lies outside the image: "reflect", "wrap", "nearest" or "constant".
        fill_value: The value outside, for "constant". That of a mask is 0.
        value_range: The least and the greatest value that a pixel may have. Results are clipped
            to it.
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
        scale: Any = 1.0,
        interpolation: str = "bilinear",
        fill_mode: str = "reflect",
        fill_value: float = 0.0,
        value_range: Any = (0, 255),
        seed: int | None = None,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(fill_mode, interpolation, fill_value, seed, data_format, **kwargs)
        self.factor, self.scale = checked_range("factor", factor), checked_range("scale", scale)
        self.value_range = checked_value_range(value_range)

    def _lk_draw(self, draws: Draws) -> Any:
        return {
            "apply_transform": draws.chosen(self.factor),
            "distortion_factor": draws.shared(self.scale),
            "seed": draw_key(draws.seed),  # a key, so that every part gets the same field
            "input_shape": draws.input_shape,
        }

    def _lk_shifts(self, transformation: Any, size: Shape) -> Tensor:
        is_moved = per_image(transformation["apply_transform"], self.dtype, 3)
        strength = ops.cast(transformation["distortion_factor"], self.dtype)
        sides = [ops.cast(side, self.dtype) for side in size]
        alpha, sigma = 0.1 * strength * ops.maximum(*sides), 0.05 * strength * ops.minimum(*sides)
        shape = is_moved._spec.shape[0], *size
        return elastic_shifts(shape, alpha, sigma, size[0], transformation["seed"]) * is_moved

    def _lk_warp(self, x: Tensor, transformation: Any, interpolation: str, fill: Any) -> Tensor:
        shifts = self._lk_shifts(transformation, ops.shape(x)[1:3])
        return shifted(x, shifts, interpolation, self.fill_mode, fill)

    def _lk_images(self, images: Tensor, transformation: Any) -> Tensor:
        return ops.clip(super()._lk_images(images, transformation), *self.value_range)

    def _lk_move(self, edges: Edges, transformation: Any, size: Shape) -> Edges:
        farthest = _farthest_moves(self._lk_shifts(transformation, size))
        left, top, right, bottom = (x[..., None] for x in edges.clipped(*size))
        along, end = ops.linspace(0, 1, _POINTS_PER_SIDE), ops.ones(_POINTS_PER_SIDE)
        x = left + (right - left) * ops.concatenate([along, along, 0 * end, end])
        y = top + (bottom - top) * ops.concatenate([0 * end, end, along, along])
        # A point on the right or the bottom edge belongs to the pixel before it.
        rows, columns = (
            ops.floor(ops.minimum(at, ops.ceil(last) - 1)) for at, last in ((y, bottom), (x, right))
        )
        moves = sample_pixels(farthest, rows, columns, "nearest", "nearest", 0)
        up, leftwards, down, rightwards = ops.unstack(moves, 4, -1)
        starts = ops.min(x - leftwards, -1), ops.min(y - up, -1)
        return Edges(*starts, ops.max(x + rightwards, -1), ops.max(y + down, -1))
