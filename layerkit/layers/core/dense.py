"""The fully connected layer."""

from collections.abc import Callable
from typing import Any

from layerkit import activations, ops
from layerkit.core.errors import ShapeError
from layerkit.core.serialization import resolve
from layerkit.core.tensor import Tensor
from layerkit.core.variable import Variable
from layerkit.layers.base.advice import advise_on_softmax
from layerkit.layers.base.arguments import refuse_quantization, whole_number
from layerkit.layers.base.input_spec import InputSpec
from layerkit.layers.base.lora_layer import (
    LoraLayer,
    adaptable_weight,
    enable_lora_if_asked,
    set_lora_options,
)
from layerkit.ops.numpy.matrix_product import dense

# Not sigmoid, whose result must keep its logits for the loss.
FUSED = {None: None, activations.linear: None, activations.relu: "relu", activations.tanh: "tanh"}


def affine(x: Tensor, kernel: Any, bias: Any, activation: Callable[..., Any]) -> Any:
    """activation(x @ kernel + bias), as one op where the activation allows."""
    if activation in FUSED:
        return dense(x, kernel, bias, FUSED[activation])
    return activation(dense(x, kernel, bias))


class Projection(LoraLayer):
    """The options and weights that Dense and EinsumDense share."""

    supports_masking = True
    activation: Any
    kernel_initializer: Any
    kernel = adaptable_weight("kernel")
    bias: Variable | None = None


def set_projection_options(layer: Projection, activation: Any, **options: Any) -> None:
    layer.activation = activations.get(activation)
    for name, value in options.items():
        setattr(layer, name, resolve(value, name.partition("_")[2] + "s"))


def add_projection_weight(
    layer: Projection, name: str, shape: Any, initializer: Any = None
) -> Variable:
    kinds = ("initializer", "regularizer", "constraint")
    options = {kind: getattr(layer, f"{name}_{kind}") for kind in kinds}
    options["initializer"] = initializer or options["initializer"]
    return layer.add_weight(shape, name=name, **options)


class Dense(Projection):
    """activation(inputs @ kernel + bias), over the last axis.

    Args:
        units: The size of the output's last axis.
        activation: A function or its name; none by default.
        use_bias: Whether there is a bias.
        kernel_initializer: The first values of the kernel.
        bias_initializer: The first values of the bias.
        kernel_regularizer: A penalty on the kernel, added to the loss.
        bias_regularizer: A penalty on the bias, added to the loss.
        activity_regularizer: A penalty on the output, added to the loss.
        kernel_constraint: Applied to the kernel after each update.
        bias_constraint: Applied to the bias after each update.
        lora_rank: If given, `enable_lora` is called with it as the layer is built.
        lora_alpha: Scales LoRA's update by `lora_alpha / lora_rank`. By default the rank.

    Input shape:
        `(batch, ..., features)`. It may be a SparseTensor.

    Output shape:
        `(batch, ..., units)`.

    Example:
        ```python
        import layerkit as keras

        layer = keras.layers.Dense(32, activation="relu")
        assert layer(keras.ops.ones((8, 5))).shape == (8, 32)
        assert layer.kernel.shape == (5, 32)
        ```
    """

    def __init__(
        self,
        units: int,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        lora_rank: int | None = None,
        lora_alpha: float | None = None,
        **kwargs: Any,
    ) -> None:
        refuse_quantization(kwargs)
        super().__init__(activity_regularizer=activity_regularizer, **kwargs)
        self.units, self.use_bias = whole_number(units, "units"), bool(use_bias)
        set_projection_options(
            self,
            activation,
            kernel_initializer=kernel_initializer,
            bias_initializer=bias_initializer,
            kernel_regularizer=kernel_regularizer,
            bias_regularizer=bias_regularizer,
            kernel_constraint=kernel_constraint,
            bias_constraint=bias_constraint,
        )
        set_lora_options(self, lora_rank, lora_alpha)
        self.input_spec = InputSpec(min_ndim=2)

    def build(self, input_shape: Any) -> None:
        if input_shape[-1] is None:
            raise ShapeError(f"the size of the last axis must be known, got shape {input_shape}")
        self.kernel = add_projection_weight(self, "kernel", (input_shape[-1], self.units))
        if self.use_bias:
            self.bias = add_projection_weight(self, "bias", (self.units,))
        enable_lora_if_asked(self)
        advise_on_softmax(self, self.activation, self.units)
        self.input_spec = InputSpec(min_ndim=2, axes={-1: input_shape[-1]})

    def call(self, inputs: Any, training: bool | None = None) -> Any:
        is_dense = isinstance(inputs, Tensor)
        if is_dense and inputs._spec.dtype != self._lk_layer.dtype:
            inputs = ops.cast(inputs, self._lk_layer.dtype)
        if is_dense and not self.lora_enabled:
            return affine(inputs, self.kernel, self.bias, self.activation)
        lora, bias = self._lk_lora, self.bias
        kernel = self.kernel if lora is None else lora.weight
        if is_dense:
            outputs = dense(inputs, kernel, bias)
        else:
            outputs = ops.matmul(inputs, kernel)
            outputs = outputs if bias is None else outputs + bias
        if lora is not None:
            outputs = outputs + ops.matmul(lora.scaled(ops.matmul(inputs, lora.a)), lora.b)
        return activations.get(self.activation)(outputs)
