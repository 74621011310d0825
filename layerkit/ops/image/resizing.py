"""Resizing, one axis after the other, with pixel centres at the halves."""

import functools
import math
from collections.abc import Callable
from typing import Any

from layerkit.core.context import isolated
from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.dim import Shape, Size, is_known
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_sizes, check_choice
from layerkit.ops.image.data_format import as_batch
from layerkit.ops.numpy.arithmetic import absolute, clip, maximum, minimum
from layerkit.ops.numpy.creation import iota
from layerkit.ops.numpy.exponential import exp
from layerkit.ops.numpy.gather import take
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.padding import pad
from layerkit.ops.numpy.reductions import sum
from layerkit.ops.numpy.rounding import floor, round
from layerkit.ops.numpy.shapes import expand_dims, ravel
from layerkit.ops.numpy.slicing import slice
from layerkit.ops.numpy.tiling import repeat
from layerkit.ops.numpy.trigonometry import sin
from layerkit.ops.sparse.matmul import sparse_product


def _cubic(d: Tensor) -> Tensor:
    """Keys's kernel, with a = -1/2."""
    return where(d < 1, (1.5 * d - 2.5) * d * d + 1, ((2.5 - 0.5 * d) * d - 4) * d + 2)


def _lanczos(radius: int, d: Tensor) -> Tensor:
    angle = maximum(d, 1e-9) * math.pi
    return radius * sin(angle) * sin(angle / radius) / (angle * angle)


def _mitchell(d: Tensor) -> Tensor:
    """Mitchell and Netravali's kernel, with B = C = 1/3."""
    return where(d < 1, (21 * d - 36) * d * d + 16, ((36 - 7 * d) * d - 60) * d + 32) / 18


_KERAS_INTERPOLATIONS = ("nearest", "bilinear", "bicubic", "lanczos3", "lanczos5")
_BLURRING = ("gaussian", "mitchellcubic")  # these change an image whose size stays the same
# Each kernel's radius, and its weight at a distance within that.
_KERNELS: dict[str, tuple[float, Callable[[Tensor], Tensor]]] = {
    "bilinear": (1, lambda d: 1 - d),
    "bicubic": (2, _cubic),
    "lanczos3": (3, functools.partial(_lanczos, 3)),
    "lanczos5": (5, functools.partial(_lanczos, 5)),
    "gaussian": (1.5, lambda d: exp(-2 * d * d)),
    "mitchellcubic": (2, _mitchell),
    "tabled_bicubic": (2, _cubic),  # TensorFlow's, which knows 1024 places between two pixels
}


def _overlaps(old: Size, new: Size) -> tuple[Tensor, Tensor, Size]:
    """For each new pixel, the old ones that it may cover, and how much of each."""
    scale, taps = as_tensor(old, "float64") / new, (old + new - 1) // new + 1
    starts = expand_dims(iota(new) * scale, 1)
    places = floor(starts) + iota(taps)
    return places, maximum(minimum(places + 1, starts + scale) - maximum(places, starts), 0), taps


