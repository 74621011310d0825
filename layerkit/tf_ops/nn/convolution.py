"""Convolutions. Filters are (*window, channels, filters) whatever the `data_format`.

Strides and dilations are one number, one for each spatial axis, or one for every axis. `padding`
is "SAME", "VALID", or a pair (before, after) for every axis.
"""

from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor, promote
from layerkit.core.dim import is_known
from layerkit.core.dispatch import apply
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_sizes
from layerkit.ops.nn.convolution import convolve, convolve_depthwise
from layerkit.ops.nn.convolution_records import CONV_TRANSPOSE
from layerkit.ops.nn.windows import Window
from layerkit.tf_ops.nn.layouts import Layout
from layerkit.tf_ops.publishing import published


def _window(layout: Layout, filters: Tensor, strides: Any, padding: Any, dilations: Any) -> Window:
    if filters.ndim != layout.rank + 2 or not is_known(*filters._spec.shape):
        raise ShapeError(
            f"expected filters with {layout.rank + 2} known sizes, got shape {filters.shape}"
        )
    steps, gaps = layout.steps(strides, "strides"), layout.steps(dilations, "dilations")
    return Window(filters._spec.shape[:-2], steps, layout.padding(padding), gaps)


def _convolved(
    layout: Layout,
    x: Any,
    filters: Any,
    strides: Any,
    padding: Any,
    dilations: Any,
    depthwise: bool = False,
) -> Tensor:
    x, kernel = promote(x, filters)
    dtype, window = x._spec.dtype, _window(layout, kernel, strides, padding, dilations)
    if not x._spec.is_float:
        x, kernel = as_tensor(x, "float64"), as_tensor(kernel, "float64")

    def slide(images: Tensor) -> Tensor:
        if not isinstance(window.padding, str):
            images = ops.pad(images, [(0, 0), *window.padding, (0, 0)])
        inner = window._replace(padding="same" if window.padding == "same" else "valid")
        if depthwise:
            return convolve_depthwise(images, kernel, inner)
        channels, each = images._spec.shape[-1], kernel._spec.shape[-2]
        groups = channels // each if is_known(channels) and each and not channels % each else 1
        return convolve(images, kernel, inner, max(groups, 1))

    return as_tensor(layout.apply(slide, x), dtype)


def _transposed(
    layout: Layout,
    x: Any,
    filters: Any,
    output_shape: Any,
    strides: Any,
    padding: Any,
    dilations: Any,
) -> Tensor:
    (x, kernel), shape = promote(x, filters, floating=True), as_sizes(output_shape)
    window = _window(layout, kernel, strides, padding, dilations)
    if len(shape) != layout.rank + 2:
        raise ShapeError(f"output_shape must have {layout.rank + 2} sizes, got {shape}")
    attributes = (window, 1, None, layout.spatial(shape))
    y = layout.apply(lambda images: apply(CONV_TRANSPOSE, (images, kernel), attributes), x)
    y.shape.assert_is_compatible_with([size if is_known(size) else None for size in shape])
    return y


@published("nn.convolution")
def convolution(
    input: Any,
    filters: Any,
    strides: Any = None,
    padding: Any = "VALID",
    data_format: str | None = None,
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """Slides `filters` over as many spatial axes as their window has, from 1 to 3."""
    layout = Layout(ops.ndim(filters) - 2, data_format)
    return _convolved(layout, input, filters, strides, padding, dilations)


@published("nn.conv1d")
def conv1d(
    input: Any,
    filters: Any,
    stride: Any,
    padding: Any,
    data_format: str = "NWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """Slides filters (width, channels, filters) over (batch, width, channels)."""
    return _convolved(Layout(1, data_format), input, filters, stride, padding, dilations)


@published("nn.conv2d")
def conv2d(
    input: Any,
    filters: Any,
    strides: Any,
    padding: Any,
    data_format: str = "NHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """Slides filters (height, width, channels, filters) over (batch, height, width, channels)."""
    return _convolved(Layout(2, data_format), input, filters, strides, padding, dilations)


@published("nn.conv3d")
def conv3d(
    input: Any,
    filters: Any,
    strides: Any,
    padding: Any,
    data_format: str = "NDHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """`conv2d` with a depth before the height."""
    return _convolved(Layout(3, data_format), input, filters, strides, padding, dilations)


@published("nn.atrous_conv2d")
def atrous_conv2d(
    value: Any, filters: Any, rate: Any, padding: Any, name: str | None = None
) -> Tensor:
    """`conv2d` with a stride of 1 and a dilation of `rate`."""
    return _convolved(Layout(2, None), value, filters, 1, padding, rate)


@published("nn.depthwise_conv2d")
def depthwise_conv2d(
    input: Any,
    filter: Any,
    strides: Any,
    padding: Any,
    data_format: str | None = None,
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """Convolves each channel alone, with a filter (height, width, channels, filters for each)."""
    return _convolved(Layout(2, data_format), input, filter, strides, padding, dilations, True)


@published("nn.separable_conv2d")
def separable_conv2d(
    input: Any,
    depthwise_filter: Any,
    pointwise_filter: Any,
    strides: Any,
    padding: Any,
    data_format: str | None = None,
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """`depthwise_conv2d`, and then a `conv2d` with a window of 1 that mixes the channels."""
    x = depthwise_conv2d(input, depthwise_filter, strides, padding, data_format, dilations)
    return _convolved(Layout(2, data_format), x, pointwise_filter, 1, "VALID", 1)


@published("nn.conv_transpose")
def conv_transpose(
    input: Any,
    filters: Any,
    output_shape: Any,
    strides: Any,
    padding: Any = "SAME",
    data_format: str | None = None,
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """The transpose of the `convolution` that takes `output_shape` to the shape of `input`."""
    layout = Layout(ops.ndim(filters) - 2, data_format)
    return _transposed(layout, input, filters, output_shape, strides, padding, dilations)


@published("nn.conv1d_transpose")
def conv1d_transpose(
    input: Any,
    filters: Any,
    output_shape: Any,
    strides: Any,
    padding: Any = "SAME",
    data_format: str = "NWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """`conv_transpose` over one spatial axis."""
    return _transposed(
        Layout(1, data_format), input, filters, output_shape, strides, padding, dilations
    )


@published("nn.conv2d_transpose")
def conv2d_transpose(
    input: Any,
    filters: Any,
    output_shape: Any,
    strides: Any,
    padding: Any = "SAME",
    data_format: str = "NHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """`conv_transpose` with filters (height, width, output channels, input channels)."""
    return _transposed(
        Layout(2, data_format), input, filters, output_shape, strides, padding, dilations
    )


@published("nn.conv3d_transpose")
def conv3d_transpose(
    input: Any,
    filters: Any,
    output_shape: Any,
    strides: Any,
    padding: Any = "SAME",
    data_format: str = "NDHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """`conv_transpose` over three spatial axes."""
    return _transposed(
        Layout(3, data_format), input, filters, output_shape, strides, padding, dilations
    )


@published("nn.atrous_conv2d_transpose")
def atrous_conv2d_transpose(
    value: Any, filters: Any, output_shape: Any, rate: Any, padding: Any, name: str | None = None
) -> Tensor:
    """The transpose of `atrous_conv2d`."""
    return _transposed(Layout(2, None), value, filters, output_shape, 1, padding, rate)
