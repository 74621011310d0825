"""A dense layer over any axes."""

import copy
import math
import re
import string
from collections.abc import Sequence
from typing import Any

from layerkit import activations, ops
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.lora import Lora
from layerkit.core.tree import flatten
from layerkit.initializers.random_initializers import VarianceScaling
from layerkit.layers.base.advice import advise_on_softmax
from layerkit.layers.base.arguments import refuse_quantization
from layerkit.layers.base.input_spec import InputSpec
from layerkit.layers.base.lora_layer import enable_lora_if_asked, set_lora_options
from layerkit.layers.core.dense import (
    FUSED,
    Projection,
    add_projection_weight,
    set_projection_options,
)
from layerkit.ops.numpy.matrix_product import dense
from layerkit.ops.numpy.shapes import reshape

_EQUATION = re.compile(r"((?:\.\.\.)?\w+|\w+\.\.\.),(\w+)->((?:\.\.\.)?\w+|\w+\.\.\.)", re.ASCII)


class EinsumDense(Projection):
    """activation(einsum(equation, inputs, kernel) + bias).

    Args:
        equation: Such as "abc,cd->abd". The input and the output may both start or end with "...".
        output_shape: The sizes of the output's named axes, less the batch. One that the input also
            has may be None.
        activation: A function or its name; none by default.
        bias_axes: The output's axes along which the bias varies, or None for no bias.
        kernel_initializer: The first values of the kernel.
        bias_initializer: The first values of the bias.
        kernel_regularizer: A penalty on the kernel, added to the loss.
        bias_regularizer: A penalty on the bias, added to the loss.
        kernel_constraint: Applied to the kernel after each update.
        bias_constraint: Applied to the bias after each update.
        lora_rank: If given, `enable_lora` is called with it as the layer is built.
        lora_alpha: Scales LoRA's update by `lora_alpha / lora_rank`. By default the rank.

    Input shape:
        As the first term of the equation has it.

    Output shape:
        `(batch, *output_shape)`, with the input's sizes for any "...".

    Example:
        ```python
        import layerkit as keras

        heads = keras.layers.EinsumDense("btf,fhd->bthd", (None, 4, 16), bias_axes="hd")
        assert heads(keras.ops.ones((2, 10, 64))).shape == (2, 10, 4, 16)
        ```
    """

    supports_masking = False  # the equation may move or sum the steps

    def __init__(
        self,
        equation: str,
        output_shape: int | Sequence[int | None],
        activation: Any = None,
        bias_axes: str | None = None,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        lora_rank: int | None = None,
        lora_alpha: float | None = None,
        **kwargs: Any,
    ) -> None:
        refuse_quantization(kwargs)
        super().__init__(**kwargs)
        terms = _EQUATION.fullmatch(equation.replace(" ", ""))
        if not terms or len({(t[0] == ".", t[-1] == ".") for t in terms.group(1, 3)}) > 1:
            raise ArgumentError(
                "`equation` must be like 'ab,bc->ac', '...b,bc->...c' or 'ab...,bc->ac...', got "
                f"{equation!r}"
            )
        if not set(bias_axes or "") <= set(terms[3]):
            raise ArgumentError(f"`bias_axes` must be among {terms[3]!r}, got {bias_axes!r}")
        self.equation, self.bias_axes, self._lk_terms = equation, bias_axes, terms.groups()
        self.output_shape = tuple(flatten(output_shape))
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

    def build(self, input_shape: Any) -> None:
        unnamed = len(input_shape) - len(self._lk_terms[0].strip("."))
        source, weight, result = (_labels(term, unnamed) for term in self._lk_terms)
        if len(source) != len(input_shape):
            raise ShapeError(f"the input's shape {input_shape} does not fit {self.equation!r}")
        sizes = _sizes(self, dict(zip(source, input_shape)), result)
        varying = [
            label for label in (*weight, *(self.bias_axes or "")) if sizes.get(label) is None
        ]
        if varying:
            raise ShapeError(f"the size of axis {varying[0]!r} of {self.equation!r} must be known")
        summed = [label for label in weight if label not in result]
        new = [label for label in weight if label not in source]
        initializer = _with_fans(self.kernel_initializer, weight, summed)
        self.kernel = add_projection_weight(self, "kernel", [sizes[x] for x in weight], initializer)
        if self.bias_axes:
            spanned = result[min(map(result.index, self.bias_axes)) :]
            shape = [sizes[x] if x in set(self.bias_axes) else 1 for x in spanned]
            self.bias = add_projection_weight(self, "bias", shape)
        enable_lora_if_asked(self)
        advise_on_softmax(self, self.activation, sizes[result[-1]] if result[-1] in new else None)
        kept = source[: len(source) - len(summed)]
        is_matmul = (source, weight, result) == (kept + summed, summed + new, kept + new)
        self._lk_summed_axes = len(summed) if is_matmul and summed and new else None
        fixed = {axis: sizes[label] for axis, label in enumerate(source) if label in weight}
        self.input_spec = InputSpec(ndim=len(source), axes=fixed)

    def call(self, inputs: Any, training: bool | None = None) -> Any:
        if inputs.dtype != self._lk_layer.dtype:
            inputs = ops.cast(inputs, self._lk_layer.dtype)
        activation = self.activation or activations.linear
        if self.lora_enabled and (lora := self._lk_lora) is not None:
            outputs = _project(self, inputs, lora.weight, self.bias)
            return activation(outputs + _lora_update(self, inputs, lora))
        return _project(self, inputs, self.kernel, self.bias, activation)


