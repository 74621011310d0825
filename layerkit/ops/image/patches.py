"""Cutting images and volumes into patches, and putting them together again."""

import math
from collections.abc import Sequence
from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.dim import Shape, Size, agree, is_known, shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_sizes, check_choice, per_axis
from layerkit.ops.image.data_format import as_batch
from layerkit.ops.numpy.arithmetic import maximum
from layerkit.ops.numpy.creation import iota, ones_like
from layerkit.ops.numpy.gather import SCATTER_ADD, take
from layerkit.ops.numpy.padding import pad
from layerkit.ops.numpy.rounding import round
from layerkit.ops.numpy.shapes import reshape
from layerkit.ops.numpy.slicing import slice


def _axes_of(size: Any) -> int:
    return 3 if len(as_sizes(size)) == 3 else 2


def _window(axes: int, size: Any, strides: Any, padding: str) -> tuple[Shape, Shape]:
    check_choice(padding, ("valid", "same"), "padding")
    window = per_axis(size, axes, "size")
    return window, window if strides is None else per_axis(strides, axes, "strides")


def _layout(
    lengths: Sequence[Size], window: Shape, steps: Shape, gaps: Shape, padding: str, values: Size
) -> tuple[Tensor, list[tuple[Size, Size]]]:
    """Where each pixel of each patch is in the flat padded image, and that image's margins."""
    places: Any = 0
    axes, margins = len(lengths), []
    for axis, (length, taps, step, gap) in enumerate(zip(lengths, window, steps, gaps)):
        reach = (taps - 1) * gap + 1
        count = (length - (reach if padding == "valid" else 1)) // step + 1
        count = max(count, 0) if is_known(count) else count
        extra = (count - 1) * step + reach - length if padding == "same" else 0
        extra = max(extra, 0) if is_known(extra) else extra
        margins.append((extra // 2, extra - extra // 2))
        starts = reshape(iota(count, values) * step, (count,) + (1,) * (2 * axes - axis - 1))
        offsets = reshape(iota(taps, values) * gap, (taps,) + (1,) * (axes - axis - 1))
        places = places * (length + extra) + (starts + offsets)
    return places, margins


def _patches(
    axes: int, images: Any, size: Any, strides: Any, dilation: Any, padding: str, data_format: Any
) -> Tensor:
    window, steps = _window(axes, size, strides, padding)
    x, restore = as_batch(images, data_format, axes)
    batch, *lengths, channels = x._spec.shape
    gaps = per_axis(dilation, axes, "dilation_rate")
    places, margins = _layout(lengths, window, steps, gaps, padding, x.size)
    if padding == "same":
        x = pad(x, [(0, 0), *margins, (0, 0)])
    pixels = reshape(x, (batch, math.prod(x._spec.shape[1:-1]), channels))
    shape = (batch, *places._spec.shape[:axes], math.prod(window) * channels)
    return restore(reshape(take(pixels, places, 1), shape))


def extract_patches(
    images: Any,
    size: Any,
    strides: Any = None,
    dilation_rate: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
) -> Tensor:
    """Each window of an image, flattened into the channels.

    Args:
        images: One image or a batch.
        size: A patch's size: one number, or (height, width). Three sizes cut volumes instead.
        strides: From one patch to the next, by default `size`.
        dilation_rate: The distance between a patch's pixels.
        padding: "valid" for whole patches only, or "same" to add zeros around the edges.
        data_format: "channels_last" or "channels_first".

    Returns:
        ([batch,] rows, columns, a patch's pixels * channels).
    """
    return _patches(_axes_of(size), images, size, strides, dilation_rate, padding, data_format)


def extract_patches_3d(
    volumes: Any,
    size: Any,
    strides: Any = None,
    dilation_rate: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
) -> Tensor:
    """Each window of a volume, flattened into the channels.

    Args:
        volumes: One (depth, height, width, channels), or a batch.
        size: A patch's size: one number, or (depth, height, width).
        strides: From one patch to the next, by default `size`.
        dilation_rate: The distance between a patch's pixels.
        padding: "valid" for whole patches only, or "same" to add zeros around the edges.
        data_format: "channels_last" or "channels_first".

    Returns:
        ([batch,] planes, rows, columns, a patch's voxels * channels).
    """
    return _patches(3, volumes, size, strides, dilation_rate, padding, data_format)


def reconstruct_patches(
    patches: Any,
    size: Any,
    output_size: Any = None,
    strides: Any = None,
    padding: str = "valid",
    data_format: str | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Puts patches back together: the inverse of `extract_patches`. Gaps between them are zeros.

    Args:
        patches: What `extract_patches` gave.
        size: A patch's size. Three sizes mean volumes.
        output_size: The images' size. "same" needs it; by default it is what the patches cover.
        strides: From one patch to the next, by default `size`.
        padding: "valid" or "same", as when the patches were cut.
        data_format: "channels_last" or "channels_first".
        reduction: "mean" or "sum", for pixels that lie in several patches.

    Returns:
        Images or volumes of `output_size`, of the patches' dtype.
    """
    check_choice(reduction, ("mean", "sum"), "reduction")
    axes = _axes_of(size)
    window, steps = _window(axes, size, strides, padding)
    x, restore = as_batch(patches, data_format, axes)
    batch, *counts, depth = x._spec.shape
    if output_size is not None:
        lengths = as_sizes(output_size)
    elif padding == "valid":
        lengths = tuple((n - 1) * step + taps for n, step, taps in zip(counts, steps, window))
    else:
        raise ArgumentError('padding="same" needs output_size, to know which pixels were added')
    if len(lengths) != axes:
        raise ShapeError(f"output_size must have {axes} sizes, as size has; got {output_size}")
    places, margins = _layout(lengths, window, steps, (1,) * axes, padding, x.size)
    shape, pixels = places._spec.shape, math.prod(window)
    if not (shapes_agree(shape[:axes], tuple(counts)) and agree(depth % pixels, 0)):
        raise ShapeError(
            f"an output_size of {lengths} has {shape[:axes]} patches of size {window}, each with "
            f"a multiple of {pixels} values; got patches of shape {x.shape}"
        )
    padded = [length + sum(pair) for length, pair in zip(lengths, margins)]

    def summed(values: Tensor, batch: Size, channels: Size) -> Tensor:
        attributes = (1, False, False, (batch, math.prod(padded), channels))
        y = apply(SCATTER_ADD, (reshape(values, (batch, *shape, channels)), places), attributes)
        starts = (0, *(before for before, _ in margins), 0)
        return slice(reshape(y, (batch, *padded, channels)), starts, (batch, *lengths, channels))

    y = summed(x if x._spec.is_float else as_tensor(x, "float64"), batch, depth // pixels)
    if reduction == "mean" and any(step < taps for step, taps in zip(steps, window)):
        y = y / maximum(summed(ones_like(places, y.dtype), 1, 1), 1)
    return restore(y if x._spec.is_float else as_tensor(round(y), x.dtype))
