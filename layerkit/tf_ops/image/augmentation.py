"""Random changes to images. A stateless one is given two integers as its seed."""

from collections.abc import Callable
from typing import Any

from layerkit import ops, random
from layerkit.core.conversion import as_tensor
from layerkit.core.dim import is_known
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.core.validation import as_sizes, one_of, whole_number
from layerkit.ops.image.data_format import as_batch
from layerkit.ops.numpy.creation import iota
from layerkit.tf_ops.image import color
from layerkit.tf_ops.image.codecs import adjust_jpeg_quality
from layerkit.tf_ops.image.geometry import as_whole_batch, height_and_width
from layerkit.tf_ops.publishing import published
from layerkit.tf_ops.random import as_key, next_key


def _adjusted(adjust: Callable[..., Tensor], image: Any, low: Any, high: Any, seed: Any) -> Tensor:
    """One amount is drawn for all the images of a batch."""
    return adjust(image, random.uniform((), low, high, "float32", as_key(seed)))


def _check_delta(max_delta: Any, most: float) -> None:
    if not isinstance(max_delta, TensorLike) and not 0 <= max_delta <= most:
        raise ArgumentError(f"max_delta must be from 0 to {most}, got {max_delta}")


def _check_factors(lower: Any, upper: Any) -> None:
    if not any(isinstance(end, TensorLike) for end in (lower, upper)) and not 0 <= lower < upper:
        raise ArgumentError(f"expected 0 <= lower < upper, got {lower} and {upper}")


@published("image.stateless_random_brightness")
def stateless_random_brightness(image: Any, max_delta: Any, seed: Any) -> Tensor:
    """`adjust_brightness` by an amount between `-max_delta` and `max_delta`."""
    _check_delta(max_delta, float("inf"))
    return _adjusted(color.adjust_brightness, image, -max_delta, max_delta, seed)


@published("image.stateless_random_contrast")
def stateless_random_contrast(image: Any, lower: Any, upper: Any, seed: Any) -> Tensor:
    """`adjust_contrast` by a factor between `lower` and `upper`."""
    _check_factors(lower, upper)
    return _adjusted(color.adjust_contrast, image, lower, upper, seed)


@published("image.stateless_random_hue")
def stateless_random_hue(image: Any, max_delta: Any, seed: Any) -> Tensor:
    """`adjust_hue` by a turn between `-max_delta` and `max_delta`, which is at most 0.5."""
    _check_delta(max_delta, 0.5)
    return _adjusted(color.adjust_hue, image, -max_delta, max_delta, seed)


@published("image.stateless_random_saturation")
def stateless_random_saturation(image: Any, lower: Any, upper: Any, seed: Any = None) -> Tensor:
    """`adjust_saturation` by a factor between `lower` and `upper`."""
    _check_factors(lower, upper)
    return _adjusted(color.adjust_saturation, image, lower, upper, seed)


@published("image.stateless_random_jpeg_quality")
def stateless_random_jpeg_quality(
    image: Any, min_jpeg_quality: Any, max_jpeg_quality: Any, seed: Any
) -> Tensor:
    """`adjust_jpeg_quality` at a quality from `min_jpeg_quality` to below `max_jpeg_quality`."""
    if not 0 <= min_jpeg_quality < max_jpeg_quality <= 100:
        raise ArgumentError(
            f"the qualities must rise within 0 to 100, got {min_jpeg_quality}, {max_jpeg_quality}"
        )
    quality = random.randint((), min_jpeg_quality, max_jpeg_quality, seed=as_key(seed))
    return adjust_jpeg_quality(image, quality)


def _flipped(image: Any, axis: int, seed: Any) -> Tensor:
    x, restore = as_batch(image, "channels_last")
    chosen = random.uniform((x._spec.shape[0], 1, 1, 1), seed=as_key(seed)) < 0.5
    return restore(ops.where(chosen, ops.flip(x, axis), x))


@published("image.stateless_random_flip_left_right")
def stateless_random_flip_left_right(image: Any, seed: Any) -> Tensor:
    """Reverses the columns of an image, or of each in a batch, with a chance of one in two."""
    return _flipped(image, 2, seed)


@published("image.stateless_random_flip_up_down")
def stateless_random_flip_up_down(image: Any, seed: Any) -> Tensor:
    """Reverses the rows of an image, or of each in a batch, with a chance of one in two."""
    return _flipped(image, 1, seed)


