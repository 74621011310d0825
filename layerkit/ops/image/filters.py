"""Blurring, edges and structural similarity. Each treats the channels separately."""

from typing import Any

from layerkit.core.context import context
from layerkit.core.conversion import as_float, as_tensor, promote
from layerkit.core.dim import shapes_agree
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_positive, per_axis
from layerkit.ops.image.data_format import as_batch
from layerkit.ops.image.resampling import Taps, resample_with
from layerkit.ops.nn.convolution import depthwise_conv
from layerkit.ops.nn.softmaxes import softmax
from layerkit.ops.numpy.arithmetic import clip, square
from layerkit.ops.numpy.creation import iota
from layerkit.ops.numpy.joining import stack
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.reductions import mean
from layerkit.ops.numpy.shapes import broadcast_to, expand_dims


def _bell(size: int, sigma: Any, dtype: str) -> Tensor:
    return softmax(-square((as_tensor(iota(size), dtype) - (size - 1) / 2) / sigma) / 2)


def _sliding(weights: Tensor, length: int, padding: str) -> Taps:
    size = weights.shape[0]
    count, before = (length, (size - 1) // 2) if padding == "same" else (length - size + 1, 0)
    places = expand_dims(iota(count) - before, 1) + iota(size)
    return Taps(clip(places, 0, length - 1), where((places >= 0) & (places < length), weights, 0))


def filtered(x: Tensor, down: Any, across: Any, padding: str) -> Tensor:
    """Slides one vector of weights down each channel, and another across it."""
    down, across = as_tensor(down, x.dtype), as_tensor(across, x.dtype)
    _, height, width, channels = x._spec.shape
    # A convolution's vectors hold one pixel, and those of resampling a part of a row.
    if not context.symbolic and height >= down.size and width >= across.size:
        return resample_with(x, _sliding(down, height, padding), _sliding(across, width, padding))
    for weights in (down[:, None], across[None]):
        kernel = broadcast_to(weights[..., None, None], (*weights.shape, channels, 1))
        x = depthwise_conv(x, kernel, padding=padding, data_format="channels_last")
    return x


def gaussian_blur(
    images: Any, kernel_size: Any = (3, 3), sigma: Any = (1.0, 1.0), data_format: str | None = None
) -> Tensor:
    """Blurs each channel with a Gaussian. Outside the image are zeros.

    Args:
        images: One image or a batch.
        kernel_size: The window's size: one number, or (down, across).
        sigma: The deviation in pixels: one number, or (down, across).
        data_format: "channels_last" or "channels_first".

    Returns:
        Floats of the same shape.
    """
    x, restore = as_batch(as_float(images), data_format)
    sizes, sigmas = per_axis(kernel_size, 2, "kernel_size"), broadcast_to(as_float(sigma), (2,))
    down, across = (_bell(n, as_tensor(s, x.dtype), x.dtype) for n, s in zip(sizes, sigmas))
    return restore(filtered(x, down, across, "same"))


def sobel_edges(images: Any, data_format: str | None = None) -> Tensor:
    """Sobel's estimate of the slopes at each pixel. Outside the image are zeros.

    Args:
        images: One image or a batch.
        data_format: "channels_last" or "channels_first".

    Returns:
        The images' shape and a last axis of 2, for the slopes down and across.
    """
    x, restore = as_batch(as_float(images), data_format)
    slope, smooth = [-1, 0, 1], [1, 2, 1]
    pairs = (slope, smooth), (smooth, slope)
    return stack([restore(filtered(x, *pair, "same")) for pair in pairs], -1)


def ssim(
    image1: Any,
    image2: Any,
    max_val: float = 1.0,
    filter_size: int = 11,
    filter_sigma: float = 1.5,
    k1: float = 0.01,
    k2: float = 0.03,
    data_format: str | None = None,
) -> Tensor:
    """The mean structural similarity (Wang and others, 2004), which is 1 for equal images.

    Args:
        image1: One image or a batch.
        image2: As many, of the same shape.
        max_val: The width of the pixels' range, such as 1 or 255.
        filter_size: The side of the Gaussian window over which statistics are taken.
        filter_sigma: That window's deviation.
        k1: Steadies the luminance term where both means are near zero.
        k2: Steadies the contrast term where both variances are near zero.
        data_format: "channels_last" or "channels_first".

    Returns:
        A number for each pair of images.
    """
    first, second = promote(image1, image2, floating=True)
    if not shapes_agree(first._spec.shape, second._spec.shape):
        raise ShapeError(f"ssim: expected one shape, got {first.shape} and {second.shape}")
    a, b = as_batch(first, data_format)[0], as_batch(second, data_format)[0]
    constants = (as_tensor(float(k) * float(max_val), a.dtype) for k in (k1, k2))
    luminance, above, below = similarity_terms(a, b, filter_size, filter_sigma, *constants)
    scores = mean(luminance * above / below, (1, 2, 3))
    return scores if first.ndim == 4 else scores[0]


def similarity_terms(
    a: Tensor, b: Tensor, size: int, sigma: float, root_c1: Tensor, root_c2: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """For each window of two batches: SSIM's luminance, and its contrast as a fraction's parts."""
    bell = _bell(as_positive(size, "filter_size"), float(sigma), a.dtype)
    mean_a, mean_b, product, energy = (
        filtered(x, bell, bell, "valid") for x in (a, b, a * b, a * a + b * b)
    )
    c1, c2 = square(root_c1), square(root_c2)
    shared, own = 2 * mean_a * mean_b, mean_a * mean_a + mean_b * mean_b
    return (shared + c1) / (own + c1), 2 * product - shared + c2, energy - own + c2
