"""Layers that change images at random while training.

A factor is a pair (low, high) to draw from uniformly, or a number f for (-f, f). Each image has
its own draw.
"""

import math
from typing import Any

import numpy as np

from layerkit import ops, random
from layerkit.core.errors import ArgumentError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import one_of, whole_number
from layerkit.layers.preprocessing.images import _ImageLayer, central_part, is_smaller

__all__ = [
    "RandomBrightness",
    "RandomContrast",
    "RandomCrop",
    "RandomFlip",
    "RandomRotation",
    "RandomTranslation",
    "RandomZoom",
]

_FLIPPED_AXES = {"horizontal": (2,), "vertical": (1,), "horizontal_and_vertical": (2, 1)}


def _factor(name: str, value: Any, least: float = -1, most: float = 1) -> Any:
    """Checks a factor, and gives it as plain floats."""
    numbers = np.asarray(value)
    is_factor = numbers.dtype.kind in "iuf" and numbers.shape in ((), (2,))
    if not is_factor or not ((least <= numbers) & (numbers <= most)).all():
        raise ArgumentError(
            f"{name} must be a number or a pair of them, from {least} to {most}; got {value!r}"
        )
    return tuple(map(float, numbers)) if numbers.ndim else float(numbers)


def _bounds(factor: Any) -> list[float]:
    return sorted((-factor, factor) if np.ndim(factor) == 0 else factor)


def _value_range(value: Any) -> tuple[float, float]:
    if np.shape(value) != (2,):
        raise ArgumentError(f"value_range must be a pair such as (0, 255), got {value!r}")
    return float(min(value)), float(max(value))


