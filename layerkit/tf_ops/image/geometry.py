"""Resizing, cropping, padding and turning. Each takes (height, width, channels), or a batch."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.context import context
from layerkit.core.conversion import as_tensor
from layerkit.core.dim import Dim, Shape, Size, is_known, shapes_agree
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError, SymbolicError
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.core.validation import as_size, as_sizes, one_of
from layerkit.ops import image as keras_image
from layerkit.ops.image.data_format import as_batch
from layerkit.ops.image.resizing import resample
from layerkit.ops.image.sampling import interpolate
from layerkit.ops.numpy.creation import iota
from layerkit.tf_ops.publishing import published


class ResizeMethod:
    """The values of `resize`'s `method`."""

    BILINEAR = "bilinear"
    NEAREST_NEIGHBOR = "nearest"
    BICUBIC = "bicubic"
    AREA = "area"
    LANCZOS3 = "lanczos3"
    LANCZOS5 = "lanczos5"
    GAUSSIAN = "gaussian"
    MITCHELLCUBIC = "mitchellcubic"


_METHODS = tuple(value for name, value in vars(ResizeMethod).items() if name.isupper())


def height_and_width(size: Any, what: str) -> Shape:
    sizes = as_sizes(size, what)
    if len(sizes) != 2 or any(is_known(n) and n < 1 for n in sizes):
        raise ShapeError(f"{what} must be a positive height and width, got {size}")
    return sizes


def _stand_in(x: Tensor, size: Sequence[Size], dtype: str) -> Tensor:
    """A result whose pixels depend on sizes that are not known yet."""
    if context.symbolic and context.observers:
        raise SymbolicError("to export this function of images, give the Input a height and width")
    return SymbolicTensor((x._spec.shape[0], *size, x._spec.shape[3]), dtype)


def _resized(x: Tensor, size: Shape, method: str, antialias: bool) -> Tensor:
    height_and_width(x._spec.shape[1:3], "an image's size")
    if one_of("method", method, _METHODS) != "nearest":
        kernel = "tabled_bicubic" if method == "bicubic" and not antialias else method
        return resample(x, size, kernel, bool(antialias), "float32")
    for axis, new in enumerate(size, 1):
        # In float32, which decides the pixel where a centre falls on a border.
        scale = as_tensor(old := x._spec.shape[axis], "float32") / new
        places = as_tensor((as_tensor(iota(new), "float32") + 0.5) * scale, "int32")
        x = ops.take(x, ops.minimum(places, old - 1), axis)
    return x


@published("image.resize")
def resize(
    images: Any,
    size: Any,
    method: str = ResizeMethod.BILINEAR,
    preserve_aspect_ratio: bool = False,
    antialias: bool = False,
    name: str | None = None,
) -> Tensor:
    """Images of `size`, which is (height, width): float32, or with "nearest" in their own dtype.

    Args:
        method: One of `ResizeMethod`'s.
        preserve_aspect_ratio: Whether to give the largest unstretched image within `size`.
        antialias: Whether the kernel widens when shrinking, so that every pixel counts.
    """
    x, restore = as_batch(images, "channels_last")
    target, own = height_and_width(size, "size"), x._spec.shape[1:3]
    if preserve_aspect_ratio and not is_known(*target, *own):
        dtype = x.dtype if method == "nearest" else "float32"
        return restore(_stand_in(x, (Dim.unknown(), Dim.unknown()), dtype))
    if preserve_aspect_ratio:
        old = np.array(height_and_width(own, "an image's size"), "float32")
        scale = (np.array(target, "float32") / old).min()
        target = tuple(max(round(float(length)), 1) for length in old * scale)
    return restore(_resized(x, target, method, antialias))


@published("image.resize_with_pad")
def resize_with_pad(
    image: Any,
    target_height: Any,
    target_width: Any,
    method: str = ResizeMethod.BILINEAR,
    antialias: bool = False,
) -> Tensor:
    """Images resized without stretching, and put in the middle of zeros. See `resize`."""
    x, restore = as_batch(image, "channels_last")
    target = height_and_width((target_height, target_width), "the target")
    if not is_known(*target, *x._spec.shape[1:3]):
        return restore(_stand_in(x, target, x.dtype if method == "nearest" else "float32"))
    old = np.array(height_and_width(x.shape[1:3], "an image's size"), "float32")
    new = np.array(target, "float32")
    fitted = old / (old / new).max()
    top, left = (max(math.floor(margin), 0) for margin in (new - fitted) / 2)
    x = _resized(x, tuple(max(int(length), 1) for length in fitted), method, antialias)
    return restore(pad_to_bounding_box(x, top, left, *target))


