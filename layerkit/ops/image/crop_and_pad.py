"""Cropping and padding images."""

from typing import Any

from layerkit.core.dim import Size, is_known
from layerkit.core.errors import ArgumentError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_size
from layerkit.ops.image.data_format import as_batch
from layerkit.ops.numpy.padding import pad
from layerkit.ops.numpy.slicing import slice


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
    """Cuts margins off. For each axis, give two of its two margins and its target size.

    Args:
        images: One image or a batch.
        top_cropping: The rows cut at the top.
        left_cropping: The columns cut at the left.
        bottom_cropping: The rows cut at the bottom.
        right_cropping: The columns cut at the right.
        target_height: The result's height.
        target_width: The result's width.
        data_format: "channels_last" or "channels_first".

    Returns:
        Images of the target size.
    """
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
    """Adds margins of zeros. For each axis, give two of its two margins and its target size.

    Args:
        images: One image or a batch.
        top_padding: The rows added at the top.
        left_padding: The columns added at the left.
        bottom_padding: The rows added at the bottom.
        right_padding: The columns added at the right.
        target_height: The result's height.
        target_width: The result's width.
        data_format: "channels_last" or "channels_first".

    Returns:
        Images of the target size.
    """
    x, restore = as_batch(images, data_format)
    _, height, width, _ = x._spec.shape
    names = "top_padding, bottom_padding and target_height"
    rows = _margins(names, height, 1, top_padding, bottom_padding, target_height)
    names = "left_padding, right_padding and target_width"
    columns = _margins(names, width, 1, left_padding, right_padding, target_width)
    return restore(pad(x, [(0, 0), rows, columns, (0, 0)]))
