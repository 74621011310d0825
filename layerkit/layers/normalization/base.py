"""What the layers with a gamma and a beta share."""

from typing import Any

from layerkit import ops
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axes, as_sizes
from layerkit.core.variable import Variable
from layerkit.layers.base.arguments import number_in
from layerkit.layers.base.input_spec import InputSpec
from layerkit.layers.base.layer import Layer
from layerkit.layers.base.masks import mask_over_features
from layerkit.layers.base.weight_options import add_weight_from_options, keep_weight_options


def axis_argument(axis: Any) -> Any:
    """One axis as an int, or several as a list."""
    axes = list(as_sizes(axis, "`axis`"))
    return axes if hasattr(axis, "__len__") else axes[0]


def fix_axes(layer: Layer, axis: Any, input_shape: Any) -> tuple[int, ...]:
    """The sizes along `axis`, which the layer demands from now on."""
    axes = sorted(as_axes(axis, len(input_shape)))
    sizes = tuple(input_shape[index] for index in axes)
    if None in sizes:
        raise ShapeError(f"the size along axis {axis} must be known, got shape {input_shape}")
    given = as_sizes(axis)
    layer.input_spec = InputSpec(axes={index: input_shape[index] for index in given})
    return sizes


def mask_along(x: Any, axis: Any) -> Tensor | None:
    """The input's mask, in a shape that broadcasts to it, if it varies along any of these axes."""
    mask = getattr(x, "_keras_mask", None)
    if mask is None or min(as_axes(axis, x.ndim)) >= mask.ndim:
        return None
    return mask_over_features(x)


def masked_mean(x: Tensor, mask: Tensor, axis: Any) -> Tensor:
    """The mean of the values that the mask keeps, or 0 for none. The axes stay, with size 1."""
    count = ops.sum(ops.broadcast_to(ops.cast(mask, x.dtype), ops.shape(x)), axis, keepdims=True)
    return ops.sum(ops.where(mask, x, 0), axis, keepdims=True) / ops.maximum(count, 1)


class BaseNormalization(Layer):
    axis: Any
    epsilon: float
    center: bool
    scale: bool
    supports_masking = True
    gamma: Variable | None = None
    beta: Variable | None = None


def configure_normalization(layer: BaseNormalization, arguments: dict[str, Any]) -> None:
    """Takes the arguments that every constructor has, and those about weights."""
    Layer.__init__(layer, **arguments["kwargs"])
    layer.axis = axis_argument(arguments["axis"])
    layer.epsilon = number_in(arguments["epsilon"], "epsilon")
    layer.center, layer.scale = bool(arguments["center"]), bool(arguments["scale"])
    keep_weight_options(layer, arguments)


def add_gamma_and_beta(
    layer: BaseNormalization, shape: tuple[int, ...], gamma: bool, beta: bool
) -> None:
    if gamma:
        layer.gamma = add_weight_from_options(layer, "gamma", shape)
    if beta:
        layer.beta = add_weight_from_options(layer, "beta", shape)
