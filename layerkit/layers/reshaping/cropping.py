"""Cutting the ends off the spatial axes."""

from typing import Any

from layerkit import ops
from layerkit.core.dim import is_known
from layerkit.core.dispatch import apply
from layerkit.core.errors import ShapeError
from layerkit.layers.reshaping.base import SpatialLayer, all_sides, checked_sides
from layerkit.ops.numpy.slice_records import SLICE


class _Cropping(SpatialLayer):
    def __init__(self, cropping: Any = 1, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(data_format, **kwargs)
        self.cropping = checked_sides(self, cropping, "cropping")

    def call(self, inputs: Any) -> Any:
        sides = all_sides(self, self.cropping)
        sizes = tuple(size - sum(pair) for size, pair in zip(ops.shape(inputs), sides))
        if any(any(pair) and is_known(size) and size < 1 for size, pair in zip(sizes, sides)):
            raise ShapeError(f"cropping by {self.cropping} leaves nothing of shape {inputs.shape}")
        starts = tuple(before for before, _ in sides)
        return apply(SLICE, (inputs,), (starts, sizes, (1,) * len(sizes)))


class Cropping1D(_Cropping):
    """Cuts the ends off sequences.

    Args:
        cropping: How much to cut: one number for both ends, or `(before, after)`.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, steps, channels)`.

    Output shape:
        `(batch, new_steps, channels)`, each size less what is cut from its two ends.
    """

    _lk_rank = 1

    def __init__(self, cropping: Any = (1, 1), **kwargs: Any) -> None:
        super().__init__(cropping, **kwargs)


class Cropping2D(_Cropping):
    """Cuts the edges off images.

    Args:
        cropping: How much to cut: one number for every side, `(rows, columns)`, or
            `((top, bottom), (left, right))`.
        data_format: "channels_last", the default, or "channels_first", in which the channels follow
            the batch in every shape.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, height, width, channels)`.

    Output shape:
        `(batch, new_height, new_width, channels)`, each size less what is cut from its two ends.
    """

    _lk_rank = 2

    def __init__(self, cropping: Any = 0, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(cropping, data_format, **kwargs)


class Cropping3D(_Cropping):
    """Cuts the edges off volumes.

    Args:
        cropping: How much to cut: one number for every side, one for each of the three axes, or
            `(before, after)` for each.
        data_format: "channels_last", the default, or "channels_first", in which the channels follow
            the batch in every shape.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, depth, height, width, channels)`.

    Output shape:
        `(batch, new_depth, new_height, new_width, channels)`, each size less what is cut from its
        two ends.
    """

    _lk_rank = 3
