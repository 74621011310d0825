"""Convolutions over one to three spatial axes."""

from typing import Any

from layerkit.core.conversion import promote
from layerkit.core.dim import is_known
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.ops.nn.convolution_records import CONV, CONV_TRANSPOSE, check_channels
from layerkit.ops.nn.windows import (
    Window,
    from_channels_last,
    padding_of,
    per_axis,
    spatial_rank,
    to_channels_last,
)
from layerkit.ops.numpy.shapes import broadcast_to, expand_dims, reshape

# Below this many filters for each channel, repeating the input beats a product for each channel.
_FILTERS_WORTH_A_PRODUCT = 16


def _operands(x: Tensor, kernel: Any, bias: Any) -> tuple[Tensor, ...]:
    return (x, kernel._as_tensor()) if bias is None else (x, kernel._as_tensor(), bias._as_tensor())


def convolve(
    x: Tensor,
    kernel: Any,
    window: Window,
    groups: int = 1,
    bias: Any = None,
    activation: str | None = None,
) -> Tensor:
    """activation(conv(x, kernel) + bias) as one op, with channels last."""
    if groups > 1 and kernel._spec.shape[-2:-1] == (1,) and x._spec.shape[-1] == groups:
        copies, spare = divmod(kernel._spec.shape[-1], groups)
        if 1 < copies < _FILTERS_WORTH_A_PRODUCT and not spare:
            shape, groups = x._spec.shape, groups * copies
            x = reshape(broadcast_to(expand_dims(x, -1), (*shape, copies)), (*shape[:-1], groups))
    return apply(CONV, _operands(x, kernel, bias), (window, groups, activation))


def convolve_depthwise(
    x: Tensor, kernel: Any, window: Window, bias: Any = None, activation: str | None = None
) -> Tensor:
    """The same with a kernel of shape (*window, channels, filters for each)."""
    *size, channels, copies = kernel._spec.shape
    check_channels(x._spec, kernel._spec, channels)
    kernel = reshape(kernel, (*size, min(channels, 1), channels * copies))
    return convolve(x, kernel, window, max(channels, 1), bias, activation)


