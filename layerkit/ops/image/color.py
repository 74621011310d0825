"""Colour spaces."""

from typing import Any

from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.dim import agree
from layerkit.core.errors import DTypeError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.ops.image.data_format import as_batch
from layerkit.ops.numpy.arithmetic import absolute, clip, divide_no_nan, maximum, minimum
from layerkit.ops.numpy.joining import stack
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.matrix_product import matmul
from layerkit.ops.numpy.rounding import floor
from layerkit.ops.numpy.splitting import unstack


def _check_three_channels(x: Tensor) -> Tensor:
    if not agree(x._spec.shape[-1], 3):
        raise ShapeError(f"expected images with 3 channels, got {x.shape[-1]}")
    return x


def planes_of(x: Tensor) -> list[Tensor]:
    if not x._spec.is_float:
        raise DTypeError(f"expected images of floats from 0 to 1, got {x.dtype}")
    return unstack(_check_three_channels(x), 3, axis=-1)


def to_hsv(red: Tensor, green: Tensor, blue: Tensor) -> list[Tensor]:
    value = maximum(maximum(red, green), blue)
    spread = value - minimum(minimum(red, green), blue)
    towards = where(value == red, green - blue, where(value == green, blue - red, red - green))
    start = where(value == red, 0, where(value == green, 2 * spread, 4 * spread))
    hue = divide_no_nan(start + towards, 6 * spread)
    return [hue - floor(hue), divide_no_nan(spread, value), value]


def to_rgb(hue: Tensor, saturation: Tensor, value: Tensor) -> list[Tensor]:
    sixths = 6 * (hue - floor(hue))
    pure = [absolute(sixths - 3) - 1, 2 - absolute(sixths - 2), 2 - absolute(sixths - 4)]
    return [value * (1 + saturation * (clip(c, 0, 1) - 1)) for c in pure]


def rgb_to_grayscale(images: Any, data_format: str | None = None) -> Tensor:
    """0.2989 red + 0.5870 green + 0.1140 blue. A grey image is left as it is.

    Args:
        images: One image or a batch.
        data_format: "channels_last" or "channels_first".

    Returns:
        Images with one channel, of the same dtype.
    """
    x, restore = as_batch(images, data_format)
    if x.shape[-1] == 1:
        return restore(x)
    grey = matmul(as_float(_check_three_channels(x)), [[0.2989], [0.5870], [0.1140]])
    return restore(as_tensor(grey, x.dtype))


def rgb_to_hsv(images: Any, data_format: str | None = None) -> Tensor:
    """Hue, saturation and value, each from 0 to 1.

    Args:
        images: One image or a batch, of floats from 0 to 1 in three channels.
        data_format: "channels_last" or "channels_first".

    Returns:
        Images of the same shape.
    """
    x, restore = as_batch(images, data_format)
    return restore(stack(to_hsv(*planes_of(x)), -1))


def hsv_to_rgb(images: Any, data_format: str | None = None) -> Tensor:
    """Red, green and blue, each from 0 to 1: the inverse of `rgb_to_hsv`.

    Args:
        images: One image or a batch, with hue, saturation and value from 0 to 1.
        data_format: "channels_last" or "channels_first".

    Returns:
        Images of the same shape.
    """
    x, restore = as_batch(images, data_format)
    return restore(stack(to_rgb(*planes_of(x)), -1))
