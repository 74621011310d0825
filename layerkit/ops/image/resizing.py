"""Resizing, with pixel centres at the halves."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from layerkit.core.context import context, isolated
from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.dim import Shape, Size, is_known
from layerkit.core.dtypes import FLOATS
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axes, as_sizes, check_choice
from layerkit.ops.image.data_format import as_batch, float_dtype_for
from layerkit.ops.image.resampling import Taps, resample_with
from layerkit.ops.numpy.arithmetic import absolute, clip, divide_no_nan, maximum, minimum
from layerkit.ops.numpy.creation import iota, ones_like
from layerkit.ops.numpy.exponential import exp
from layerkit.ops.numpy.gather import take
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.matrix_product import matmul
from layerkit.ops.numpy.padding import pad
from layerkit.ops.numpy.reductions import sum
from layerkit.ops.numpy.rounding import floor, round
from layerkit.ops.numpy.shapes import expand_dims, moveaxis
from layerkit.ops.numpy.slicing import slice
from layerkit.ops.numpy.trigonometry import sin


def _cubic(d: Tensor) -> Tensor:
    """Keys's kernel, with a = -1/2."""
    return where(d < 1, (1.5 * d - 2.5) * d * d + 1, ((2.5 - 0.5 * d) * d - 4) * d + 2)


def _lanczos(radius: int, d: Tensor) -> Tensor:
    angle = maximum(d, 1e-9) * math.pi
    return radius * sin(angle) * sin(angle / radius) / (angle * angle)


def _mitchell(d: Tensor) -> Tensor:
    """Mitchell and Netravali's kernel, with B = C = 1/3."""
    return where(d < 1, (21 * d - 36) * d * d + 16, ((36 - 7 * d) * d - 60) * d + 32) / 18


INTERPOLATIONS = ("bilinear", "nearest", "bicubic", "lanczos3", "lanczos5")
_METHODS = {
    **dict.fromkeys(("linear", "bilinear", "trilinear", "triangle"), "bilinear"),
    **dict.fromkeys(("cubic", "bicubic", "tricubic"), "bicubic"),
    **{name: name for name in ("lanczos3", "lanczos5")},
}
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


def _overlaps(old: Size, new: Size) -> Taps:
    """For each new pixel, the old ones that it may cover, and how much of each."""
    scale, taps = as_tensor(old, "float64") / new, (old + new - 1) // new + 1
    starts = expand_dims(iota(new) * scale, 1)
    places = floor(starts) + iota(taps)
    return Taps(places, maximum(minimum(places + 1, starts + scale) - maximum(places, starts), 0))


def _samples(old: Size, new: Size, kernel: str, antialias: bool) -> Taps:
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
    return Taps(places, where(distances < radius, weight_at(distances), 0))


def _nearest(old: Size, new: Size) -> Tensor:
    return (2 * as_tensor(iota(new), "int64") + 1) * old // (2 * new)


def _is_kept(old: Size, new: Size, kernel: str) -> bool:
    return bool(old == new and kernel not in _BLURRING)


def _taps(old: Size, new: Size, kernel: str, antialias: bool, dtype: str) -> Taps:
    if kernel == "nearest" or _is_kept(old, new, kernel):
        places = as_tensor(expand_dims(_nearest(old, new), 1), "int32")
        return Taps(places, ones_like(places, dtype))
    places, weights = (
        _overlaps(old, new) if kernel == "area" else _samples(old, new, kernel, antialias)
    )
    weights = where((places >= 0) & (places < old), weights, 0)
    weights = as_tensor(weights / sum(weights, 1, keepdims=True), dtype)
    return Taps(as_tensor(clip(places, 0, old - 1), "int32"), weights)


@functools.lru_cache(maxsize=1024)  # a folder of photos has hundreds of sizes
def known_taps(old: int, new: int, kernel: str, antialias: bool, dtype: str) -> Taps:
    """What takes an axis from `old` pixels to `new` ones."""
    with isolated():
        return _taps(old, new, kernel, antialias, dtype)


def _resize_axis(x: Tensor, axis: int, new: Size, kernel: str, antialias: bool) -> Tensor:
    old = x._spec.shape[axis]
    if _is_kept(old, new, kernel):
        return x
    if kernel == "nearest":
        return take(x, _nearest(old, new), axis)
    taps = known_taps if is_known(old, new) else _taps
    return taps(old, new, kernel, antialias, x.dtype).gathered(x, axis)


def resample(x: Tensor, size: Shape, kernel: str, antialias: bool, dtype: Any = None) -> Tensor:
    """A channels-last batch at another height and width, as `dtype`, by default its own."""
    dtype, sizes = dtype or x.dtype, list(zip(x._spec.shape[1:3], size))
    if all(_is_kept(old, new, kernel) for old, new in sizes):
        return as_tensor(x, dtype)
    if context.symbolic or dtype not in FLOATS:  # exporters know the composed form
        x = _resize_axis(as_tensor(x, dtype), 1, size[0], kernel, antialias)
        return _resize_axis(x, 2, size[1], kernel, antialias)
    rows, columns = (known_taps(old, new, kernel, antialias, dtype) for old, new in sizes)
    return resample_with(x if x.dtype == "uint8" else as_tensor(x, dtype), rows, columns)


class Window(NamedTuple):
    """A rectangle of pixels, which may reach outside its image."""

    top: Any
    left: Any
    height: Size
    width: Size


