"""What the layers with a gamma and a beta share."""

from typing import Any

from layerkit.core.errors import ShapeError
from layerkit.core.validation import as_axes, as_sizes
from layerkit.core.variable import Variable
from layerkit.layers.base.arguments import number_in
from layerkit.layers.base.input_spec import InputSpec
from layerkit.layers.base.layer import Layer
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
