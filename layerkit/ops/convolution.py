"""Convolutions over one to three spatial axes.

Three ops are closed under differentiation: the convolution, its transpose and the gradient of its
kernel. All take kernels of shape (*window, input channels / groups, output channels).
"""

import math
from typing import Any

from layerkit.core.conversion import promote
from layerkit.core.dim import Shape, agree, is_known, public_shape, shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError
from layerkit.core.registry import Kernel, Op, Step, block_function
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.ops.arranging import flip
from layerkit.ops.gating import may_gate, through_activation
from layerkit.ops.reductions import SUM
from layerkit.ops.shaping import broadcast_to, expand_dims, reshape, swapaxes
from layerkit.ops.windows import (
    Window,
    from_channels_last,
    padding_of,
    per_axis,
    spatial_rank,
    to_channels_last,
    with_image,
)

__all__ = ["conv", "conv_transpose", "depthwise_conv", "separable_conv"]

# Below this many filters for each channel, repeating the input beats a product for each channel.
_FILTERS_WORTH_A_PRODUCT = 16


def _check_dtypes(*specs: Spec | None) -> None:
    if len({spec.dtype for spec in specs if spec is not None}) > 1:
        raise DTypeError(f"expected one dtype, got {[spec for spec in specs if spec is not None]}")


def _check_gate(gate: Spec | None, gated: Spec) -> None:
    if gate and not (gate.dtype == gated.dtype and shapes_agree(gate.shape, gated.shape)):
        raise ShapeError(f"expected a gate like {gated}, got {gate}")


def _check_groups(inputs: Any, filters: Any, groups: int) -> None:
    if groups < 1 or any(is_known(count) and count % groups for count in (inputs, filters)):
        raise ShapeError(f"{groups} groups must divide {inputs} channels and {filters} filters")


def _check_weights(x: Spec, kernel: Spec, bias: Spec | None, window: Window, gives: Any) -> None:
    if kernel.shape[:-2] != window.size or kernel.ndim != x.ndim:
        raise ShapeError(f"a kernel needs as many axes as its input: got {kernel} for {x}")
    if bias is not None and not shapes_agree(bias.shape, (gives,)):
        raise ShapeError(f"expected a bias of shape ({gives},), got {public_shape(bias.shape)}")
    _check_dtypes(x, kernel, bias)


def _check_channels(x: Spec, kernel: Spec, expected: Any) -> None:
    if not agree(x.shape[-1], expected):
        raise ShapeError(
            f"a kernel of shape {public_shape(kernel.shape)} takes {expected} channels, but the "
            f"input has {x.shape[-1]}"
        )


def conv_rule(
    x: Spec, kernel: Spec, bias: Spec | None = None, *, window: Window, groups: int, **_: Any
) -> Spec:
    positions, (inputs, filters) = window.positions(x), (0, 0, *kernel.shape)[-2:]
    _check_weights(x, kernel, bias, window, filters)
    _check_channels(x, kernel, inputs * groups)
    _check_groups(inputs * groups, filters, groups)
    return with_image(x, positions, filters)


def transpose_rule(
    x: Spec,
    kernel: Spec,
    bias: Spec | None = None,
    *,
    window: Window,
    groups: int,
    image: Shape,
    **_: Any,
) -> Spec:
    inputs, filters = (0, 0, *kernel.shape)[-2:]
    output = with_image(x, image, inputs * groups)
    _check_weights(x, kernel, bias, window, inputs * groups)
    window.check_result(output, x)
    _check_channels(x, kernel, filters)
    _check_groups(inputs * groups, filters, groups)
    return output


