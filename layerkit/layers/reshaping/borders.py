"""Layers that add or remove the borders of sequences, images and volumes.

Amounts are one number for every side, one for each axis, or a (before, after) pair for each axis.
In 1-D they are one number or one pair.
"""

from typing import Any, ClassVar

from layerkit import ops
from layerkit.core.dim import is_known
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.layers.arguments import data_format_of, whole_number
from layerkit.layers.input_spec import InputSpec
from layerkit.layers.layer import Layer
from layerkit.ops.numpy.slice_records import SLICE

__all__ = [
    "Cropping1D",
    "Cropping2D",
    "Cropping3D",
    "ZeroPadding1D",
    "ZeroPadding2D",
    "ZeroPadding3D",
]


def several(value: Any, count: int, name: str) -> tuple[Any, ...]:
    """`count` items, or one that stands for them all."""
    items = tuple(value) if hasattr(value, "__iter__") else (value,) * count
    if len(items) != count:
        raise ArgumentError(f"`{name}` must be one number or {count}, got {value!r}")
    return items


class _Spatial(Layer):
    _rank: ClassVar[int]

    def __init__(self, data_format: str | None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.data_format = data_format_of(data_format)
        self.input_spec = InputSpec(ndim=self._rank + 2)

    def _for_every_axis(self, spatial: Any, other: Any) -> list[Any]:
        is_last = self.data_format == "channels_last"
        return [other, *spatial, other] if is_last else [other, other, *spatial]

    def _sides(self, amounts: Any, name: str) -> Any:
        def pair(value: Any) -> tuple[int, ...]:
            return tuple(whole_number(side, name, 0) for side in several(value, 2, name))

        if self._rank == 1:
            return pair(amounts)
        return tuple(map(pair, several(amounts, self._rank, name)))

    def _all_sides(self, sides: Any) -> list[Any]:
        return self._for_every_axis([sides] if self._rank == 1 else sides, (0, 0))


class _ZeroPadding(_Spatial):
    def __init__(self, padding: Any = 1, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(data_format, **kwargs)
        self.padding = self._sides(padding, "padding")

    def call(self, inputs: Any) -> Any:
        return ops.pad(inputs, self._all_sides(self.padding))


class ZeroPadding1D(_ZeroPadding):
    """Adds `padding` steps of zeros to the ends of sequences: one number, or (before, after)."""

    _rank = 1


class ZeroPadding2D(_ZeroPadding):
    """Adds zeros round images: one number, (rows, columns), or ((top, bottom), (left, right))."""

    _rank = 2


class ZeroPadding3D(_ZeroPadding):
    """Adds zeros round volumes: one number, one for each axis, or a pair for each axis."""

    _rank = 3


class _Cropping(_Spatial):
    def __init__(self, cropping: Any = 1, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(data_format, **kwargs)
        self.cropping = self._sides(cropping, "cropping")

    def call(self, inputs: Any) -> Any:
        sides = self._all_sides(self.cropping)
        sizes = tuple(size - sum(pair) for size, pair in zip(ops.shape(inputs), sides))
        if any(any(pair) and is_known(size) and size < 1 for size, pair in zip(sizes, sides)):
            raise ShapeError(f"cropping by {self.cropping} leaves nothing of shape {inputs.shape}")
        starts = tuple(before for before, _ in sides)
        return apply(SLICE, (inputs,), (starts, sizes, (1,) * len(sizes)))


class Cropping1D(_Cropping):
    """Cuts `cropping` steps from the ends of sequences: one number, or (before, after)."""

    _rank = 1

    def __init__(self, cropping: Any = (1, 1), **kwargs: Any) -> None:
        super().__init__(cropping, **kwargs)


class Cropping2D(_Cropping):
    """Cuts the edges of images: one number, (rows, columns), or ((top, bottom), (left, right))."""

    _rank = 2

    def __init__(self, cropping: Any = 0, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(cropping, data_format, **kwargs)


class Cropping3D(_Cropping):
    """Cuts the edges of volumes: one number, one for each axis, or a pair for each axis."""

    _rank = 3
