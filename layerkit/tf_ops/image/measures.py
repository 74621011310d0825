"""Differences within and between images, each of shape (..., height, width, channels)."""

import math
from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.dim import Shape, is_known, shapes_agree
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.ops import image as keras_image
from layerkit.ops.image.filters import similarity_terms
from layerkit.ops.numpy.elementwise import broadcast_shapes
from layerkit.tf_ops.image.color import as_images, convert_image_dtype
from layerkit.tf_ops.image.geometry import as_whole_batch
from layerkit.tf_ops.publishing import published


def _pair(first: Any, second: Any, max_val: Any) -> tuple[Tensor, Tensor, Tensor, Shape]:
    """Two float32 batches, the highest value on their scale, and the shape of the batch."""
    a, b = as_images(first), as_images(second)
    if not shapes_agree(a._spec.shape[-3:], b._spec.shape[-3:]):
        raise ShapeError(f"expected images of one size, got shapes {a.shape} and {b.shape}")
    shape = broadcast_shapes(a._spec.shape, b._spec.shape)
    peak = as_tensor(max_val, "float32") * (1 if a._spec.is_float else 1 / a.dtype.max)
    flat = (math.prod(shape[:-3]), *shape[-3:])
    a, b = (
        ops.reshape(ops.broadcast_to(convert_image_dtype(x, "float32"), shape), flat)
        for x in (a, b)
    )
    return a, b, peak, shape[:-3]


@published("image.psnr")
def psnr(a: Any, b: Any, max_val: Any, name: str | None = None) -> Tensor:
    """Each pair's peak signal-to-noise ratio in decibels, for pixels from 0 to `max_val`."""
    a, b, peak, batch = _pair(a, b, max_val)
    error = ops.mean(ops.square(a - b), (1, 2, 3))
    return ops.reshape(20 * ops.log10(peak) - 10 * ops.log10(error), batch)


def _similarity(a: Tensor, b: Tensor, size: int, *options: Any) -> tuple[Tensor, Tensor]:
    """For each window, SSIM and its factor for contrast and structure."""
    if any(is_known(length) and length < size for length in a._spec.shape[1:3]):
        raise ShapeError(f"filter_size is {size}, but the images are or shrink to {a.shape[1:3]}")
    luminance, above, below = similarity_terms(a, b, size, *options)
    return luminance * (contrast := above / below), contrast


@published("image.ssim")
def ssim(
    img1: Any,
    img2: Any,
    max_val: Any,
    filter_size: int = 11,
    filter_sigma: float = 1.5,
    k1: float = 0.01,
    k2: float = 0.03,
    return_index_map: bool = False,
) -> Tensor:
    """Each pair's structural similarity, which is 1 if they are equal.

    Args:
        max_val: The range of the pixels.
        filter_size, filter_sigma: Those of the Gaussian window.
        k1, k2: The fractions of `max_val` that keep the two quotients stable.
        return_index_map: Whether to give each window's similarity, and not their mean.
    """
    a, b, peak, batch = _pair(img1, img2, max_val)
    windows, _ = _similarity(a, b, filter_size, filter_sigma, k1 * peak, k2 * peak)
    scores = ops.mean(windows, 3 if return_index_map else (1, 2, 3))
    return ops.reshape(scores, (*batch, *scores._spec.shape[1:]))


def _halved(x: Tensor) -> Tensor:
    for axis in (1, 2):  # an odd length gets its last pixel again
        length = x._spec.shape[axis]
        x = ops.take(x, ops.minimum(ops.arange((length + 1) // 2 * 2), length - 1), axis)
    return ops.average_pool(x, 2, data_format="channels_last")


@published("image.ssim_multiscale")
def ssim_multiscale(
    img1: Any,
    img2: Any,
    max_val: Any,
    power_factors: Sequence[float] = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333),
    filter_size: int = 11,
    filter_sigma: float = 1.5,
    k1: float = 0.01,
    k2: float = 0.03,
) -> Tensor:
    """MS-SSIM, over a scale for each of `power_factors`, each half the last. See `ssim`."""
    a, b, peak, batch = _pair(img1, img2, max_val)
    product: Any = 1.0
    for scale, power in enumerate(power_factors, 1):
        a, b = (_halved(a), _halved(b)) if scale > 1 else (a, b)
        whole, contrast = _similarity(a, b, filter_size, filter_sigma, k1 * peak, k2 * peak)
        factor = whole if scale == len(power_factors) else contrast
        product = product * ops.relu(ops.mean(factor, (1, 2))) ** float(power)
    return ops.reshape(ops.mean(product, -1), batch)


@published("image.total_variation")
def total_variation(images: Any, name: str | None = None) -> Tensor:
    """For each image, the sum of the absolute differences between neighbouring pixels."""
    x = as_images(images)
    steps = x if x._spec.is_float else as_tensor(x, "int64")  # uint8 would wrap round
    down, across = (ops.sum(ops.abs(ops.diff(steps, 1, i)), (-3, -2, -1)) for i in (-3, -2))
    return as_tensor(down + across, "int32" if x.dtype.size < 4 else x.dtype)


@published("image.image_gradients")
def image_gradients(image: Any) -> tuple[Tensor, Tensor]:
    """For a batch, the step to the next pixel down and across. The last row or column has 0."""
    x, none, one = as_whole_batch(image), (0, 0), (0, 1)
    down = ops.pad(ops.diff(x, 1, 1), [none, one, none, none])
    return down, ops.pad(ops.diff(x, 1, 2), [none, none, one, none])


@published("image.sobel_edges")
def sobel_edges(image: Any) -> Tensor:
    """For a batch, the slopes down and across along a new last axis. Borders are mirrored."""
    x = ops.pad(as_whole_batch(image), [(0, 0), (1, 1), (1, 1), (0, 0)], "reflect")
    return keras_image.sobel_edges(x, "channels_last")[:, 1:-1, 1:-1]
