"""What the layers that change the spatial axes have in common."""

from typing import Any, ClassVar

from layerkit.core.errors import ArgumentError
from layerkit.core.validation import data_format_of
from layerkit.layers.base.arguments import whole_number
from layerkit.layers.base.input_spec import InputSpec
from layerkit.layers.base.layer import Layer


def several(value: Any, count: int, name: str) -> tuple[Any, ...]:
    """`count` items, or one that stands for them all."""
    items = tuple(value) if hasattr(value, "__iter__") else (value,) * count
    if len(items) != count:
        raise ArgumentError(f"`{name}` must be one number or {count}, got {value!r}")
    return items


class SpatialLayer(Layer):
    _lk_rank: ClassVar[int]

    def __init__(self, data_format: str | None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.data_format = data_format_of(data_format)
        self.input_spec = InputSpec(ndim=self._lk_rank + 2)


def for_every_axis(layer: SpatialLayer, spatial: Any, other: Any) -> list[Any]:
    is_last = layer.data_format == "channels_last"
    return [other, *spatial, other] if is_last else [other, other, *spatial]


def checked_sides(layer: SpatialLayer, amounts: Any, name: str) -> Any:
    def pair(value: Any) -> tuple[int, ...]:
        return tuple(whole_number(side, name, 0) for side in several(value, 2, name))

    if layer._lk_rank == 1:
        return pair(amounts)
    return tuple(map(pair, several(amounts, layer._lk_rank, name)))


def all_sides(layer: SpatialLayer, sides: Any) -> list[Any]:
    return for_every_axis(layer, [sides] if layer._lk_rank == 1 else sides, (0, 0))
