"""Pixel values: their dtypes, colour spaces and adjustments. Channels are the last axis."""

import math
from collections.abc import Callable
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.dim import agree
from layerkit.core.dtype_objects import DType
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.ops import image as keras_image
from layerkit.tf_ops.conversion import dtype_name
from layerkit.tf_ops.publishing import published

# A row for each channel that goes in.
_RGB_TO_YIQ = (
    (0.299, 0.59590059, 0.2115),
    (0.587, -0.27455667, -0.52273617),
    (0.114, -0.32134392, 0.31119955),
)
_YIQ_TO_RGB = (
    (1.0, 1.0, 1.0),
    (0.95598634, -0.27201283, -1.10674021),
    (0.6208248, -0.64720424, 1.70423049),
)
_RGB_TO_YUV = (
    (0.299, -0.14714119, 0.61497538),
    (0.587, -0.28886916, -0.51496512),
    (0.114, 0.43601035, -0.10001026),
)
_YUV_TO_RGB = ((1.0, 1.0, 1.0), (0.0, -0.394642334, 2.03206185), (1.13988303, -0.58062185, 0.0))


def as_images(image: Any) -> Tensor:
    """(..., height, width, channels)."""
    if (x := as_tensor(image)).ndim < 3:
        raise ShapeError(
            f"expected images of shape (..., height, width, channels), got {x.shape}. Give a grey "
            "image its channel with x[..., None]."
        )
    return x


def _with_channels(image: Any, count: int) -> Tensor:
    if not (x := as_tensor(image)).ndim or not agree(x._spec.shape[-1], count):
        raise ShapeError(f"expected a last axis of {count} channels, got shape {x.shape}")
    return x