def window_to_resize(old: Shape, new: Shape, crop: bool = False, pad: bool = False) -> Window:
    """The part of an image that is resized: all of it, or enough less or more to keep its ratio."""
    (rows, columns), (height, width) = old, new
    if not ((crop or pad) and is_known(*old, *new)):  # the result's shape is the same either way
        return Window(0, 0, rows, columns)
    fitting_rows, fitting_columns = columns * height // width, rows * width // height
    if crop:
        height, width = max(min(rows, fitting_rows), 1), max(min(columns, fitting_columns), 1)
        return Window((rows - height) // 2, (columns - width) // 2, height, width)
    above, beside = max(fitting_rows - rows, 0) // 2, max(fitting_columns - columns, 0) // 2
    return Window(-above, -beside, rows + 2 * above, columns + 2 * beside)


def resize_window(
    x: Tensor, window: Window, size: Shape, kernel: str, antialias: bool, dtype: str, fill: Any = 0
) -> Tensor:
    """Resamples a window that lies within a channels-last batch, or evenly around it."""
    top, left, height, width = window
    if top < 0 or left < 0:
        margins = [(0, 0), (-top, -top), (-left, -left), (0, 0)]
        x = pad(as_tensor(x, dtype), margins, constant_values=fill)
    elif (height, width) != x._spec.shape[1:3]:
        x = slice(x, (0, top, left, 0), (-1, height, width, -1))
    return resample(x, size, kernel, antialias, dtype)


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
    """Resizes images, with the centres of pixels at the halves.

    Args:
        images: One image or a batch.
        size: The new (height, width).
        interpolation: "nearest", "bilinear", "bicubic", "lanczos3" or "lanczos5".
        antialias: Whether the kernel widens when shrinking, so that every pixel counts.
        crop_to_aspect_ratio: Whether to take the largest middle part that needs no distortion.
        pad_to_aspect_ratio: Whether to avoid distortion with margins instead.
        fill_mode: "constant", the only choice.
        fill_value: The value of the margins.
        data_format: "channels_last" or "channels_first".

    Returns:
        Images of `size`. Integers are rounded back to their dtype.

    Example:
        ```python
        import layerkit as keras

        images = keras.random.uniform((2, 40, 60, 3))
        assert keras.ops.image.resize(images, (20, 20)).shape == (2, 20, 20, 3)
        ```
    """
    check_choice(interpolation, INTERPOLATIONS, "interpolation")
    check_choice(fill_mode, ("constant",), "resize's fill_mode")
    x, restore = as_batch(images, data_format)
    target = as_sizes(size)
    if len(target) != 2 or any(is_known(n) and n < 1 for n in (*target, *x._spec.shape[1:3])):
        raise ShapeError(f"resize: expected two positive sizes, got {size} for shape {x.shape}")
    if crop_to_aspect_ratio and pad_to_aspect_ratio:
        raise ArgumentError("resize: choose crop_to_aspect_ratio or pad_to_aspect_ratio, not both")
    window = window_to_resize(x._spec.shape[1:3], target, crop_to_aspect_ratio, pad_to_aspect_ratio)
    dtype = x.dtype if interpolation == "nearest" else float_dtype_for(x)
    y = resize_window(x, window, target, interpolation, bool(antialias), dtype, fill_value)
    return restore(y if dtype == x.dtype else as_tensor(round(y), x.dtype))


def _scaling_matrix(
    old: Size, new: Size, scale: Tensor, shift: Tensor, kernel: str, antialias: bool
) -> Tensor:
    """(old, new) weights. Its shape does not depend on the scale, which may be learned."""
    radius, weight_at = _KERNELS[kernel]
    centres = (iota(new) - shift + 0.5) / scale - 0.5
    distances = absolute(expand_dims(iota(old), 1) - centres)
    distances = distances / maximum(1 / scale, 1) if antialias else distances
    is_inside = (centres >= -0.5) & (centres + 0.5 <= old)
    weights = where((distances < radius) & is_inside, weight_at(distances), 0)
    return divide_no_nan(weights, sum(weights, 0))


def scale_and_translate(
    images: Any,
    output_shape: Any,
    scale: Any,
    translation: Any,
    spatial_dims: Any,
    method: str,
    antialias: bool = True,
) -> Tensor:
    """Moves each place p along some axes to `p * scale + translation`. Outside are zeros.

    Places are measured from the edge, so the centre of pixel i is at i + 0.5.

    Args:
        images: A tensor of any rank.
        output_shape: The result's whole shape.
        scale: A factor for each of `spatial_dims`.
        translation: A shift for each of them, in the result's pixels.
        spatial_dims: The axes that are resampled.
        method: "linear", "cubic", "lanczos3" or "lanczos5". "bilinear", "trilinear" and "triangle"
            mean the first, and "bicubic" and "tricubic" the second.
        antialias: Whether the kernel widens when shrinking, so that every pixel counts.

    Returns:
        A tensor of `output_shape`, of the images' dtype.
    """
    check_choice(method, _METHODS, "method")
    x, shape = as_tensor(images), as_sizes(output_shape)
    y, axes = as_float(x), as_axes(spatial_dims, x.ndim)
    scales, shifts = as_tensor(scale, y.dtype), as_tensor(translation, y.dtype)
    if len(shape) != x.ndim or not scales.shape == shifts.shape == (len(axes),):
        raise ShapeError(
            f"scale_and_translate: expected an output_shape of rank {x.ndim}, and a scale and a "
            f"translation for each of {len(axes)} axes; got {output_shape}, and shapes "
            f"{scales.shape} and {shifts.shape}"
        )
    for i, axis in enumerate(axes):
        sizes = x._spec.shape[axis], shape[axis]
        matrix = _scaling_matrix(*sizes, scales[i], shifts[i], _METHODS[method], antialias)
        y = moveaxis(matmul(moveaxis(y, axis, -1), matrix), -1, axis)
    return y if x._spec.is_float else as_tensor(round(y), x.dtype)