@published("image.stateless_random_crop")
def stateless_random_crop(value: Any, size: Any, seed: Any, name: str | None = None) -> Tensor:
    """A block of `size`, which has a length for every axis of `value`, from anywhere within it."""
    x, sizes = as_tensor(value), as_sizes(size, "size")
    pairs = list(zip(x._spec.shape, sizes))
    if len(sizes) != x.ndim or any(is_known(old, new) and old < new for old, new in pairs):
        raise ShapeError(f"cannot crop a block of {sizes} from shape {x.shape}")
    if type(x) is SymbolicTensor:
        return SymbolicTensor(sizes, x.dtype)
    choices = as_tensor([old - new + 1 for old, new in pairs], "float64")
    starts = ops.cast(random.uniform((x.ndim,), 0, 1, "float64", as_key(seed)) * choices, "int32")
    return ops.slice(
        x, [0 if old == new else starts[i] for i, (old, new) in enumerate(pairs)], sizes
    )


@published("image.stateless_sample_distorted_bounding_box")
def stateless_sample_distorted_bounding_box(
    image_size: Any,
    bounding_boxes: Any,
    seed: Any,
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = None,
    area_range: Any = None,
    max_attempts: int | None = None,
    use_image_if_no_bounding_boxes: bool | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """A random crop: `begin` and `size` for `tf.slice`, and its box (1, 1, 4) from 0 to 1.

    Args:
        image_size: The height, the width and the channels.
        bounding_boxes: Objects (batch, boxes, 4), as top, left, bottom and right from 0 to 1.
        seed: Two integers.
        min_object_covered: The crop holds at least this share of one object.
        aspect_ratio_range: Of the crop's width over its height; by default 0.75 to 1.33.
        area_range: Of the crop's share of the image; by default 0.05 to 1.
        max_attempts: After so many crops that do not fit, by default 100, it is the whole image.
        use_image_if_no_bounding_boxes: Whether the whole image is the object if there is none.
    """
    given = as_tensor(image_size)
    if given.shape != (3,):
        raise ShapeError(f"image_size is a height, a width and channels; got shape {given.shape}")
    if not (boxes := ops.reshape(as_tensor(bounding_boxes, "float32"), (-1, 4))).size:
        if not use_image_if_no_bounding_boxes:
            raise ArgumentError("there are no boxes: pass use_image_if_no_bounding_boxes=True")
        boxes = as_tensor([[0.0, 0.0, 1.0, 1.0]])
    whole = ops.cast(given[:2], "float32")
    attempts = whole_number("max_attempts", 100 if max_attempts is None else max_attempts)
    draws = random.uniform((4, attempts), seed=as_key(seed))
    narrowest, widest = (0.75, 1.33) if aspect_ratio_range is None else aspect_ratio_range
    least, most = (share * ops.prod(whole) for share in area_range or (0.05, 1.0))
    ratio = narrowest + (widest - narrowest) * draws[0]
    shortest = ops.sqrt(least / ratio)
    tallest = ops.minimum(ops.sqrt(most / ratio), ops.minimum(whole[0], whole[1] / ratio))
    height = shortest + (tallest - shortest) * draws[1]
    sizes = ops.clip(ops.round(ops.stack([height, height * ratio], -1)), 1, whole)
    starts = ops.floor(ops.transpose(draws[2:]) * (whole - sizes + 1))

    near, far = boxes[:, None, :2] * whole, boxes[:, None, 2:] * whole
    shared = ops.relu(ops.minimum(far, starts + sizes) - ops.maximum(near, starts))
    covers = ops.any(ops.prod(shared, -1) >= min_object_covered * ops.prod(far - near, -1), 0)
    fits = covers & (least <= (area := ops.prod(sizes, -1))) & (area <= most)
    first, found = ops.argmax(fits), ops.any(fits)
    start, size = ops.where(found, starts[first], 0), ops.where(found, sizes[first], whole)
    return (
        ops.pad(ops.cast(start, given.dtype), (0, 1)),
        ops.pad(ops.cast(size, given.dtype), (0, 1), constant_values=-1),
        ops.concatenate([start / whole, (start + size) / whole])[None, None],
    )


@published("image.random_brightness")
def random_brightness(image: Any, max_delta: Any, seed: Any = None) -> Tensor:
    """`adjust_brightness` by an amount between `-max_delta` and `max_delta`."""
    return stateless_random_brightness(image, max_delta, next_key(seed))


@published("image.random_contrast")
def random_contrast(image: Any, lower: Any, upper: Any, seed: Any = None) -> Tensor:
    """`adjust_contrast` by a factor between `lower` and `upper`."""
    return stateless_random_contrast(image, lower, upper, next_key(seed))


@published("image.random_hue")
def random_hue(image: Any, max_delta: Any, seed: Any = None) -> Tensor:
    """`adjust_hue` by a turn between `-max_delta` and `max_delta`, which is at most 0.5."""
    return stateless_random_hue(image, max_delta, next_key(seed))


@published("image.random_saturation")
def random_saturation(image: Any, lower: Any, upper: Any, seed: Any = None) -> Tensor:
    """`adjust_saturation` by a factor between `lower` and `upper`."""
    return stateless_random_saturation(image, lower, upper, next_key(seed))


@published("image.random_jpeg_quality")
def random_jpeg_quality(
    image: Any, min_jpeg_quality: Any, max_jpeg_quality: Any, seed: Any = None
) -> Tensor:
    """`adjust_jpeg_quality` at a quality from `min_jpeg_quality` to below `max_jpeg_quality`."""
    return stateless_random_jpeg_quality(image, min_jpeg_quality, max_jpeg_quality, next_key(seed))


@published("image.random_flip_left_right")
def random_flip_left_right(image: Any, seed: Any = None) -> Tensor:
    """Reverses the columns of an image, or of each in a batch, with a chance of one in two."""
    return _flipped(image, 2, next_key(seed))


@published("image.random_flip_up_down")
def random_flip_up_down(image: Any, seed: Any = None) -> Tensor:
    """Reverses the rows of an image, or of each in a batch, with a chance of one in two."""
    return _flipped(image, 1, next_key(seed))


@published("image.random_crop")
def random_crop(value: Any, size: Any, seed: Any = None, name: str | None = None) -> Tensor:
    """A block of `size`, which has a length for every axis of `value`, from anywhere within it."""
    return stateless_random_crop(value, size, next_key(seed))


@published("image.sample_distorted_bounding_box")
def sample_distorted_bounding_box(
    image_size: Any,
    bounding_boxes: Any,
    seed: Any = 0,
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = None,
    area_range: Any = None,
    max_attempts: int | None = None,
    use_image_if_no_bounding_boxes: bool | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """As `stateless_sample_distorted_bounding_box`, with an integer `seed`; 0 means none."""
    return stateless_sample_distorted_bounding_box(
        *(image_size, bounding_boxes, next_key(seed or None), min_object_covered),
        *(aspect_ratio_range, area_range, max_attempts, use_image_if_no_bounding_boxes),
    )


@published("image.extract_glimpse")
def extract_glimpse(
    input: Any,
    size: Any,
    offsets: Any,
    centered: bool = True,
    normalized: bool = True,
    noise: str = "uniform",
    name: str | None = None,
) -> Tensor:
    """A window of `size` from each image of a batch, with noise where it leaves the image.

    Args:
        input: Floats (batch, height, width, channels).
        size: The window's height and width.
        offsets: The row and the column of each window's top left corner, (batch, 2).
        centered: Whether they count from the middle. If `normalized` too, they place the window's
            own middle, from -1 to 1.
        normalized: Whether they are shares of the image's size, and not pixels.
        noise: "zero"; or "uniform" or "gaussian", with the range or the moments of each channel.
    """
    x, size = as_whole_batch(input), height_and_width(size, "size")
    whole, corners = as_tensor(x.shape[1:3], "float32"), as_tensor(offsets, "float32")
    if normalized:
        corners = corners * whole
    if centered:
        corners = (corners + whole - as_tensor(size)) / 2 if normalized else corners + whole / 2
    corners = ops.cast(corners, "int32")
    rows = (corners[:, :1] + iota(size[0]))[:, :, None, None]
    columns = (corners[:, 1:] + iota(size[1]))[:, None, :, None]
    near_rows, near_columns = (
        ops.clip(rows, 0, x.shape[1] - 1),
        ops.clip(columns, 0, x.shape[2] - 1),
    )
    windows = ops.take_along_axis(ops.take_along_axis(x, near_rows, 1), near_columns, 2)
    low, high = (end(x, (1, 2), keepdims=True) for end in (ops.min, ops.max))
    filler: Any = 0
    if one_of("noise", noise, ("zero", "uniform", "gaussian")) == "uniform":
        filler = random.uniform(windows.shape, low, high, x.dtype)
    elif noise == "gaussian":
        mean, variance = ops.moments(x, (1, 2), keepdims=True)
        filler = ops.clip(
            random.normal(windows.shape, mean, ops.sqrt(variance), x.dtype), low, high
        )
    return ops.where((rows == near_rows) & (columns == near_columns), windows, filler)
