"""A dense layer whose weights act as -1, 0 or 1."""

from typing import Any

from layerkit import activations, ops
from layerkit.core.errors import ShapeError
from layerkit.core.variable import Variable
from layerkit.layers.base.arguments import number_in, whole_number
from layerkit.layers.base.input_spec import InputSpec
from layerkit.layers.base.layer import Layer
from layerkit.layers.base.weight_options import add_weight_from_options, keep_weight_options


class TernaryDense(Layer):
    """activation(inputs @ ternary(kernel) * scale + bias), as in BitNet b1.58.

    `ternary` gives a weight's sign if its size is above the threshold, and otherwise 0. Gradients
    pass through it unchanged to the kernel, which is kept and multiplied as floats.

    Args:
        units: The size of the output's last axis.
        threshold: A fixed threshold, with a scale of 1. By default the scale is the mean size of
            the kernel's weights, and the threshold is half of that.
        activation: A function or its name; none by default.
        use_bias: Whether there is a bias.
        kernel_initializer: The kernel's first values.
        bias_initializer: The bias's first values.
        kernel_regularizer: A penalty on the kernel, added to the loss.
        bias_regularizer: A penalty on the bias.
        activity_regularizer: A penalty on the output.
        kernel_constraint: Applied to the kernel after each update.
        bias_constraint: Applied to the bias after each update.

    Input shape:
        `(batch, ..., features)`.

    Output shape:
        `(batch, ..., units)`.
    """

    supports_masking = True
    bias: Variable | None = None

    def __init__(
        self,
        units: int,
        threshold: float | None = None,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        keep_weight_options(self, locals())
        self.units, self.use_bias = whole_number(units, "units"), bool(use_bias)
        self.threshold = None if threshold is None else number_in(threshold, "threshold")
        self.activation = activations.get(activation)
        self.input_spec = InputSpec(min_ndim=2)

    def build(self, input_shape: Any) -> None:
        if input_shape[-1] is None:
            raise ShapeError(f"the size of the last axis must be known, got shape {input_shape}")
        self.kernel = add_weight_from_options(self, "kernel", (input_shape[-1], self.units))
        if self.use_bias:
            self.bias = add_weight_from_options(self, "bias", (self.units,))
        self.input_spec = InputSpec(min_ndim=2, axes={-1: input_shape[-1]})

    def call(self, inputs: Any) -> Any:
        kernel = self.kernel.value
        fixed = ops.stop_gradient(kernel)
        scale = ops.mean(ops.abs(kernel)) if self.threshold is None else None
        threshold = self.threshold if scale is None else scale / 2
        ternary = ops.where(ops.abs(fixed) > threshold, ops.sign(fixed), 0)
        outputs = ops.matmul(inputs, ternary + (kernel - fixed))
        outputs = outputs if scale is None else outputs * scale
        return self.activation(outputs if self.bias is None else outputs + self.bias)
