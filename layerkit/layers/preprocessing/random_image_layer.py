"""What the layers that change images at random in training have in common."""

from typing import Any

import numpy as np

from layerkit import ops, random
from layerkit.core.errors import ArgumentError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import one_of
from layerkit.layers.preprocessing.image_layer import ImageLayer


def checked_factor(name: str, value: Any, least: float = -1, most: float = 1) -> Any:
    """Checks a factor, and gives it as plain floats."""
    numbers = np.asarray(value)
    is_factor = numbers.dtype.kind in "iuf" and numbers.shape in ((), (2,))
    if not is_factor or not ((least <= numbers) & (numbers <= most)).all():
        raise ArgumentError(
            f"{name} must be a number or a pair of them, from {least} to {most}; got {value!r}"
        )
    return tuple(map(float, numbers)) if numbers.ndim else float(numbers)


def bounds_of(factor: Any) -> list[float]:
    return sorted((-factor, factor) if np.ndim(factor) == 0 else factor)


def checked_value_range(value: Any) -> tuple[float, float]:
    if np.shape(value) != (2,):
        raise ArgumentError(f"value_range must be a pair such as (0, 255), got {value!r}")
    return float(min(value)), float(max(value))


class RandomImageLayer(ImageLayer):
    def __init__(self, seed: int | None, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(data_format, **kwargs)
        self.seed = seed
        self.generator = random.SeedGenerator(seed)

    def _lk_transform(self, images: Tensor, training: bool) -> Tensor:
        images = ops.cast(images, self.dtype)
        return self._lk_augment(images) if training else images

    def _lk_augment(self, images: Tensor) -> Tensor:
        raise NotImplementedError


def draw_uniform(
    layer: RandomImageLayer, images: Tensor, low: float, high: float, rank: int = 4
) -> Tensor:
    shape = (ops.shape(images)[0], *[1] * (rank - 1))
    return random.uniform(shape, low, high, layer.dtype, layer.generator)


class RandomWarp(RandomImageLayer):
    """Reads the pixel for each place p at matrix @ (p - centre) + centre - shift, as (x, y)."""

    def __init__(
        self, fill_mode: str, interpolation: str, fill_value: float, *args: Any, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.fill_mode = one_of("fill_mode", fill_mode, ("reflect", "wrap", "constant", "nearest"))
        self.interpolation = one_of("interpolation", interpolation, ("nearest", "bilinear"))
        self.fill_value = fill_value


def draw_factor(layer: RandomWarp, images: Tensor, factor: Any) -> Tensor:
    low, high = bounds_of(factor)
    return draw_uniform(layer, images, low, high, rank=1)


def warp(layer: RandomWarp, images: Tensor, matrix: tuple[Any, ...], shift: Any = (0, 0)) -> Tensor:
    count, height, width, _ = ops.shape(images)
    x, y = (ops.cast(size - 1, layer.dtype) / 2 for size in (width, height))
    a, b, c, d = matrix
    top = a, b, x - a * x - b * y - shift[0]
    bottom = c, d, y - c * x - d * y - shift[1]
    columns = [ops.cast(each, layer.dtype) for each in (*top, *bottom, 0, 0)]
    transforms = ops.stack([ops.broadcast_to(each, (count,)) for each in columns], axis=1)
    return ops.image.affine_transform(
        images, transforms, layer.interpolation, layer.fill_mode, layer.fill_value
    )
