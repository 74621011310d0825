"""Moving and recolouring images. The public functions take and give one image, as an array.

In each, `row_axis`, `col_axis` and `channel_axis` say which axis is which. `fill_mode` says what
lies beyond the edge `a b c d`: "nearest" (`d d d`), "constant" (`cval`), "reflect" (`d c b`) or
"wrap" (`a b c`). The order is 1 for linear interpolation, or 0 for the nearest pixel. Random
numbers come from NumPy's global generator.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit import ops
from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.core.validation import one_of

FILL_MODES = ("nearest", "constant", "reflect", "wrap", "mirror")
_UNMOVED = {"theta": 0, "tx": 0, "ty": 0, "shear": 0, "zx": 1, "zy": 1}
_ROUNDING = 1e-4  # of a place, in pixels


def as_range(name: str, ends: Any) -> tuple[float, float]:
    if np.shape(ends) != (2,):
        raise ArgumentError(f"{name} must be two numbers, the lowest and the highest; got {ends!r}")
    return float(ends[0]), float(ends[1])


def is_moved(move: Mapping[str, Any]) -> bool:
    return any(move.get(name, still) != still for name, still in _UNMOVED.items())


def _source_of_pixels(move: Mapping[str, Any], height: int, width: int) -> list[float]:
    """The terms for `affine_transform`: about the centre, a zoom, a shear, a shift and a turn."""
    theta, tx, ty, shear, zx, zy = (move.get(name, still) for name, still in _UNMOVED.items())
    cos, sin = math.cos(math.radians(theta)), math.sin(math.radians(theta))
    slant = math.radians(theta + shear)
    a, b, d, e = zx * cos, -zy * math.sin(slant), zx * sin, zy * math.cos(slant)
    x, y = (width - 1) / 2, (height - 1) / 2
    c, f = x + cos * tx - sin * ty - a * x - b * y, y + sin * tx + cos * ty - d * x - e * y
    return [a, b, c, d, e, f, 0, 0]


def moved(
    images: Tensor, moves: Sequence[Mapping[str, Any]], fill_mode: str, cval: float, order: int
) -> Tensor:
    """A batch (images, height, width, channels), with one move for each."""
    interpolation = ("nearest", "bilinear")[one_of("the interpolation's order", order, (0, 1))]
    one_of("fill_mode", fill_mode, FILL_MODES)
    _, height, width, _ = images.shape
    rows = [_source_of_pixels(move, height, width) for move in moves]
    terms = as_tensor(rows, "float64" if images.dtype == "float64" else "float32")
    if fill_mode != "constant":
        return ops.image.affine_transform(
            images, terms, interpolation, fill_mode, data_format="channels_last"
        )
    # Keras does not blend the edge with the constant: a pixel is either inside or outside.
    a, b, c, d, e, f, _, _ = ops.unstack(terms[:, None, None, None], axis=-1)
    x, y = ops.arange(width)[:, None], ops.arange(height)[:, None, None]
    beyond = [
        ops.abs(place - (size - 1) / 2) > (size - 1) / 2 + _ROUNDING
        for place, size in ((a * x + (b * y + c), width), (d * x + (e * y + f), height))
    ]
    inside = ops.image.affine_transform(
        images, terms, interpolation, "nearest", data_format="channels_last"
    )
    return ops.where(beyond[0] | beyond[1], ops.cast(cval, images.dtype), inside)


def _ends(images: Tensor) -> tuple[Tensor, Tensor]:
    return ops.min(images, (1, 2, 3), True), ops.max(images, (1, 2, 3), True)


def _for_each(values: Sequence[float], images: Tensor) -> Tensor:
    return ops.reshape(as_tensor(list(map(float, values)), images.dtype), (-1, 1, 1, 1))


def with_channels_shifted(images: Tensor, shifts: Sequence[float]) -> Tensor:
    images = as_float(images)
    return ops.clip(images + _for_each(shifts, images), *_ends(images))


def brightened(images: Tensor, factors: Sequence[float]) -> Tensor:
    """Levels from 0 to 255 stay whole numbers. Those from 0 to 1, or of any other range, do not."""
    images = as_float(images)
    (low, high), factor = _ends(images), _for_each(factors, images)
    is_usual = (low >= 0) & (high <= 255)
    black, white = ops.where(is_usual, 0, low), ops.where(is_usual, 1, high)
    smooth = ops.minimum(black + (images - black) * factor, white)
    whole = ops.minimum(ops.floor(ops.floor(images) * factor), 255)
    return ops.where(is_usual & (high > 1), whole, smooth)


def _as_batch(x: Any, axes: Sequence[int] = (0, 1, 2)) -> Tensor:
    if (image := as_tensor(x)).ndim != 3 or sorted(axes) != [0, 1, 2]:
        raise ShapeError(
            "expected one image, whose rows, columns and channels are the axes 0, 1 and 2 in some "
            f"order; got the axes {tuple(axes)} of shape {image.shape}"
        )
    return ops.transpose(image, axes)[None]


def apply_affine_transform(
    x: Any,
    theta: float = 0,
    tx: float = 0,
    ty: float = 0,
    shear: float = 0,
    zx: float = 1,
    zy: float = 1,
    row_axis: int = 1,
    col_axis: int = 2,
    channel_axis: int = 0,
    fill_mode: str = "nearest",
    cval: float = 0.0,
    order: int = 1,
) -> NDArray[Any]:
    """The image `x`, moved about its centre.

    Args:
        theta, shear: A turn and a shear, in degrees.
        tx, ty: How many pixels the picture moves to the left, and up.
        zx, zy: How many times narrower and lower it becomes.
        row_axis, col_axis, channel_axis: Which axis of `x` is which.
        fill_mode, cval: What lies beyond the edge: "nearest", "reflect", "wrap" or "constant".
        order: 1 for linear interpolation, or 0 for the nearest pixel.
    """
    axes, move = (
        (row_axis, col_axis, channel_axis),
        dict(zip(_UNMOVED, (theta, tx, ty, shear, zx, zy))),
    )
    result = moved(_as_batch(x, axes), [move], fill_mode, cval, order)
    return ops.moveaxis(result[0], (0, 1, 2), axes).numpy()


def apply_channel_shift(x: Any, intensity: float, channel_axis: int = 0) -> NDArray[Any]:
    """The image `x` plus `intensity`, within its own range, whichever is its `channel_axis`."""
    return with_channels_shifted(_as_batch(x), [intensity])[0].numpy()


def apply_brightness_shift(x: Any, brightness: float, scale: bool = True) -> NDArray[Any]:
    """The image `x` times `brightness`. With `scale`, it is first stretched to 0 to 255."""
    images = as_float(_as_batch(x))
    if scale:
        low, high = _ends(images)
        images = ops.divide_no_nan(images - low, high - low) * 255
    return brightened(images, [brightness])[0].numpy()


def random_rotation(
    x: Any,
    rg: float,
    row_axis: int = 1,
    col_axis: int = 2,
    channel_axis: int = 0,
    fill_mode: str = "nearest",
    cval: float = 0.0,
    interpolation_order: int = 1,
) -> NDArray[Any]:
    """`x` turned by up to `rg` degrees.

    `row_axis`, `col_axis`, `channel_axis`, `fill_mode`, `cval` and `interpolation_order` are as in
    `apply_affine_transform`.
    """
    how = row_axis, col_axis, channel_axis, fill_mode, cval, interpolation_order
    return apply_affine_transform(x, np.random.uniform(-rg, rg), 0, 0, 0, 1, 1, *how)


def random_shift(
    x: Any,
    wrg: float,
    hrg: float,
    row_axis: int = 1,
    col_axis: int = 2,
    channel_axis: int = 0,
    fill_mode: str = "nearest",
    cval: float = 0.0,
    interpolation_order: int = 1,
) -> NDArray[Any]:
    """`x` shifted by up to the fractions `wrg` of its width and `hrg` of its height.

    `row_axis`, `col_axis`, `channel_axis`, `fill_mode`, `cval` and `interpolation_order` are as in
    `apply_affine_transform`.
    """
    how = row_axis, col_axis, channel_axis, fill_mode, cval, interpolation_order
    _, height, width, _ = _as_batch(x, how[:3]).shape
    ty, tx = np.random.uniform(-hrg, hrg) * height, np.random.uniform(-wrg, wrg) * width
    return apply_affine_transform(x, 0, tx, ty, 0, 1, 1, *how)


def random_shear(
    x: Any,
    intensity: float,
    row_axis: int = 1,
    col_axis: int = 2,
    channel_axis: int = 0,
    fill_mode: str = "nearest",
    cval: float = 0.0,
    interpolation_order: int = 1,
) -> NDArray[Any]:
    """`x` sheared by up to `intensity` degrees.

    `row_axis`, `col_axis`, `channel_axis`, `fill_mode`, `cval` and `interpolation_order` are as in
    `apply_affine_transform`.
    """
    how = row_axis, col_axis, channel_axis, fill_mode, cval, interpolation_order
    return apply_affine_transform(x, 0, 0, 0, np.random.uniform(-intensity, intensity), 1, 1, *how)


def random_zoom(
    x: Any,
    zoom_range: Sequence[float],
    row_axis: int = 1,
    col_axis: int = 2,
    channel_axis: int = 0,
    fill_mode: str = "nearest",
    cval: float = 0.0,
    interpolation_order: int = 1,
) -> NDArray[Any]:
    """`x` made narrower and lower, each by a factor between the two of `zoom_range`.

    `row_axis`, `col_axis`, `channel_axis`, `fill_mode`, `cval` and `interpolation_order` are as in
    `apply_affine_transform`.
    """
    how = row_axis, col_axis, channel_axis, fill_mode, cval, interpolation_order
    zx, zy = np.random.uniform(*as_range("zoom_range", zoom_range), 2)
    return apply_affine_transform(x, 0, 0, 0, 0, zx, zy, *how)


def random_channel_shift(x: Any, intensity_range: float, channel_axis: int = 0) -> NDArray[Any]:
    """`apply_channel_shift(x, ..., channel_axis)` by up to `intensity_range`, either way."""
    return apply_channel_shift(x, np.random.uniform(-intensity_range, intensity_range))


def random_brightness(
    x: Any, brightness_range: Sequence[float], scale: bool = True
) -> NDArray[Any]:
    """`apply_brightness_shift(x, ..., scale)` by a factor between the two of `brightness_range`."""
    factor = np.random.uniform(*as_range("brightness_range", brightness_range))
    return apply_brightness_shift(x, factor, scale)


def smart_resize(
    x: Any, size: Sequence[int], interpolation: str = "bilinear", data_format: str | None = None
) -> Any:
    """The middle of an image or a batch `x`, cut to the proportions of `size` and resized to it.

    `interpolation` and `data_format` are as in `ops.image.resize`. An array gives an array.
    """
    options = {"crop_to_aspect_ratio": True, "data_format": data_format}
    result = ops.image.resize(as_float(x), size, interpolation, **options)  # type: ignore[arg-type]
    return result if isinstance(x, TensorLike) else result.numpy()
