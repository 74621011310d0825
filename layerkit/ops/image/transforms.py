"""Reading a tensor at fractional places."""

import math
from typing import Any

from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.dim import Size, agree, shapes_agree
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import check_choice
from layerkit.ops.image.data_format import as_batch
from layerkit.ops.linalg.solvers import solve
from layerkit.ops.numpy.arithmetic import absolute, clip, minimum, sign
from layerkit.ops.numpy.creation import iota, ones_like, zeros_like
from layerkit.ops.numpy.joining import concatenate, stack
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.reductions import sum
from layerkit.ops.numpy.rounding import floor, round
from layerkit.ops.numpy.shapes import broadcast_to, expand_dims, ravel, reshape, stop_gradient
from layerkit.ops.numpy.splitting import unstack
from layerkit.ops.numpy.tiling import tile
from layerkit.ops.sparse.matmul import sparse_product

_FILL_MODES = ("constant", "nearest", "wrap", "mirror", "reflect")

# An index, and the weight of the value there.
Tap = tuple[Any, Any]


def _inside(places: Tensor, length: Size, fill_mode: str) -> Tensor:
    """Brings whole-numbered floats into [0, length). Floats, since their division is vectorised."""
    if fill_mode in ("wrap", "mirror", "reflect") and length != 1:
        period = length if fill_mode == "wrap" else 2 * length - 2 * (fill_mode == "mirror")
        places = places - floor(places / period) * period
        if fill_mode != "wrap":
            places = minimum(places, period - (fill_mode == "reflect") - places)
    return clip(as_tensor(places, "int32"), 0, length - 1)


def _taps(coordinate: Tensor, length: Size, order: int, fill_mode: str) -> list[Tap]:
    fixed = stop_gradient(coordinate)
    if order == 0:
        taps: list[Tap] = [(sign(fixed) * floor(absolute(fixed) + 0.5), as_tensor(1, fixed.dtype))]
    else:
        below = floor(fixed)
        fraction = coordinate - below
        taps = [(below, 1 - fraction), (below + 1, fraction)]
    if fill_mode == "constant":
        taps = [(place, where((place >= 0) & (place < length), w, 0)) for place, w in taps]
    return [(_inside(place, length, fill_mode), weight) for place, weight in taps]


def interpolate(
    x: Tensor, first: Any, coordinates: list[Tensor], order: int, fill_mode: str, fill_value: Any
) -> Tensor:
    """x[first, *coordinates, :], for integers `first` that broadcast to the coordinates' shape."""
    check_choice(fill_mode, _FILL_MODES, "fill_mode")
    table, shape = as_float(x), coordinates[0]._spec.shape
    *lengths, channels = x._spec.shape
    corners: list[Tap] = [(first, 1)]
    for coordinate, length in zip(coordinates, lengths[1:]):
        taps = _taps(as_tensor(coordinate, table.dtype), length, order, fill_mode)
        corners = [(at * length + place, w * weight) for at, w in corners for place, weight in taps]
    columns, weights = (stack([broadcast_to(y, shape) for y in each]) for each in zip(*corners))
    count, table = math.prod(shape), reshape(table, (math.prod(lengths), channels))
    rows = tile(as_tensor(iota(count), columns.dtype), len(corners))
    y = sparse_product(ravel(weights), rows, ravel(columns), table, 0, count)
    y = reshape(y, (*shape, channels))
    if fill_mode == "constant" and not (isinstance(fill_value, int | float) and fill_value == 0):
        y = y + expand_dims(1 - sum(weights, 0), -1) * fill_value
    return y if x._spec.is_float else as_tensor(round(y), x.dtype)


def map_coordinates(
    inputs: Any, coordinates: Any, order: int, fill_mode: str = "constant", fill_value: Any = 0
) -> Tensor:
    """The values of `inputs` at fractional places, where coordinates[i] are those along axis i.

    Args:
        order: 0 for the nearest value, or 1 for linear interpolation.
        fill_mode: What lies outside `a b c d`: "constant" (`fill_value`), "nearest" (`d d d`),
            "wrap" (`a b c`), "mirror" (`c b a`) or "reflect" (`d c b`).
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
        transform: [a, b, c, d, e, f, g, h], or a row of them for each image.
        interpolation: "nearest" or "bilinear".
        fill_mode: As in `map_coordinates`.
    """
    check_choice(interpolation, ("nearest", "bilinear"), "interpolation")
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
    places = [(d * x + (e * y + f)) / k, (a * x + (b * y + c)) / k]
    first, order = reshape(iota(count, batch.size), (count, 1, 1)), int(interpolation == "bilinear")
    return restore(interpolate(batch, first, places, order, fill_mode, fill_value))


def perspective_transform(
    images: Any,
    start_points: Any,
    end_points: Any,
    interpolation: str = "bilinear",
    fill_value: Any = 0,
    data_format: str | None = None,
) -> Tensor:
    """Warps so that four points (x, y), or four for each image, move from `start` to `end`."""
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
    transform = solve(concatenate([for_u, for_v], -2), concatenate([u, v], -1))
    return affine_transform(images, transform, interpolation, "constant", fill_value, data_format)