@published("image.convert_image_dtype")
def convert_image_dtype(
    image: Any, dtype: Any, saturate: bool = False, name: str | None = None
) -> Tensor:
    """Pixels in another dtype. Floats run from 0 to 1, and integers from 0 to their highest.

    A float that is out of range always saturates.
    """
    x, new = as_tensor(image), DType(dtype_name(dtype))
    if (old := x.dtype) == new:
        return x
    if not all(each.is_integer or each.is_floating for each in (old, new)):
        raise DTypeError(f"pixels are integers or floats; cannot convert {old} to {new}")
    if old.is_floating:
        return ops.cast(x * (new.max + 0.5) if new.is_integer else x, new)
    if new.is_floating:
        return ops.cast(x, new) * (1 / old.max)
    cast = ops.saturate_cast if saturate else ops.cast
    if old.max > new.max:
        return cast(x // ((old.max + 1) // (new.max + 1)), new)
    return cast(x, new) * ((new.max + 1) // (old.max + 1))


def _in_floats(x: Tensor, function: Callable[[Tensor], Tensor]) -> Tensor:
    floats = x if x._spec.is_float else convert_image_dtype(x, "float32")
    return convert_image_dtype(function(floats), x.dtype, saturate=True)


def _amount(value: Any, x: Tensor) -> Any:
    return value if type(value) in (int, float) else as_tensor(value, x.dtype)


def _check_not_negative(name: str, value: Any) -> None:
    if not isinstance(value, TensorLike) and value < 0:
        raise ArgumentError(f"{name} cannot be negative, got {value}")


@published("image.adjust_brightness")
def adjust_brightness(image: Any, delta: Any) -> Tensor:
    """Adds `delta`, on the scale of floats. Integers saturate, and floats are not clipped."""
    return _in_floats(as_tensor(image), lambda x: x + _amount(delta, x))


@published("image.adjust_contrast")
def adjust_contrast(images: Any, contrast_factor: Any) -> Tensor:
    """Multiplies each pixel's distance from the mean of its channel in its image."""

    def adjusted(x: Tensor) -> Tensor:
        mean = ops.mean(x, (-3, -2), keepdims=True)
        return (x - mean) * _amount(contrast_factor, x) + mean

    return _in_floats(as_images(images), adjusted)


@published("image.adjust_gamma")
def adjust_gamma(image: Any, gamma: Any = 1, gain: Any = 1) -> Tensor:
    """`gain * image ** gamma`, on the scale of floats."""
    _check_not_negative("gamma", gamma)
    return _in_floats(as_tensor(image), lambda x: _amount(gain, x) * x ** _amount(gamma, x))


def _per_pixel(function: Callable[[Tensor, str], Tensor], images: Any) -> Tensor:
    """A function of one image, on colours of any shape."""
    shape = (x := _with_channels(images, 3))._spec.shape
    row = ops.reshape(x, (1, math.prod(shape[:-1]), 3))
    return ops.reshape(function(row, "channels_last"), shape)


@published("image.rgb_to_hsv")
def rgb_to_hsv(images: Any, name: str | None = None) -> Tensor:
    """Hue, saturation and value, each from 0 to 1, for floats from 0 to 1."""
    return _per_pixel(keras_image.rgb_to_hsv, images)


@published("image.hsv_to_rgb")
def hsv_to_rgb(images: Any, name: str | None = None) -> Tensor:
    """The inverse of `rgb_to_hsv`."""
    return _per_pixel(keras_image.hsv_to_rgb, images)


@published("image.adjust_hue")
def adjust_hue(image: Any, delta: Any, name: str | None = None) -> Tensor:
    """Turns each colour by `delta`, from -1 to 1, of the circle of hues."""
    if not isinstance(delta, TensorLike) and abs(delta) > 1:
        raise ArgumentError(f"delta must be from -1 to 1, got {delta}")

    def adjusted(x: Tensor) -> Tensor:
        grey = ops.min(x, -1, keepdims=True)  # taken out, so that pixels may be negative
        hue, saturation, value = ops.unstack(rgb_to_hsv(x - grey), axis=-1)
        return hsv_to_rgb(ops.stack([hue + _amount(delta, x), saturation, value], -1)) + grey

    return _in_floats(_with_channels(image, 3), adjusted)


@published("image.adjust_saturation")
def adjust_saturation(image: Any, saturation_factor: Any, name: str | None = None) -> Tensor:
    """Multiplies each colour's saturation, up to 1."""

    def adjusted(x: Tensor) -> Tensor:
        value = ops.max(x, -1, keepdims=True)
        spread = value - ops.min(x, -1, keepdims=True)
        wanted = ops.minimum(spread * _amount(saturation_factor, x), value)
        return value - (value - x) * ops.divide_no_nan(ops.maximum(wanted, 0), spread)

    return _in_floats(_with_channels(image, 3), adjusted)


@published("image.rgb_to_grayscale")
def rgb_to_grayscale(images: Any, name: str | None = None) -> Tensor:
    """One channel, 0.2989 red + 0.5870 green + 0.1140 blue, in the images' dtype."""
    weights = [[0.2989], [0.5870], [0.1140]]
    return _in_floats(_with_channels(images, 3), lambda x: ops.matmul(x, weights))


@published("image.grayscale_to_rgb")
def grayscale_to_rgb(images: Any, name: str | None = None) -> Tensor:
    """The one channel, three times."""
    return ops.concatenate([_with_channels(images, 1)] * 3, -1)


def _mixed(images: Any, matrix: Any) -> Tensor:
    if not (x := _with_channels(images, 3))._spec.is_float:
        raise DTypeError(f"expected floats, got {x.dtype}: use tf.image.convert_image_dtype")
    return ops.matmul(x, matrix)


@published("image.rgb_to_yiq")
def rgb_to_yiq(images: Any) -> Tensor:
    """NTSC's luma and two chromas, for floats from 0 to 1."""
    return _mixed(images, _RGB_TO_YIQ)


@published("image.yiq_to_rgb")
def yiq_to_rgb(images: Any) -> Tensor:
    """The inverse of `rgb_to_yiq`."""
    return _mixed(images, _YIQ_TO_RGB)


@published("image.rgb_to_yuv")
def rgb_to_yuv(images: Any) -> Tensor:
    """PAL's luma and two chromas, for floats from 0 to 1."""
    return _mixed(images, _RGB_TO_YUV)


@published("image.yuv_to_rgb")
def yuv_to_rgb(images: Any) -> Tensor:
    """The inverse of `rgb_to_yuv`."""
    return _mixed(images, _YUV_TO_RGB)


@published("image.per_image_standardization")
def per_image_standardization(image: Any) -> Tensor:
    """Each image as float32 of mean 0 and deviation 1. A flat image gives zeros."""
    x, axes = as_tensor(as_images(image), "float32"), (-3, -2, -1)
    least = ops.rsqrt(as_tensor(math.prod(x._spec.shape[-3:]), "float32"))
    deviation = ops.maximum(ops.std(x, axes, keepdims=True), least)
    return (x - ops.mean(x, axes, keepdims=True)) / deviation