@published("image.resize_with_crop_or_pad")
def resize_with_crop_or_pad(image: Any, target_height: Any, target_width: Any) -> Tensor:
    """The middle of each image, with zeros round it where it is too small."""
    x, restore = as_batch(image, "channels_last")
    target = height_and_width((target_height, target_width), "the target")
    if not is_known(*target, *x._spec.shape[1:3]):
        return restore(_stand_in(x, target, x.dtype))
    pairs = list(zip(x.shape[1:3], target))
    top, left = (max(old - new, 0) // 2 for old, new in pairs)
    x = crop_to_bounding_box(x, top, left, *map(min, pairs))
    top, left = (max(new - old, 0) // 2 for old, new in pairs)
    return restore(pad_to_bounding_box(x, top, left, *target))


@published("image.crop_to_bounding_box")
def crop_to_bounding_box(
    image: Any, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> Tensor:
    """The box of this size whose top left corner is at the offsets, which may be tensors."""
    x, restore = as_batch(image, "channels_last")
    target = height_and_width((target_height, target_width), "the target")
    offsets = offset_height, offset_width
    for start, new, old in zip(offsets, target, x._spec.shape[1:3]):
        if not isinstance(start, TensorLike) and is_known(start, new, old):
            if not 0 <= start <= old - new:
                raise ShapeError(f"a box of {target} at {offsets} is not within {x.shape[1:3]}")
    return restore(ops.slice(x, (0, *offsets, 0), (-1, *target, -1)))


@published("image.pad_to_bounding_box")
def pad_to_bounding_box(
    image: Any, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> Tensor:
    """Zeros of the target size, with each image's top left corner at the offsets."""
    height, width = height_and_width((target_height, target_width), "the target")
    return keras_image.pad_images(
        image, offset_height, offset_width, None, None, height, width, data_format="channels_last"
    )


@published("image.central_crop")
def central_crop(image: Any, central_fraction: Any) -> Tensor:
    """The middle of each image: this fraction of its height and of its width."""
    x, restore = as_batch(image, "channels_last")
    if not 0 < (fraction := float(central_fraction)) <= 1:
        raise ArgumentError(f"central_fraction must be above 0 and at most 1, got {fraction}")
    if not is_known(*x._spec.shape[1:3]):
        return restore(_stand_in(x, (Dim.unknown(), Dim.unknown()), x.dtype))
    top, left = (int((length - length * fraction) / 2) for length in x.shape[1:3])
    return restore(keras_image.crop_images(x, top, left, top, left, data_format="channels_last"))


@published("image.flip_left_right")
def flip_left_right(image: Any) -> Tensor:
    """Each image with its columns reversed."""
    x, restore = as_batch(image, "channels_last")
    return restore(ops.flip(x, 2))


@published("image.flip_up_down")
def flip_up_down(image: Any) -> Tensor:
    """Each image with its rows reversed."""
    x, restore = as_batch(image, "channels_last")
    return restore(ops.flip(x, 1))


@published("image.transpose")
def transpose(image: Any, name: str | None = None) -> Tensor:
    """Each image with its rows as columns."""
    x, restore = as_batch(image, "channels_last")
    return restore(ops.swapaxes(x, 1, 2))


@published("image.rot90")
def rot90(image: Any, k: Any = 1, name: str | None = None) -> Tensor:
    """Each image turned anticlockwise by `k` right angles."""
    x, restore = as_batch(image, "channels_last")
    if type(k) is SymbolicTensor:
        height, width = x._spec.shape[1:3]
        sizes = (height, width) if height == width else (Dim.unknown(), Dim.unknown())
        return restore(_stand_in(x, sizes, x.dtype))
    return restore(ops.rot90(x, as_size(k, "k"), (1, 2)))


@published("image.extract_patches")
def extract_patches(
    images: Any, sizes: Any, strides: Any, rates: Any, padding: str, name: str | None = None
) -> Tensor:
    """Each window of a batch, flattened into the channels.

    `sizes`, `strides` and `rates` are each [1, down, across, 1]. `padding` is "VALID" or "SAME".
    """
    options = list(map(as_sizes, (sizes, strides, rates)))
    if any(len(each) != 4 or (each[0], each[3]) != (1, 1) for each in options):
        raise ArgumentError(f"sizes, strides and rates must each be [1, h, w, 1], got {options}")
    size, step, gap = (each[1:3] for each in options)
    padding = one_of("padding", padding, ("VALID", "SAME")).lower()
    return keras_image.extract_patches(
        as_whole_batch(images), size, step, gap, padding, data_format="channels_last"
    )


def as_whole_batch(images: Any) -> Tensor:
    if (x := as_tensor(images)).ndim != 4:
        raise ShapeError(f"expected a batch (images, height, width, channels), got shape {x.shape}")
    return x


@published("image.crop_and_resize")
def crop_and_resize(
    image: Any,
    boxes: Any,
    box_indices: Any,
    crop_size: Any,
    method: str = "bilinear",
    extrapolation_value: Any = 0.0,
    name: str | None = None,
) -> Tensor:
    """Boxes from a batch, each sampled at `crop_size`, as float32 (boxes, height, width, channels).

    Args:
        boxes: (top, left, bottom, right) for each, where 0 is the first pixel and 1 the last.
        box_indices: The image of each box.
        method: "bilinear" or "nearest".
        extrapolation_value: What lies outside an image.
    """
    x, corners = as_tensor(as_whole_batch(image), "float32"), as_tensor(boxes, "float32")
    owners, size = as_tensor(box_indices), height_and_width(crop_size, "crop_size")
    if owners.ndim != 1 or not shapes_agree(corners._spec.shape, (*owners._spec.shape, 4)):
        raise ShapeError(f"expected boxes (n, 4) and indices (n,): {corners.shape}, {owners.shape}")
    if owners._spec.is_float and owners.size:
        raise DTypeError(f"box_indices must be integers, got {owners.dtype}")
    places, inside = [], []
    for axis, (old, new) in enumerate(zip(x._spec.shape[1:3], size)):
        start, end, last = corners[:, axis, None], corners[:, axis + 2, None], old - 1
        if new == 1:
            along = (start + end) * 0.5 * last
        else:
            along = start * last + iota(new) * ((end - start) * last / (new - 1))
        places.append(along := ops.expand_dims(along, 2 - axis))
        # Rounding can put the last sample of a box that ends at 1 just past the last pixel.
        slack = as_tensor(last, "float32") * 2**-22
        inside.append((along >= -slack) & (along <= slack + last))
    shape = (*owners._spec.shape, *size)
    places = [ops.broadcast_to(along, shape) for along in places]
    order = int(one_of("method", method, ("bilinear", "nearest")) == "bilinear")
    y = interpolate(x, as_tensor(owners, "int32")[:, None, None], places, order, "nearest", 0)
    return ops.where((inside[0] & inside[1])[..., None], y, extrapolation_value)
