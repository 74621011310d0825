"""Cutting images and volumes into patches."""

import math
from typing import Any

from layerkit.core.dim import is_known
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_sizes, check_choice, per_axis
from layerkit.ops.image.data_format import as_batch
from layerkit.ops.numpy.creation import iota
from layerkit.ops.numpy.gather import take
from layerkit.ops.numpy.padding import pad
from layerkit.ops.numpy.shapes import reshape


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