class _RandomImageLayer(_ImageLayer):
    def __init__(self, seed: int | None, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(data_format, **kwargs)
        self.seed = seed
        self.generator = random.SeedGenerator(seed)

    def _transform(self, images: Tensor, training: bool) -> Tensor:
        images = ops.cast(images, self.dtype)
        return self._augment(images) if training else images

    def _augment(self, images: Tensor) -> Tensor:
        raise NotImplementedError

    def _draw(self, images: Tensor, low: float, high: float, rank: int = 4) -> Tensor:
        shape = (ops.shape(images)[0], *[1] * (rank - 1))
        return random.uniform(shape, low, high, self.dtype, self.generator)


class RandomFlip(_RandomImageLayer):
    """Mirrors half of the images: "horizontal", "vertical" or "horizontal_and_vertical"."""

    def __init__(
        self,
        mode: str = "horizontal_and_vertical",
        seed: int | None = None,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(seed, data_format, **kwargs)
        self.mode = one_of("mode", mode, _FLIPPED_AXES)

    def _augment(self, images: Tensor) -> Tensor:
        for axis in _FLIPPED_AXES[self.mode]:
            images = ops.where(self._draw(images, 0, 1) < 0.5, ops.flip(images, axis), images)
        return images


class RandomCrop(_RandomImageLayer):
    """A window of `height` by `width` at one random place for the batch. Otherwise CenterCrop."""

    def __init__(
        self,
        height: int,
        width: int,
        seed: int | None = None,
        data_format: str | None = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(seed, data_format, name=name, **kwargs)
        self.height, self.width = whole_number("height", height), whole_number("width", width)

    def _transform(self, images: Tensor, training: bool) -> Tensor:
        if not training or is_smaller(images, self.height, self.width):
            return central_part(ops.cast(images, self.dtype), self.height, self.width)
        for axis, size in ((1, self.height), (2, self.width)):
            places = ops.shape(images)[axis] - size + 1
            start = ops.cast(
                random.uniform((), dtype="float64", seed=self.generator) * places, "int32"
            )
            images = ops.take(images, start + ops.arange(size), axis)
        return ops.cast(images, self.dtype)


class RandomBrightness(_RandomImageLayer):
    """Adds a random `factor` of the width of `value_range`, and clips to that range."""

    def __init__(
        self, factor: Any, value_range: Any = (0, 255), seed: int | None = None, **kwargs: Any
    ) -> None:
        super().__init__(seed, **kwargs)
        self.factor, self.value_range = _factor("factor", factor), _value_range(value_range)

    def _augment(self, images: Tensor) -> Tensor:
        low, high = self.value_range
        least, most = (bound * (high - low) for bound in _bounds(self.factor))
        shift = self._draw(images, least, most)
        return ops.clip(images + shift, low, high)


class RandomContrast(_RandomImageLayer):
    """(x - mean) * scale + mean in each channel, clipped to `value_range`.

    The scale is from 1 - lower to 1 + upper, where `factor` is (lower, upper) or both.
    """

    def __init__(
        self, factor: Any, value_range: Any = (0, 255), seed: int | None = None, **kwargs: Any
    ) -> None:
        super().__init__(seed, **kwargs)
        self.factor = _factor("factor", factor, least=0)
        self.value_range = _value_range(value_range)

    def _augment(self, images: Tensor) -> Tensor:
        lower, upper = np.broadcast_to(self.factor, 2).tolist()
        mean = ops.mean(images, (1, 2), keepdims=True)
        scale = self._draw(images, 1 - lower, 1 + upper)
        return ops.clip((images - mean) * scale + mean, *self.value_range)


class _RandomWarp(_RandomImageLayer):
    """Reads the pixel for each place p at matrix @ (p - centre) + centre - shift, as (x, y)."""

    def __init__(
        self, fill_mode: str, interpolation: str, fill_value: float, *args: Any, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.fill_mode = one_of("fill_mode", fill_mode, ("reflect", "wrap", "constant", "nearest"))
        self.interpolation = one_of("interpolation", interpolation, ("nearest", "bilinear"))
        self.fill_value = fill_value

    def _draw_factor(self, images: Tensor, factor: Any) -> Tensor:
        low, high = _bounds(factor)
        return self._draw(images, low, high, rank=1)

    def _warp(self, images: Tensor, matrix: tuple[Any, ...], shift: Any = (0, 0)) -> Tensor:
        count, height, width, _ = ops.shape(images)
        x, y = (ops.cast(size - 1, self.dtype) / 2 for size in (width, height))
        a, b, c, d = matrix
        top = a, b, x - a * x - b * y - shift[0]
        bottom = c, d, y - c * x - d * y - shift[1]
        columns = [ops.cast(each, self.dtype) for each in (*top, *bottom, 0, 0)]
        transforms = ops.stack([ops.broadcast_to(each, (count,)) for each in columns], axis=1)
        return ops.image.affine_transform(
            images, transforms, self.interpolation, self.fill_mode, self.fill_value
        )


class RandomRotation(_RandomWarp):
    """Turns each image anticlockwise by a random `factor` of a full turn.

    `fill_mode`, `interpolation` and `fill_value` are `ops.image.affine_transform`'s.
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
        self.factor = _factor("factor", factor)

    def _augment(self, images: Tensor) -> Tensor:
        angle = self._draw_factor(images, self.factor) * (2 * math.pi)
        cosine, sine = ops.cos(angle), ops.sin(angle)
        return self._warp(images, (cosine, -sine, sine, cosine))


class RandomTranslation(_RandomWarp):
    """Moves each image down and right by random factors of its height and width.

    `fill_mode`, `interpolation` and `fill_value` are `ops.image.affine_transform`'s.
    """

    def __init__(
        self,
        height_factor: Any,
        width_factor: Any,
        fill_mode: str = "reflect",
        interpolation: str = "bilinear",
        seed: int | None = None,
        fill_value: float = 0.0,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(fill_mode, interpolation, fill_value, seed, data_format, **kwargs)
        self.height_factor = _factor("height_factor", height_factor)
        self.width_factor = _factor("width_factor", width_factor)

    def _augment(self, images: Tensor) -> Tensor:
        _, height, width, _ = ops.shape(images)
        down = self._draw_factor(images, self.height_factor) * height
        right = self._draw_factor(images, self.width_factor) * width
        return self._warp(images, (1, 0, 0, 1), (right, down))


class RandomZoom(_RandomWarp):
    """Zooms out by random factors, or in by negative ones. With no `width_factor`, evenly.

    `fill_mode`, `interpolation` and `fill_value` are `ops.image.affine_transform`'s.
    """

    def __init__(
        self,
        height_factor: Any,
        width_factor: Any = None,
        fill_mode: str = "reflect",
        interpolation: str = "bilinear",
        seed: int | None = None,
        fill_value: float = 0.0,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(fill_mode, interpolation, fill_value, seed, data_format, **kwargs)
        self.height_factor = _factor("height_factor", height_factor)
        self.width_factor = None if width_factor is None else _factor("width_factor", width_factor)

    def _augment(self, images: Tensor) -> Tensor:
        tall = wide = 1 + self._draw_factor(images, self.height_factor)
        if self.width_factor is not None:
            wide = 1 + self._draw_factor(images, self.width_factor)
        return self._warp(images, (wide, 0, 0, tall))
