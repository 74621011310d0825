"""What the layers with a gamma and a beta share."""

from typing import Any

from layerkit.core.errors import ShapeError
from layerkit.core.validation import as_axes, as_sizes
from layerkit.core.variable import Variable
from layerkit.layers.arguments import number_in
from layerkit.layers.input_spec import InputSpec
from layerkit.layers.layer import Layer
from layerkit.layers.weight_options import add_weight_from_options, keep_weight_options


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


class _Normalization(Layer):
    supports_masking = True
    gamma: Variable | None = None
    beta: Variable | None = None

    def _configure(self, arguments: dict[str, Any]) -> None:
        """Takes the arguments that every constructor has, and those about weights."""
        Layer.__init__(self, **arguments["kwargs"])
        self.axis = axis_argument(arguments["axis"])
        self.epsilon = number_in(arguments["epsilon"], "epsilon")
        self.center, self.scale = bool(arguments["center"]), bool(arguments["scale"])
        keep_weight_options(self, arguments)

    def _add_gamma_and_beta(self, shape: tuple[int, ...], gamma: bool, beta: bool) -> None:
        if gamma:
            self.gamma = add_weight_from_options(self, "gamma", shape)
        if beta:
            self.beta = add_weight_from_options(self, "beta", shape)