def _project(
    layer: EinsumDense,
    inputs: Any,
    kernel: Any,
    bias: Any = None,
    activation: Any = activations.linear,
) -> Any:
    if (summed := layer._lk_summed_axes) is None:
        outputs = ops.einsum(layer.equation, inputs, kernel)
    else:
        kept, new = inputs._spec.shape[:-summed], kernel._spec.shape[summed:]
        depth, width = math.prod(kernel._spec.shape[:summed]), math.prod(new)
        rows = reshape(inputs, (*(kept or (1,)), depth))
        kernel = reshape(kernel, (depth, width))
        if bias is None or bias._spec.shape == new:
            flat_bias = None if bias is None else reshape(bias, (width,))
            outputs = reshape(dense(rows, kernel, flat_bias, FUSED.get(activation)), kept + new)
            return outputs if activation in FUSED else activation(outputs)
        outputs = reshape(dense(rows, kernel), kept + new)
    return activation(outputs if bias is None else outputs + bias)


def _lora_update(layer: EinsumDense, inputs: Any, lora: Lora) -> Any:
    """The equation for the kernel a @ b, one factor at a time. `b` has the kernel's last axis."""
    source, weight, result = layer._lk_terms
    last = weight[-1]
    rank = next(letter for letter in string.ascii_letters if letter not in layer.equation)
    if last in result and last not in source:
        narrow = lora.scaled(_project(layer, inputs, lora.a))
        if result.endswith(last):
            return ops.matmul(narrow, lora.b)
        return ops.einsum(f"{result.replace(last, rank)},{rank}{last}->{result}", narrow, lora.b)
    if last in source and last not in result:
        narrow = ops.einsum(f"{source},{rank}{last}->{source.replace(last, rank)}", inputs, lora.b)
        return _project(layer, lora.scaled(narrow), lora.a)
    # That axis is neither made nor summed, so no product over it can be made narrower.
    return _project(layer, inputs, ops.matmul(lora.scaled(lora.a), lora.b))


def _sizes(layer: EinsumDense, sizes: dict[Any, Any], result: list[Any]) -> dict[Any, Any]:
    """The input's sizes by label, with the output's added."""
    named = [label for label in result[1:] if isinstance(label, str)]
    if layer._lk_terms[2].startswith("."):
        named = list(layer._lk_terms[2].strip("."))
    if len(named) != len(layer.output_shape):
        raise ShapeError(f"`output_shape` must size the axes {named}, got {layer.output_shape}")
    for label, size in zip(named, layer.output_shape):
        if size is not None and sizes.get(label) not in (None, size):
            raise ShapeError(
                f"axis {label!r} has size {sizes[label]} in the input, but {size} in `output_shape`"
            )
        sizes[label] = sizes.get(label) or size
    if unknown := [
        label for label in named if sizes[label] is None and label not in layer._lk_terms[0]
    ]:
        raise ShapeError(f"`output_shape` must give the size of axis {unknown[0]!r}")
    return sizes


def _labels(term: str, unnamed: int) -> list[Any]:
    """A letter for each named axis, and a number for each that "..." stands for."""
    before, dots, after = term.partition("...")
    return [*before, *range(unnamed if dots else 0), *after]


def _with_fans(initializer: Any, weight: list[Any], summed: list[Any]) -> Any:
    """Tells a variance-scaling initializer which of the kernel's axes go in, and which come out.

    It would otherwise take a kernel of three axes for a convolution's.
    """
    if not isinstance(initializer, VarianceScaling) or initializer.input_axes is not None:
        return initializer
    initializer = copy.copy(initializer)
    initializer.input_axes = [axis for axis, label in enumerate(weight) if label in summed]
    initializer.output_axes = [axis for axis, label in enumerate(weight) if label not in summed]
    return initializer
