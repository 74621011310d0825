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
    """Adds `padding` steps of zeros to the ends of sequences: one number, or (before, after)."""

    _lk_rank = 1


class ZeroPadding2D(_ZeroPadding):
    """Adds zeros round images: one number, (rows, columns), or ((top, bottom), (left, right))."""

    _lk_rank = 2


class ZeroPadding3D(_ZeroPadding):
    """Adds zeros round volumes: one number, one for each axis, or a pair for each axis."""

    _lk_rank = 3
