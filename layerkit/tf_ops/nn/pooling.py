"""Pooling and morphology. Sizes, strides and padding are given as for convolutions."""

import itertools
import math
from typing import Any, NamedTuple, Protocol

from layerkit import ops
from layerkit.core.conversion import as_tensor, promote
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_count, one_of
from layerkit.ops.nn.windows import Window
from layerkit.ops.numpy.creation import iota
from layerkit.tf_ops.conversion import dtype_name
from layerkit.tf_ops.nn.layouts import Layout
from layerkit.tf_ops.publishing import published


class Pooling(Protocol):
    def __call__(
        self,
        input: Any,
        ksize: Any,
        strides: Any,
        padding: Any,
        data_format: str | None = None,
        name: str | None = None,
    ) -> Tensor: ...


class MaxPoolWithArgmax(NamedTuple):
    output: Tensor
    argmax: Tensor


def _taps(x: Tensor, window: Window, fill: Any) -> Tensor:
    """(batch, *positions, channels, places of the window), with `fill` for the padding."""
    as_count(math.prod(window.size), "the size of a window")
    counts = window.positions(x._spec)
    x = ops.pad(x, [(0, 0), *window.pads(x._spec.shape[1:-1]), (0, 0)], constant_values=fill)
    cuts = [
        [slice(i * gap, i * gap + (count - 1) * step + 1, step) for i in range(size)]
        for size, step, gap, count in zip(window.size, window.strides, window.dilation, counts)
    ]
    return ops.stack([x[(slice(None), *cut)] for cut in itertools.product(*cuts)], -1)


def _lowest(x: Tensor) -> Any:
    return -math.inf if x._spec.is_float else x.dtype.min


def _first_largest(taps: Tensor, values: Tensor | None = None) -> Tensor:
    places = ops.argmax(taps, -1, keepdims=True)
    return ops.take_along_axis(taps if values is None else values, places, -1)[..., 0]


def _pooled(largest: bool, x: Tensor, window: Window) -> Tensor:
    if x._spec.is_float and isinstance(window.padding, str) and set(window.dilation) == {1}:
        pool = ops.max_pool if largest else ops.average_pool
        return pool(x, window.size, window.strides, window.padding, "channels_last")
    if largest:
        return _first_largest(_taps(x, window, _lowest(x)))
    return ops.sum(_taps(x, window, 0), -1) / ops.sum(_taps(ops.ones_like(x), window, 0), -1)


def _window(layout: Layout, size: Any, strides: Any, padding: Any, dilations: Any = None) -> Window:
    steps, gaps = layout.steps(strides, "strides"), layout.steps(dilations, "dilations")
    return Window(layout.steps(size, "the window's size"), steps, layout.padding(padding), gaps)


def _pooling(path: str, largest: bool, rank: int | None = None) -> Pooling:
    def call(
        input: Any,
        ksize: Any,
        strides: Any,
        padding: Any,
        data_format: str | None = None,
        name: str | None = None,
    ) -> Tensor:
        x = as_tensor(input)
        layout = Layout(rank or x.ndim - 2, data_format)
        window = _window(layout, ksize, strides, padding)
        return layout.apply(lambda images: _pooled(largest, images, window), x)

    what = "largest value" if largest else "mean, without the padding,"
    call.__qualname__ = path
    call.__doc__ = f"The {what} of each window of `ksize`, over {rank or '1 to 3'} spatial axes."
    return published(path)(call)


max_pool = _pooling("nn.max_pool", True)
max_pool1d = _pooling("nn.max_pool1d", True, 1)
max_pool2d = _pooling("nn.max_pool2d", True, 2)
max_pool3d = _pooling("nn.max_pool3d", True, 3)
avg_pool = _pooling("nn.avg_pool", False)
avg_pool1d = _pooling("nn.avg_pool1d", False, 1)
avg_pool2d = _pooling("nn.avg_pool2d", False, 2)
avg_pool3d = _pooling("nn.avg_pool3d", False, 3)


@published("nn.pool")
def pool(
    input: Any,
    window_shape: Any,
    pooling_type: str,
    strides: Any = None,
    padding: Any = "VALID",
    data_format: str | None = None,
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """`max_pool` or `avg_pool`, as `pooling_type` is "MAX" or "AVG", with dilated windows."""
    largest = one_of("pooling_type", pooling_type, ("MAX", "AVG")) == "MAX"
    layout = Layout((x := as_tensor(input)).ndim - 2, data_format)
    window = _window(layout, window_shape, strides, padding, dilations)
    return layout.apply(lambda images: _pooled(largest, images, window), x)


@published("nn.max_pool_with_argmax")
def max_pool_with_argmax(
    input: Any,
    ksize: Any,
    strides: Any,
    padding: Any,
    data_format: str = "NHWC",
    output_dtype: Any = "int64",
    include_batch_in_index: bool = False,
    name: str | None = None,
) -> MaxPoolWithArgmax:
    """`max_pool2d`, and each winner's place in its flattened image, or in the flattened batch."""
    x, layout = as_tensor(input), Layout(2, one_of("data_format", data_format, ("NHWC",)))
    window, shape = _window(layout, ksize, strides, padding), x._spec.shape
    taps, numbered = _taps(x, window, _lowest(x)), shape[0 if include_batch_in_index else 1 :]
    places = ops.broadcast_to(ops.reshape(iota(math.prod(numbered)), numbered), shape)
    winners = _first_largest(taps, _taps(places, window, 0))
    return MaxPoolWithArgmax(
        _first_largest(taps), as_tensor(winners, dtype_name(output_dtype, "int64"))
    )


@published("nn.dilation2d")
def dilation2d(
    input: Any,
    filters: Any,
    strides: Any,
    padding: Any,
    data_format: str,
    dilations: Any,
    name: str | None = None,
) -> Tensor:
    """Each window's largest sum of a value and that of `filters` (height, width, channels)."""
    (x, heights), layout = promote(input, filters, floating=True), Layout(2, data_format)
    if heights.ndim != 3:
        raise ShapeError(f"expected filters (height, width, channels), got shape {heights.shape}")
    window = _window(layout, heights._spec.shape[:2], strides, padding, dilations)
    heights = ops.transpose(ops.reshape(heights, (-1, heights._spec.shape[2])))
    return layout.apply(
        lambda images: _first_largest(_taps(images, window, -math.inf) + heights), x
    )


@published("nn.erosion2d")
def erosion2d(
    value: Any,
    filters: Any,
    strides: Any,
    padding: Any,
    data_format: str,
    dilations: Any,
    name: str | None = None,
) -> Tensor:
    """Each window's smallest difference of a value and that of `filters`, turned half round."""
    turned = ops.flip(filters, (0, 1))
    return -dilation2d(ops.negative(value), turned, strides, padding, data_format, dilations)
