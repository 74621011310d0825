"""Cropping, padding and cutting into patches."""

import math
from typing import Any

from layerkit.core.dim import Size, is_known
from layerkit.core.errors import ArgumentError
from layerkit.core.tensor import Tensor
from layerkit.ops.arguments import as_size, as_sizes, check_choice, per_axis
from layerkit.ops.image.layout import as_batch
from layerkit.ops.numpy.creation import iota
from layerkit.ops.numpy.gather import take
from layerkit.ops.numpy.manipulation import pad, slice
from layerkit.ops.numpy.shapes import reshape


def _margins(what: str, size: Size, sign: int, *given: Any) -> tuple[Size, Size]:
    """The margins before and after, from any two of them and the target size."""
    if sum(each is None for each in given) != 1:
        raise ArgumentError(f"give exactly two of {what}; got {given}")
    checked: list[Size] = [None if each is None else as_size(each, what) for each in given]
    before, after, target = checked
    if target is not None:
        both = sign * (target - size)
        before, after = (both - after, after) if before is None else (before, both - before)
    sizes = before, after, size + sign * (before + after)
    if any(is_known(each) and each < 0 for each in sizes):
        raise ArgumentError(f"{what} cannot be negative, but come to {sizes} for a size of {size}")
    return before, after


def crop_images(
    images: Any,
    top_cropping: int | None = None,
    left_cropping: int | None = None,
    bottom_cropping: int | None = None,
    right_cropping: int | None = None,
    target_height: int | None = None,
    target_width: int | None = None,
    data_format: str | None = None,
) -> Tensor:
    """Cuts margins off. For each direction, give two of its two margins and its target size."""
    x, restore = as_batch(images, data_format)
    _, height, width, _ = x._spec.shape
    names = "top_cropping, bottom_cropping and target_height"
    top, bottom = _margins(names, height, -1, top_cropping, bottom_cropping, target_height)
    names = "left_cropping, right_cropping and target_width"
    left, right = _margins(names, width, -1, left_cropping, right_cropping, target_width)
    sizes = (-1, height - top - bottom, width - left - right, -1)
    return restore(slice(x, (0, top, left, 0), sizes))


def pad_images(
    images: Any,
    top_padding: int | None = None,
    left_padding: int | None = None,
    bottom_padding: int | None = None,
    right_padding: int | None = None,
    target_height: int | None = None,
    target_width: int | None = None,
    data_format: str | None = None,
) -> Tensor:
    """Adds margins of zeros. For each direction, give two of its margins and its target size."""
    x, restore = as_batch(images, data_format)
    _, height, width, _ = x._spec.shape
    names = "top_padding, bottom_padding and target_height"
    rows = _margins(names, height, 1, top_padding, bottom_padding, target_height)
    names = "left_padding, right_padding and target_width"
    columns = _margins(names, width, 1, left_padding, right_padding, target_width)
    return restore(pad(x, [(0, 0), rows, columns, (0, 0)]))


def _patches(
    axes: int, images: Any, size: Any, strides: Any, dilation: Any, padding: str, data_format: Any
) -> Tensor:
    check_choice(padding, ("valid", "same"), "padding")
    x, restore = as_batch(images, data_format, axes)
    window = per_axis(size, axes, "size")
    steps = window if strides is None else per_axis(strides, axes, "strides")
    gaps = per_axis(dilation, axes, "dilation_rate")
    batch, *lengths, channels = x._spec.shape
    places: Any = 0  # for each patch and each of its pixels, where that is in the padded image
    margins, counts = [], []
    for axis, (length, taps, step, gap) in enumerate(zip(lengths, window, steps, gaps)):
        reach = (taps - 1) * gap + 1
        count = (length - (reach if padding == "valid" else 1)) // step + 1
        counts.append(count := max(count, 0) if is_known(count) else count)
        extra = (count - 1) * step + reach - length if padding == "same" else 0
        extra = max(extra, 0) if is_known(extra) else extra
        margins.append((extra // 2, extra - extra // 2))
        starts = reshape(iota(count, x.size) * step, (count,) + (1,) * (2 * axes - axis - 1))
        offsets = reshape(iota(taps, x.size) * gap, (taps,) + (1,) * (axes - axis - 1))
        places = places * (length + extra) + (starts + offsets)
    if padding == "same":
        x = pad(x, [(0, 0), *margins, (0, 0)])
    pixels = reshape(x, (batch, math.prod(x._spec.shape[1:-1]), channels))
    return restore(reshape(take(pixels, places, 1), (batch, *counts, math.prod(window) * channels)))


def extract_patches(
    images: Any,
    size: Any,
    strides: Any = None,
    dilation_rate: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
) -> Tensor:
    """Each window of `size`, flattened into the channels. Three sizes cut volumes instead.

    Args:
        strides: From one window to the next, by default `size`.
    """
    axes = 3 if len(as_sizes(size)) == 3 else 2
    return _patches(axes, images, size, strides, dilation_rate, padding, data_format)


def extract_patches_3d(
    volumes: Any,
    size: Any,
    strides: Any = None,
    dilation_rate: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
) -> Tensor:
    """The same as `extract_patches`, for (depth, height, width, channels)."""
    return _patches(3, volumes, size, strides, dilation_rate, padding, data_format)