def transposed_window(window: Window, extra: tuple[int, ...] | None) -> Window:
    """Keras's "valid" or "same" and `output_padding` for a transpose, as explicit padding."""
    pads = []
    for axis, (extent, stride) in enumerate(zip(window.extents(), window.strides)):
        same = window.padding == "same"
        if extra is None:
            total = extent - stride if same else min(extent - stride, 0)
        else:
            total = extent // 2 * 2 * same - extra[axis]
        if extra is not None and extra[axis] >= max(stride, window.dilation[axis]):
            raise ArgumentError(f"`output_padding` {extra} must be less than the strides")
        pads.append((max(total, 0) // 2, total - max(total, 0) // 2))
    return window._replace(padding=tuple(pads))


def convolve_transposed(
    x: Tensor, kernel: Any, window: Window, bias: Any = None, activation: str | None = None
) -> Tensor:
    """activation(conv_transpose(x, kernel) + bias), for a window from `transposed_window`."""
    axes = zip(x._spec.shape[1:-1], window.strides, window.extents(), window.padding)
    image = tuple([(size - 1) * step + extent - sum(pair) for size, step, extent, pair in axes])
    if any(is_known(size) and size < 1 for size in image):
        raise ShapeError(f"conv_transpose: an input of shape {x.shape} leaves no output")
    return apply(CONV_TRANSPOSE, _operands(x, kernel, bias), (window, 1, activation, image))


def _prepare(
    inputs: Any, kernel: Any, strides: Any, padding: Any, data_format: Any, dilation_rate: Any
) -> tuple[Tensor, Tensor, Window]:
    x, weights = promote(inputs, kernel, floating=True)
    rank = spatial_rank(x)
    if weights.ndim != x.ndim or not is_known(*weights._spec.shape):
        raise ShapeError(
            f"an input of shape {x.shape} needs a kernel with {x.ndim} known sizes, got "
            f"{weights.shape}"
        )
    window = Window(
        weights.shape[:-2],
        per_axis(strides, rank, "strides"),
        padding_of(padding),
        per_axis(dilation_rate, rank, "dilation_rate"),
    )
    return to_channels_last(x, data_format), weights, window


def conv(
    inputs: Any,
    kernel: Any,
    strides: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Any = 1,
) -> Tensor:
    """At each place, the sum over a window of the inputs times the kernel, which is not flipped.

    Args:
        inputs: Shape `(batch, *space, channels)`, with 1 to 3 spatial axes.
        kernel: Shape `(*window, channels / groups, filters)`. Its shape gives the groups.
        strides: How far the window moves: one number, or one for each spatial axis.
        padding: "valid" for whole windows only, or "same" for `ceil(size / stride)` of them.
        data_format: "channels_last", the default, or "channels_first".
        dilation_rate: The spacing of the window's places: one number, or one for each axis.

    Returns:
        Shape `(batch, *new_space, filters)`.

    Example:
        ```python
        import layerkit as keras

        images, kernel = keras.ops.ones((1, 8, 8, 3)), keras.ops.ones((3, 3, 3, 16))
        assert keras.ops.conv(images, kernel).shape == (1, 6, 6, 16)
        ```
    """
    x, kernel, window = _prepare(inputs, kernel, strides, padding, data_format, dilation_rate)
    channels, each = x._spec.shape[-1], kernel.shape[-2]
    groups = channels // each if is_known(channels) and each and not channels % each else 1
    return from_channels_last(convolve(x, kernel, window, max(groups, 1)), data_format)


def conv_transpose(
    inputs: Any,
    kernel: Any,
    strides: Any = 1,
    padding: str = "valid",
    output_padding: Any = None,
    data_format: str | None = None,
    dilation_rate: Any = 1,
) -> Tensor:
    """The transpose of `conv`: each input adds a scaled copy of the kernel to the result.

    Args:
        inputs: Shape `(batch, *space, channels)`, with 1 to 3 spatial axes.
        kernel: Shape `(*window, filters, channels)`.
        strides: How far apart the copies are: one number, or one for each spatial axis.
        padding: "valid" keeps the copies whole, and "same" gives `size * stride` places.
        output_padding: How many places to add at the end of each axis, to choose among the sizes
            that `conv` maps to the input's.
        data_format: "channels_last", the default, or "channels_first".
        dilation_rate: The spacing of the window's places: one number, or one for each axis.

    Returns:
        Shape `(batch, *new_space, filters)`.
    """
    x, kernel, window = _prepare(inputs, kernel, strides, padding, data_format, dilation_rate)
    if output_padding is not None:
        output_padding = per_axis(output_padding, x.ndim - 2, "output_padding", least=0)
    window = transposed_window(window, output_padding)
    return from_channels_last(convolve_transposed(x, kernel, window), data_format)


def depthwise_conv(
    inputs: Any,
    kernel: Any,
    strides: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Any = 1,
) -> Tensor:
    """Convolves each channel alone, with one filter or several.

    Args:
        inputs: Shape `(batch, *space, channels)`, with 1 to 3 spatial axes.
        kernel: Shape `(*window, channels, multiplier)`.
        strides: How far the window moves: one number, or one for each spatial axis.
        padding: "valid" for whole windows only, or "same" for `ceil(size / stride)` of them.
        data_format: "channels_last", the default, or "channels_first".
        dilation_rate: The spacing of the window's places: one number, or one for each axis.

    Returns:
        Shape `(batch, *new_space, channels * multiplier)`.
    """
    x, kernel, window = _prepare(inputs, kernel, strides, padding, data_format, dilation_rate)
    return from_channels_last(convolve_depthwise(x, kernel, window), data_format)


def separable_conv(
    inputs: Any,
    depthwise_kernel: Any,
    pointwise_kernel: Any,
    strides: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Any = 1,
) -> Tensor:
    """`depthwise_conv`, and then a `conv` with a window of 1 that mixes the channels.

    Args:
        inputs: Shape `(batch, *space, channels)`, with 1 to 3 spatial axes.
        depthwise_kernel: Shape `(*window, channels, multiplier)`.
        pointwise_kernel: Shape `(1, ..., 1, channels * multiplier, filters)`.
        strides: How far the window moves: one number, or one for each spatial axis.
        padding: "valid" for whole windows only, or "same" for `ceil(size / stride)` of them.
        data_format: "channels_last", the default, or "channels_first".
        dilation_rate: The spacing of the window's places: one number, or one for each axis.

    Returns:
        Shape `(batch, *new_space, filters)`.
    """
    x = depthwise_conv(inputs, depthwise_kernel, strides, padding, data_format, dilation_rate)
    return conv(x, pointwise_kernel, data_format=data_format)
