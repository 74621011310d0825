"""The primitives of convolution, with their shape rules and gradients.

Three ops are closed under differentiation: the convolution, its transpose and the gradient of its
kernel. All take kernels of shape (*window, input channels / groups, output channels).
"""

import math
from typing import Any

from layerkit.core.dim import Shape, agree, is_known, public_shape, shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.errors import DTypeError, ShapeError
from layerkit.core.registry import Kernel, Op, Step
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.ops.nn.convolution_kernels import conv_kernel, is_pointwise, weights_gradient_kernel
from layerkit.ops.nn.windows import Window, with_image
from layerkit.ops.numpy.flipping import flip
from layerkit.ops.numpy.fused_activations import check_gate, may_gate, through_activation
from layerkit.ops.numpy.matrix_product import as_rows, product
from layerkit.ops.numpy.reductions import SUM
from layerkit.ops.numpy.shapes import broadcast_to, reshape, swapaxes
from layerkit.ops.numpy.slice_records import SLICE


def _check_dtypes(*specs: Spec | None) -> None:
    if len({spec.dtype for spec in specs if spec is not None}) > 1:
        raise DTypeError(f"expected one dtype, got {[spec for spec in specs if spec is not None]}")


def _check_groups(inputs: Any, filters: Any, groups: int) -> None:
    if groups < 1 or any(is_known(count) and count % groups for count in (inputs, filters)):
        raise ShapeError(f"{groups} groups must divide {inputs} channels and {filters} filters")


def _check_weights(x: Spec, kernel: Spec, bias: Spec | None, window: Window, gives: Any) -> None:
    if kernel.shape[:-2] != window.size or kernel.ndim != x.ndim:
        raise ShapeError(f"a kernel needs as many axes as its input: got {kernel} for {x}")
    if bias is not None and not shapes_agree(bias.shape, (gives,)):
        raise ShapeError(f"expected a bias of shape ({gives},), got {public_shape(bias.shape)}")
    _check_dtypes(x, kernel, bias)


def check_channels(x: Spec, kernel: Spec, expected: Any) -> None:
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
    check_channels(x, kernel, inputs * groups)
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
    check_channels(x, kernel, filters)
    _check_groups(inputs * groups, filters, groups)
    return output


def kernel_gradient_rule(
    x: Spec, g: Spec, gate: Spec | None = None, *, window: Window, groups: int
) -> tuple[Spec, Spec]:
    window.check_result(x, g)
    _check_groups(x.shape[-1], g.shape[-1], groups)
    _check_dtypes(x, g)
    check_gate(gate, g)
    shape = (*window.size, x.shape[-1] // groups, g.shape[-1])
    return Spec(shape, x.dtype), Spec(shape[-1:], x.dtype)


def _gated_kernel(
    output: Spec, g: Spec, weights: Spec, gate: Spec, addend: Spec | None = None, **attributes: Any
) -> Kernel:
    kernel = conv_kernel(output, g, weights, activation=None, image=gate.shape[1:-1], **attributes)
    kernel.params["has_gate"] = True
    if addend is not None:
        kernel.params["has_addend"] = True
    return kernel


def _gated_rule(
    g: Spec, weights: Spec, gate: Spec, addend: Spec | None = None, **attributes: Any
) -> Spec:
    output = transpose_rule(g, weights, image=gate.shape[1:-1], **attributes)
    check_gate(gate, output)
    check_gate(addend, output)
    return output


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


def _pointwise_kernel_gradient(x: Tensor, g: Tensor, window: Window) -> Tensor:
    shape = (*g._spec.shape[:-1], x._spec.shape[-1])
    if max(window.strides) > 1:
        x = apply(SLICE, (x,), ((0,) * len(shape), shape, (1, *window.strides, 1)))
    return reshape(
        product(as_rows(x), as_rows(g), True), (*window.size, shape[-1], g._spec.shape[-1])
    )


def _conv_gradient(step: Step, g: Tensor) -> list[Tensor | None]:
    (x, kernel, *bias), (window, groups, activation) = step.inputs, step.attributes
    gradients: list[Tensor | None] = [None] * 3
    is_first_layer = not step.needed[0] and not step.watched
    if activation == "relu" and is_first_layer and g is not step.gated:
        gradients[1:] = apply(CONV_KERNEL_GRADIENT, (x, g, step.output), (window, groups))
        return gradients
    g = through_activation(step, g, activation)
    if step.needed[1] and groups == 1 and is_pointwise(window):
        gradients[1] = _pointwise_kernel_gradient(x, g, window)
    elif step.needed[1] and _has_few_filters(kernel._spec, window, groups):
        gradients[1] = _mirrored_kernel_gradient(x, g, window)
    elif step.needed[1]:
        gradients[1:] = apply(CONV_KERNEL_GRADIENT, (x, g), (window, groups))
    if bias and step.needed[2] and gradients[2] is None:
        gradients[2] = apply(SUM, (g,), (0, g._spec.ndim - 1, False))
    if step.needed[0] and may_gate(step, x, adds_earlier=True):
        operands = (g, kernel, x, *step.take_earlier(x))
        gradients[0] = step.gated = apply(GATED_CONV_TRANSPOSE, operands, (window, groups))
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
# A fourth, such as what came back through a shortcut, is added before the gate.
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
    kernel=weights_gradient_kernel,
    gradient=_kernel_gradient_gradient,
    flops=lambda outputs, x, g, *_, **__: conv_flops(g, outputs[0]),
)