def _samples(old: Size, new: Size, kernel: str, antialias: bool) -> tuple[Tensor, Tensor, Size]:
    """For each new pixel, the old ones within the kernel's reach, and their weights."""
    radius, weight_at = _KERNELS[kernel]
    scale = as_tensor(old, "float64") / new
    stretch = maximum(scale, 1) if antialias else 1
    taps = int(2 * radius) * ((old + new - 1) // new if antialias else 1)
    centres = expand_dims((iota(new) + as_tensor(0.5, "float64")) * scale - 0.5, 1)
    if kernel == "tabled_bicubic":
        centres = round(centres * 1024) / 1024
    places = floor(centres - radius * stretch) + 1 + iota(taps)
    distances = absolute(places - centres) / stretch
    return places, where(distances < radius, weight_at(distances), 0), taps


def _entries(old: Size, new: Size, kernel: str, antialias: bool, dtype: str) -> tuple[Tensor, ...]:
    """The values, rows and columns of the matrix that takes `old` pixels to `new` ones."""
    places, weights, taps = (
        _overlaps(old, new) if kernel == "area" else _samples(old, new, kernel, antialias)
    )
    weights = where((places >= 0) & (places < old), weights, 0)
    weights = as_tensor(weights / sum(weights, 1, keepdims=True), dtype)
    columns = as_tensor(clip(places, 0, old - 1), "int32")
    return ravel(weights), repeat(iota(new), taps), ravel(columns)


@functools.lru_cache(maxsize=64)
def _known_entries(*arguments: Any) -> tuple[Tensor, ...]:
    with isolated():
        return _entries(*arguments)


def _resize_axis(x: Tensor, axis: int, new: Size, interpolation: str, antialias: bool) -> Tensor:
    old = x._spec.shape[axis]
    if old == new and interpolation not in _BLURRING:
        return x
    if interpolation == "nearest":
        return take(x, (2 * as_tensor(iota(new), "int64") + 1) * old // (2 * new), axis)
    entries = _known_entries if is_known(old, new) else _entries
    values, rows, columns = entries(old, new, interpolation, antialias, x.dtype)
    return sparse_product(values, rows, columns, x, axis, new)


def resample(x: Tensor, size: Shape, interpolation: str, antialias: bool) -> Tensor:
    """A channels-last batch at another height and width."""
    # The pass across a row moves a few channels at a time, so it gets the image with fewer rows.
    grows = is_known(size[0], x._spec.shape[1]) and size[0] > x._spec.shape[1]
    for axis in (2, 1) if grows else (1, 2):
        x = _resize_axis(x, axis, size[axis - 1], interpolation, antialias)
    return x


def _cropped_to_ratio(x: Tensor, height: int, width: int) -> Tensor:
    _, rows, columns, _ = x._spec.shape
    kept_rows = max(min(rows, columns * height // width), 1)
    kept_columns = max(min(columns, rows * width // height), 1)
    starts = (0, (rows - kept_rows) // 2, (columns - kept_columns) // 2, 0)
    return slice(x, starts, (-1, kept_rows, kept_columns, -1))


def _padded_to_ratio(x: Tensor, height: int, width: int, value: Any) -> Tensor:
    _, rows, columns, _ = x._spec.shape
    above = max(columns * height // width - rows, 0) // 2
    beside = max(rows * width // height - columns, 0) // 2
    return pad(x, [(0, 0), (above, above), (beside, beside), (0, 0)], constant_values=value)


def resize(
    images: Any,
    size: Any,
    interpolation: str = "bilinear",
    antialias: bool = False,
    crop_to_aspect_ratio: bool = False,
    pad_to_aspect_ratio: bool = False,
    fill_mode: str = "constant",
    fill_value: Any = 0.0,
    data_format: str | None = None,
) -> Tensor:
    """Images of `size`, which is (height, width). Integers are rounded back to their dtype.

    Args:
        interpolation: "nearest", "bilinear", "bicubic", "lanczos3" or "lanczos5".
        antialias: Whether the kernel widens when shrinking, so that every pixel counts.
        crop_to_aspect_ratio: Whether to take the largest middle part that needs no distortion.
        pad_to_aspect_ratio: Whether to avoid distortion with margins of `fill_value` instead.
    """
    check_choice(interpolation, _KERAS_INTERPOLATIONS, "interpolation")
    check_choice(fill_mode, ("constant",), "resize's fill_mode")
    x, restore = as_batch(images, data_format)
    target = as_sizes(size)
    if len(target) != 2 or any(is_known(n) and n < 1 for n in (*target, *x._spec.shape[1:3])):
        raise ShapeError(f"resize: expected two positive sizes, got {size} for shape {x.shape}")
    if crop_to_aspect_ratio and pad_to_aspect_ratio:
        raise ArgumentError("resize: choose crop_to_aspect_ratio or pad_to_aspect_ratio, not both")
    dtype = x.dtype
    x = x if interpolation == "nearest" else as_float(x)
    if is_known(*target, *x._spec.shape[1:3]):  # the result's shape is the same either way
        if crop_to_aspect_ratio:
            x = _cropped_to_ratio(x, *target)
        elif pad_to_aspect_ratio:
            x = _padded_to_ratio(x, *target, fill_value)
    x = resample(x, target, interpolation, bool(antialias))
    return restore(x if x.dtype == dtype else as_tensor(round(x), dtype))
