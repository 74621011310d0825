"""Reading tensors at fractional places: a kernel for images, and a composed form for any rank."""

import math
from typing import Any

from layerkit.core.context import context
from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.dim import Shape, Size
from layerkit.core.dispatch import apply
from layerkit.core.errors import DTypeError, ShapeError
from layerkit.core.registry import Kernel, Op, Step
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.core.validation import check_choice
from layerkit.ops.image.data_format import float_dtype_for
from layerkit.ops.numpy.arithmetic import absolute, clip, minimum, sign
from layerkit.ops.numpy.creation import iota
from layerkit.ops.numpy.joining import stack
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.reductions import sum
from layerkit.ops.numpy.rounding import floor, round
from layerkit.ops.numpy.shapes import broadcast_to, expand_dims, ravel, reshape, stop_gradient
from layerkit.ops.numpy.tiling import tile
from layerkit.ops.sparse.matmul import sparse_product

FILL_MODES = ("constant", "nearest", "wrap", "mirror", "reflect")
_MOST_VALUES = 2**28  # in one image, so that offsets fit in 32 bits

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


def _corners(
    lengths: Shape, first: Any, coordinates: list[Tensor], order: int, fill_mode: str
) -> tuple[Tensor, Tensor, Tensor]:
    """The weights (corners, *places), and for each its place and the flat index that it reads."""
    shape = coordinates[0]._spec.shape
    corners: list[Tap] = [(first, 1)]
    for coordinate, length in zip(coordinates, lengths):
        taps = _taps(coordinate, length, order, fill_mode)
        corners = [(at * length + place, w * weight) for at, w in corners for place, weight in taps]
    indices, weights = (stack([broadcast_to(y, shape) for y in each]) for each in zip(*corners))
    places = tile(as_tensor(iota(math.prod(shape)), indices.dtype), len(corners))
    return weights, places, ravel(indices)


def interpolate(
    x: Tensor, first: Any, coordinates: list[Tensor], order: int, fill_mode: str, fill_value: Any
) -> Tensor:
    """x[first, *coordinates, :], for integers `first` that broadcast to the coordinates' shape."""
    check_choice(fill_mode, FILL_MODES, "fill_mode")
    table, shape = as_float(x), coordinates[0]._spec.shape
    *lengths, channels = x._spec.shape
    coordinates = [as_tensor(each, table.dtype) for each in coordinates]
    weights, places, indices = _corners(tuple(lengths[1:]), first, coordinates, order, fill_mode)
    table = reshape(table, (math.prod(lengths), channels))
    y = sparse_product(ravel(weights), places, indices, table, 0, math.prod(shape))
    y = reshape(y, (*shape, channels))
    if fill_mode == "constant" and not (isinstance(fill_value, int | float) and fill_value == 0):
        y = y + expand_dims(1 - sum(weights, 0), -1) * fill_value
    return y if x._spec.is_float else as_tensor(round(y), x.dtype)


def _rule(x: Spec, rows: Spec, columns: Spec, fill: Spec, order: int, fill_mode: str) -> Spec:
    if not x.is_float or {rows.dtype, columns.dtype, fill.dtype} != {x.dtype}:
        raise DTypeError(f"cannot read {x} at the places {rows} and {columns}")
    fits = (x.ndim, rows.ndim) == (4, 3) and rows.shape == columns.shape
    if not fits or rows.shape[0] != x.shape[0] or fill.shape != x.shape[3:]:
        raise ShapeError(f"cannot read {x} at {rows} and {columns}, with the fill {fill}")
    if rows.size and (0 in x.shape[1:3] or math.prod(x.shape[1:]) > _MOST_VALUES):
        raise ShapeError(f"expected images of 1 to {_MOST_VALUES:,} values, got shape {x.shape}")
    return Spec((*rows.shape, x.shape[3]), x.dtype)


def _kernel(y: Spec, x: Spec, *_: Spec, order: int, fill_mode: str) -> Kernel:
    sizes = dict(zip(("batch", "height", "width", "channels"), x.shape))
    how = {"order": order, "fill_mode": FILL_MODES.index(fill_mode)}
    return Kernel("sample_pixels", x.dtype, **sizes, points=y.shape[1] * y.shape[2], **how)


def _image_numbers(x: Tensor) -> Tensor:
    return reshape(iota(x._spec.shape[0], x.size), (x._spec.shape[0], 1, 1))


def _gradient(step: Step, g: Tensor) -> list[Any]:
    (x, rows, columns, fill), (order, fill_mode) = step.inputs, step.attributes
    shape, gradients = x._spec.shape, list[Any]([None] * 4)

    def read(rows: Tensor, columns: Tensor) -> Tensor:
        return apply(SAMPLE_PIXELS, (x, rows, columns, fill), step.attributes)

    if step.needed[0] or step.needed[3]:
        weights, places, indices = _corners(
            shape[1:3], _image_numbers(x), [rows, columns], order, fill_mode
        )
        if step.needed[0]:
            flat = reshape(g, (rows.size, shape[3]))
            summed = sparse_product(ravel(weights), indices, places, flat, 0, math.prod(shape[:3]))
            gradients[0] = reshape(summed, shape)
        if step.needed[3] and fill_mode == "constant":
            gradients[3] = sum(g * expand_dims(1 - sum(weights, 0), -1), (0, 1, 2))
    # Between two rows the result is a straight line, whose slope is their difference.
    if order and step.needed[1]:
        above = floor(stop_gradient(rows))
        gradients[1] = sum(g * (read(above + 1, columns) - read(above, columns)), -1)
    if order and step.needed[2]:
        left = floor(stop_gradient(columns))
        gradients[2] = sum(g * (read(rows, left + 1) - read(rows, left)), -1)
    return gradients


SAMPLE_PIXELS = Op(
    "sample_pixels",
    attributes=["order", "fill_mode"],
    rule=_rule,
    kernel=_kernel,
    gradient=_gradient,
)


def sample_pixels(
    x: Tensor, rows: Tensor, columns: Tensor, interpolation: str, fill_mode: str, fill_value: Any
) -> Tensor:
    """Each image of a channels-last batch at its own places, which are (batch, height, width)."""
    check_choice(interpolation, ("nearest", "bilinear"), "interpolation")
    check_choice(fill_mode, FILL_MODES, "fill_mode")
    order = int(interpolation == "bilinear")
    if context.symbolic:  # exporters know the composed form
        return interpolate(x, _image_numbers(x), [rows, columns], order, fill_mode, fill_value)
    # A mask's large ids need more digits than float32 has.
    dtype = "float64" if x.dtype in ("int32", "int64") else float_dtype_for(x)
    fill = broadcast_to(as_tensor(fill_value, dtype), x._spec.shape[3:])
    inputs = (*(as_tensor(each, dtype) for each in (x, rows, columns)), fill)
    y = apply(SAMPLE_PIXELS, inputs, (order, fill_mode))
    return y if x._spec.is_float else as_tensor(round(y), x.dtype)
