"""Channels-first images to columns of patches, and back."""

import math
from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.dim import Shape, agree
from layerkit.core.dispatch import apply
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import per_axis
from layerkit.ops.image.patches import extract_patches
from layerkit.ops.numpy.creation import iota
from layerkit.ops.numpy.gather import SCATTER_ADD, take
from layerkit.ops.numpy.padding import pad
from layerkit.ops.numpy.shapes import reshape, transpose
from layerkit.ops.numpy.slicing import slice


def _places(sizes: Shape, kernel_size: Any, dilation: Any, stride: Any) -> Tensor:
    """For each pixel of a window and each window, its place in the flattened image."""
    numbered = reshape(iota(math.prod(sizes)), (*sizes, 1))
    size = per_axis(kernel_size, 2, "kernel_size")
    windows = extract_patches(numbered, size, stride, dilation, data_format="channels_last")
    rows, columns, pixels = windows._spec.shape
    return transpose(reshape(windows, (rows * columns, pixels)))


def unfold(
    x: Any, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1
) -> Tensor:
    """Each window of an image as a column.

    Args:
        x: Images of shape (batch, channels, height, width).
        kernel_size: The window's size: one number, or one for each axis.
        dilation: The distance between a window's pixels.
        padding: How many zeros are added at each end of each axis.
        stride: The distance between windows.

    Returns:
        (batch, channels * a window's pixels, windows).
    """
    x = as_tensor(x)
    if x.ndim != 4:
        raise ShapeError(f"unfold: expected (batch, channels, height, width), got shape {x.shape}")
    x = pad(x, [(0, 0), (0, 0), *((n, n) for n in per_axis(padding, 2, "padding", least=0))])
    batch, channels, height, width = x._spec.shape
    places = _places((height, width), kernel_size, dilation, stride)
    pixels, windows = places._spec.shape
    y = take(reshape(x, (batch, channels, height * width)), places, -1)
    return reshape(y, (batch, channels * pixels, windows))


def fold(
    x: Any, output_size: Any, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1
) -> Tensor:
    """Puts the columns that `unfold` gives back in their places, summing where they overlap.

    Args:
        x: Columns of shape (batch, channels * a window's pixels, windows).
        output_size: The images' (height, width).
        kernel_size: The window's size: one number, or one for each axis.
        dilation: The distance between a window's pixels.
        padding: How many zeros `unfold` added at each end of each axis.
        stride: The distance between windows.

    Returns:
        (batch, channels, height, width).
    """
    x, sizes = as_tensor(x), per_axis(output_size, 2, "output_size")
    margins = per_axis(padding, 2, "padding", least=0)
    padded = tuple(size + 2 * margin for size, margin in zip(sizes, margins))
    places = _places(padded, kernel_size, dilation, stride)
    pixels, windows = places.shape
    if (
        x.ndim != 3
        or not agree(x._spec.shape[1] % pixels, 0)
        or not agree(x._spec.shape[2], windows)
    ):
        raise ShapeError(f"fold: expected (batch, channels * {pixels}, {windows}), got {x.shape}")
    outer = (x._spec.shape[0], x._spec.shape[1] // pixels)
    attributes = (2, False, False, (*outer, math.prod(padded)))
    y = apply(SCATTER_ADD, (reshape(x, (*outer, pixels, windows)), places), attributes)
    return slice(reshape(y, (*outer, *padded)), (0, 0, *margins), (*outer, *sizes))