def kernel_gradient_rule(
    x: Spec, g: Spec, gate: Spec | None = None, *, window: Window, groups: int
) -> tuple[Spec, Spec]:
    window.check_result(x, g)
    _check_groups(x.shape[-1], g.shape[-1], groups)
    _check_dtypes(x, g)
    _check_gate(gate, g)
    shape = (*window.size, x.shape[-1] // groups, g.shape[-1])
    return Spec(shape, x.dtype), Spec(shape[-1:], x.dtype)


def _family(x: Spec, y: Spec, groups: int) -> str:
    return "depthwise" if 1 < groups == x.shape[-1] == y.shape[-1] else "convolution"


def conv_kernel(
    output: Spec,
    x: Spec,
    _: Spec,
    bias: Spec | None = None,
    *,
    window: Window,
    groups: int,
    activation: str | None,
    image: Shape | None = None,
) -> Kernel:
    """The convolution's kernel, or its transpose's if `image` is given."""
    transposed = image is not None
    large, small = (output, x) if transposed else (x, output)
    return Kernel(
        _family(x, output, groups),
        x.dtype,
        groups=groups,
        transposed=transposed,
        has_bias=bias is not None,
        relu=activation == "relu",
        activation=0 if activation in (None, "relu") else block_function(activation, x.dtype),
        windows=window.table(large.shape, small.shape, transposed),
    )


def _gated_kernel(output: Spec, g: Spec, weights: Spec, gate: Spec, **attributes: Any) -> Kernel:
    kernel = conv_kernel(output, g, weights, activation=None, image=gate.shape[1:-1], **attributes)
    kernel.params["has_gate"] = True
    return kernel


def _gated_rule(g: Spec, weights: Spec, gate: Spec, **attributes: Any) -> Spec:
    output = transpose_rule(g, weights, image=gate.shape[1:-1], **attributes)
    _check_gate(gate, output)
    return output


def _kernel_gradient_kernel(
    _: Any, x: Spec, g: Spec, gate: Spec | None = None, *, window: Window, groups: int
) -> Kernel:
    return Kernel(
        _family(x, g, groups) + "_weights",
        x.dtype,
        groups=groups,
        has_gate=gate is not None,
        windows=window.table(x.shape, g.shape),
    )


def conv_flops(result: Spec, kernel: Spec) -> int:
    """Counts products with padding too, as is usual, though the kernels skip them."""
    return int(2 * math.prod(result.shape[:-1]) * kernel.size)


def _has_few_filters(kernel: Spec, window: Window, groups: int) -> bool:
    channels, filters = kernel.shape[-2:]
    return 0 < 4 * filters <= min(channels, 16) and groups == 1 and max(window.strides) == 1


def _mirrored_kernel_gradient(x: Tensor, g: Tensor, window: Window) -> Tensor:
    """The kernel's gradient with x and g exchanged, so that channels fill a vector's lanes."""
    pairs = zip(window.pads(x._spec.shape[1:-1]), window.extents())
    pads = tuple((extent - 1 - before, extent - 1 - after) for (before, after), extent in pairs)
    mirrored = apply(CONV_KERNEL_GRADIENT, (g, x), (window._replace(padding=pads), 1))[0]
    return swapaxes(flip(mirrored, tuple(range(len(pads)))), -1, -2)


def _conv_gradient(step: Step, g: Tensor) -> list[Tensor | None]:
    (x, kernel, *bias), (window, groups, activation) = step.inputs, step.attributes
    gradients: list[Tensor | None] = [None] * 3
    is_first_layer = not step.needed[0] and not step.watched
    if activation == "relu" and is_first_layer and g is not step.gated:
        gradients[1:] = apply(CONV_KERNEL_GRADIENT, (x, g, step.output), (window, groups))
        return gradients
    g = through_activation(step, g, activation)
    if step.needed[1] and _has_few_filters(kernel._spec, window, groups):
        gradients[1] = _mirrored_kernel_gradient(x, g, window)
    elif step.needed[1]:
        gradients[1:] = apply(CONV_KERNEL_GRADIENT, (x, g), (window, groups))
    if bias and step.needed[2] and gradients[2] is None:
        gradients[2] = apply(SUM, (g,), (0, g._spec.ndim - 1, False))
    if step.needed[0] and may_gate(step, x):
        gradients[0] = step.gated = apply(GATED_CONV_TRANSPOSE, (g, kernel, x), (window, groups))
    elif step.needed[0]:
        attributes = (window, groups, None, x._spec.shape[1:-1])
        gradients[0] = apply(CONV_TRANSPOSE, (g, kernel), attributes)
    return gradients


def _transpose_gradient(step: Step, g: Tensor) -> list[Tensor | None]:
    (x, kernel, *bias), (window, groups, activation, _) = step.inputs, step.attributes
    g = through_activation(step, g, activation)
    return [
        apply(CONV, (g, kernel), (window, groups, None)) if step.needed[0] else None,
        apply(CONV_KERNEL_GRADIENT, (g, x), (window, groups))[0] if step.needed[1] else None,
        apply(SUM, (g,), (0, g._spec.ndim - 1, False)) if bias and step.needed[2] else None,
    ]


def _kernel_gradient_gradient(step: Step, upstream: list[Any]) -> list[Tensor | None]:
    (x, g), (window, groups), (kernel, bias) = step.inputs, step.attributes, upstream
    if kernel is None:
        return [None, broadcast_to(bias, g._spec.shape)]
    image, weights = x._spec.shape[1:-1], (kernel,) if bias is None else (kernel, bias)
    return [
        apply(CONV_TRANSPOSE, (g, kernel), (window, groups, None, image))
        if step.needed[0]
        else None,
        apply(CONV, (x, *weights), (window, groups, None)) if step.needed[1] else None,
    ]


# Inputs: x, the kernel, and perhaps a bias. `activation` is in FUSED_ACTIVATIONS, or None.
CONV = Op(
    "conv",
    attributes=["window", "groups", "activation"],
    rule=conv_rule,
    kernel=conv_kernel,
    gradient=_conv_gradient,
    flops=lambda output, x, kernel, *_, **__: conv_flops(output, kernel),
)
# The same inputs. `window` describes the convolution that leads from `image` back to x.
CONV_TRANSPOSE = Op(
    "conv_transpose",
    attributes=["window", "groups", "activation", "image"],
    rule=transpose_rule,
    kernel=conv_kernel,
    gradient=_transpose_gradient,
    flops=lambda output, x, kernel, *_, **__: conv_flops(x, kernel),
)
# Inputs: a gradient, the kernel, and a ReLU's result, which gates the transpose and has its shape.
GATED_CONV_TRANSPOSE = Op(
    "conv_transpose_relu_gradient",
    attributes=["window", "groups"],
    rule=_gated_rule,
    kernel=_gated_kernel,
    flops=CONV_TRANSPOSE.flops,
)
# Inputs: x, the result's gradient, and, where no tape watches, perhaps a ReLU's result to gate it.
# Gives the gradients of the kernel and of a bias.
CONV_KERNEL_GRADIENT = Op(
    "conv_kernel_gradient",
    attributes=["window", "groups"],
    rule=kernel_gradient_rule,
    kernel=_kernel_gradient_kernel,
    gradient=_kernel_gradient_gradient,
    flops=lambda outputs, x, g, *_, **__: conv_flops(g, outputs[0]),
)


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
    _check_channels(x._spec, kernel._spec, channels)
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
    """Slides a kernel of shape (*window, channels / groups, filters) over 1 to 3 spatial axes."""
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
    """The transpose of `conv`, with a kernel of shape (*window, filters, channels)."""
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
    """Convolves each channel alone. The kernel is (*window, channels, filters for each)."""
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
    """`depthwise_conv`, and then a `conv` with a window of 1 that mixes the channels."""
    x = depthwise_conv(inputs, depthwise_kernel, strides, padding, data_format, dilation_rate)
    return conv(x, pointwise_kernel, data_format=data_format)
