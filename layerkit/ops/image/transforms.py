"""Warping images, and reading a tensor at fractional places."""

from typing import Any

from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.dim import agree, shapes_agree
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import check_choice
from layerkit.ops.image.data_format import as_batch
from layerkit.ops.image.sampling import interpolate, sample_pixels
from layerkit.ops.linalg.solvers import solve
from layerkit.ops.numpy.creation import iota, ones_like, zeros_like
from layerkit.ops.numpy.joining import concatenate, stack
from layerkit.ops.numpy.shapes import broadcast_to, expand_dims
from layerkit.ops.numpy.splitting import unstack


def map_coordinates(
    inputs: Any, coordinates: Any, order: int, fill_mode: str = "constant", fill_value: Any = 0
) -> Tensor:
    """The values of a tensor at fractional places.

    Args:
        inputs: A tensor of any rank.
        coordinates: (rank, *places), where `coordinates[i]` are the places along axis i.
        order: 0 for the nearest value, or 1 for linear interpolation.
        fill_mode: What lies outside `a b c d`: "constant" (`fill_value`), "nearest" (`d d d`),
            "wrap" (`a b c`), "mirror" (`c b a`) or "reflect" (`d c b`).
        fill_value: The value outside, for "constant".

    Returns:
        A value for each place, of the inputs' dtype.
    """
    check_choice(order, (0, 1), "order")
    x, places = as_tensor(inputs), as_float(coordinates)
    if not x.ndim or places.ndim < 2 or not agree(places._spec.shape[0], x.ndim):
        raise ShapeError(
            f"map_coordinates: expected a row of coordinates for each axis of shape {x.shape}, "
            f"got shape {places.shape}"
        )
    x, axes = expand_dims(x, (0, -1)), unstack(places, x.ndim)
    return interpolate(x, 0, axes, order, fill_mode, fill_value)[..., 0]


def affine_transform(
    images: Any,
    transform: Any,
    interpolation: str = "bilinear",
    fill_mode: str = "constant",
    fill_value: Any = 0,
    data_format: str | None = None,
) -> Tensor:
    """Pixel (x, y) comes from ((a x + b y + c) / k, (d x + e y + f) / k), where k = g x + h y + 1.

    Args:
        images: One image or a batch.
        transform: [a, b, c, d, e, f, g, h], or a row of them for each image.
        interpolation: "nearest" or "bilinear".
        fill_mode: What lies outside the image, as in `map_coordinates`.
        fill_value: The value outside, for "constant": one number, or one for each channel.
        data_format: "channels_last" or "channels_first".

    Returns:
        Images of the same shape and dtype.
    """
    batch, restore = as_batch(images, data_format)
    count, height, width, _ = batch._spec.shape
    transform = as_float(transform)
    *rows, terms = transform._spec.shape or (0,)
    if len(rows) > 1 or not agree(terms, 8) or not all(n == 1 or agree(n, count) for n in rows):
        raise ShapeError(
            f"affine_transform: expected a transform of shape (8,) or (batch, 8) for images of "
            f"shape {batch.shape}, got {transform.shape}"
        )
    transform = broadcast_to(expand_dims(transform, (-3, -2)), (count, 1, 1, 8))
    a, b, c, d, e, f, g, h = unstack(transform, 8, -1)
    x, y = iota(width), expand_dims(iota(height), 1)
    k = g * x + (h * y + 1)
    places = (d * x + (e * y + f)) / k, (a * x + (b * y + c)) / k
    return restore(sample_pixels(batch, *places, interpolation, fill_mode, fill_value))


def perspective_between(start_points: Any, end_points: Any) -> Tensor:
    """The transform for `affine_transform` that moves four points from start to end."""
    starts, ends = as_tensor(start_points, "float64"), as_tensor(end_points, "float64")
    if starts.shape[-2:] != (4, 2) or not shapes_agree(starts._spec.shape, ends._spec.shape):
        raise ShapeError(
            "perspective_transform: expected two sets of points of shape (4, 2) or (batch, 4, 2), "
            f"got {starts.shape} and {ends.shape}"
        )
    (u, v), (x, y) = unstack(starts, 2, -1), unstack(ends, 2, -1)
    one, zero = ones_like(x), zeros_like(x)
    for_u = stack([x, y, one, zero, zero, zero, -u * x, -u * y], -1)
    for_v = stack([zero, zero, zero, x, y, one, -v * x, -v * y], -1)
    return solve(concatenate([for_u, for_v], -2), concatenate([u, v], -1))


def perspective_transform(
    images: Any,
    start_points: Any,
    end_points: Any,
    interpolation: str = "bilinear",
    fill_value: Any = 0,
    data_format: str | None = None,
) -> Tensor:
    """Warps images so that four points move to four others, and straight lines stay straight.

    Args:
        images: One image or a batch.
        start_points: Four (x, y) in pixels, or four for each image.
        end_points: Where they go.
        interpolation: "nearest" or "bilinear".
        fill_value: The value outside the image.
        data_format: "channels_last" or "channels_first".

    Returns:
        Images of the same shape and dtype.
    """
    transform = perspective_between(start_points, end_points)
    return affine_transform(images, transform, interpolation, "constant", fill_value, data_format)
