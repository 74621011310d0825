"""Zeros around the spatial axes."""

from typing import Any

from layerkit import ops
from layerkit.layers.reshaping.base import SpatialLayer, all_sides, checked_sides


class _ZeroPadding(SpatialLayer):
    def __init__(self, padding: Any = 1, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(data_format, **kwargs)
        self.padding = checked_sides(self, padding, "padding")

    def call(self, inputs: Any) -> Any:
        return ops.pad(inputs, all_sides(self, self.padding))


class ZeroPadding1D(_ZeroPadding):
    """Adds zeros at the ends of sequences.

    Args:
        padding: How many to add: one number for both ends, or `(before, after)`.
        data_format: "channels_last", the default, or "channels_first", in which the channels follow
            the batch in every shape.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, steps, channels)`.

    Output shape:
        `(batch, new_steps, channels)`, each size with what is added at its two ends.
    """

    _lk_rank = 1


class ZeroPadding2D(_ZeroPadding):
    """Adds zeros at the edges of images.

    Args:
        padding: How many to add: one number for every side, `(rows, columns)`, or
            `((top, bottom), (left, right))`.
        data_format: "channels_last", the default, or "channels_first", in which the channels follow
            the batch in every shape.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, height, width, channels)`.

    Output shape:
        `(batch, new_height, new_width, channels)`, each size with what is added at its two ends.
    """

    _lk_rank = 2


class ZeroPadding3D(_ZeroPadding):
    """Adds zeros at the edges of volumes.

    Args:
        padding: How many to add: one number for every side, one for each of the three axes, or
            `(before, after)` for each.
        data_format: "channels_last", the default, or "channels_first", in which the channels follow
            the batch in every shape.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, depth, height, width, channels)`.

    Output shape:
        `(batch, new_depth, new_height, new_width, channels)`, each size with what is added at its
        two ends.
    """

    _lk_rank = 3
