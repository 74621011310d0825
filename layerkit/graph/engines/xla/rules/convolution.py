"""Convolutions. The transpose and the kernel's gradient are the two transposes of one product."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from layerkit.graph.engines.xla.rule import FULL_PRECISION, lowers
from layerkit.graph.engines.xla.rules.elementwise import relu_gradient, with_bias_and_activation
from layerkit.ops.nn.windows import Window


def _convolve(x: Array, kernel: Array, window: Window, groups: int) -> Array:
    axes = "DHW"[-len(window.size) :]
    return lax.conv_general_dilated(
        x,
        kernel,
        window.strides,
        window.pads(x.shape[1:-1]),
        rhs_dilation=window.dilation,
        dimension_numbers=(f"N{axes}C", f"{axes}IO", f"N{axes}C"),
        feature_group_count=groups,
        precision=FULL_PRECISION,
    )


@lowers("conv")
def _conv(
    x: Array,
    kernel: Array,
    bias: Array | None = None,
    *,
    window: Window,
    groups: int,
    activation: str | None,
) -> Array:
    return with_bias_and_activation(_convolve(x, kernel, window, groups), bias, activation)


@lowers("conv_transpose")
def _conv_transpose(
    x: Array,
    kernel: Array,
    bias: Array | None = None,
    *,
    window: Window,
    groups: int,
    activation: str | None,
    image: tuple[int, ...],
) -> Array:
    like = jax.ShapeDtypeStruct((len(x), *image, kernel.shape[-2] * groups), x.dtype)
    (y,) = jax.linear_transpose(lambda y: _convolve(y, kernel, window, groups), like)(x)
    return with_bias_and_activation(y, bias, activation)


@lowers("conv_transpose_relu_gradient")
def _conv_transpose_relu_gradient(
    g: Array,
    kernel: Array,
    gate: Array,
    addend: Array | None = None,
    *,
    window: Window,
    groups: int,
) -> Array:
    image = gate.shape[1:-1]
    y = _conv_transpose(g, kernel, window=window, groups=groups, activation=None, image=image)
    return relu_gradient(y if addend is None else y + addend, gate)


@lowers("conv_kernel_gradient")
def _conv_kernel_gradient(
    x: Array, g: Array, gate: Array | None = None, *, window: Window, groups: int
) -> tuple[Array, Array]:
    g = g if gate is None else relu_gradient(g, gate)
    like = jax.ShapeDtypeStruct((*window.size, x.shape[-1] // groups, g.shape[-1]), x.dtype)
    (by_kernel,) = jax.linear_transpose(lambda w: _convolve(x, w, window, groups), like)(g)
    return by_kernel, jnp.sum(g, tuple(range(g.ndim - 1)))
