"""Activation functions as layers. All pass their input's mask on."""

from collections.abc import Sequence
from typing import Any

from layerkit import activations, ops
from layerkit.core.errors import ShapeError
from layerkit.core.serialization import resolve
from layerkit.core.tree import flatten
from layerkit.core.validation import as_axes
from layerkit.layers.arguments import number_in
from layerkit.layers.input_spec import InputSpec
from layerkit.layers.layer import Layer

__all__ = ["ELU", "Activation", "LeakyReLU", "PReLU", "ReLU", "Softmax"]


class Activation(Layer):
    """activation(inputs), for a function or its name."""

    supports_masking = True

    def __init__(self, activation: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.activation = activations.get(activation)

    def call(self, inputs: Any) -> Any:
        return self.activation(inputs)


class ReLU(Layer):
    """min(x, max_value) above `threshold`, and negative_slope * (x - threshold) below it."""

    supports_masking = True

    def __init__(
        self,
        max_value: float | None = None,
        negative_slope: float = 0.0,
        threshold: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.max_value = None if max_value is None else number_in(max_value, "max_value")
        self.negative_slope = number_in(negative_slope, "negative_slope")
        self.threshold = number_in(threshold, "threshold")

    def call(self, inputs: Any) -> Any:
        return activations.relu(inputs, self.negative_slope, self.max_value, self.threshold)


class LeakyReLU(Layer):
    """x where it is positive, and negative_slope * x elsewhere. Keras 2 called that `alpha`."""

    supports_masking = True

    def __init__(self, negative_slope: float = 0.3, **kwargs: Any) -> None:
        negative_slope = kwargs.pop("alpha", negative_slope)
        super().__init__(**kwargs)
        self.negative_slope = number_in(negative_slope, "negative_slope")

    def call(self, inputs: Any) -> Any:
        return ops.leaky_relu(inputs, self.negative_slope)


class PReLU(Layer):
    """x where it is positive, and alpha * x elsewhere, with an alpha learnt for each feature.

    Args:
        alpha_initializer, alpha_regularizer, alpha_constraint: For alpha.
        shared_axes: The axes along which alpha is the same, such as [1, 2] for images.
    """

    supports_masking = True

    def __init__(
        self,
        alpha_initializer: Any = "zeros",
        alpha_regularizer: Any = None,
        alpha_constraint: Any = None,
        shared_axes: int | Sequence[int] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.alpha_initializer = resolve(alpha_initializer, "initializers")
        self.alpha_regularizer = resolve(alpha_regularizer, "regularizers")
        self.alpha_constraint = resolve(alpha_constraint, "constraints")
        self.shared_axes = None if shared_axes is None else flatten(shared_axes)

    def build(self, input_shape: Any) -> None:
        rank = len(input_shape)
        shared = as_axes(self.shared_axes or (), rank)
        own = {axis: input_shape[axis] for axis in range(1, rank) if axis not in shared}
        if None in own.values():
            raise ShapeError(f"an axis of unknown size must be in `shared_axes`, got {input_shape}")
        self.alpha = self.add_weight(
            [own.get(axis, 1) for axis in range(1, rank)],
            self.alpha_initializer,
            regularizer=self.alpha_regularizer,
            constraint=self.alpha_constraint,
            name="alpha",
        )
        self.input_spec = InputSpec(ndim=rank, axes=own)

    def call(self, inputs: Any) -> Any:
        return ops.leaky_relu(inputs, self.alpha)


class ELU(Layer):
    """x where it is positive, and alpha * (exp(x) - 1) elsewhere."""

    supports_masking = True

    def __init__(self, alpha: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.alpha = float(alpha)

    def call(self, inputs: Any) -> Any:
        return activations.elu(inputs, self.alpha)


class Softmax(Layer):
    """exp(x) / sum(exp(x)) over one axis or several. Where the mask is false, the result is 0."""

    supports_masking = True

    def __init__(self, axis: int | Sequence[int] = -1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axis = axis

    def call(self, inputs: Any, mask: Any = None) -> Any:
        axis = tuple(self.axis) if isinstance(self.axis, Sequence) else self.axis
        if mask is None:
            return activations.softmax(inputs, axis)
        is_of_steps = mask is inputs._keras_mask  # and so is for the leading axes, not the last
        mask = mask if mask.dtype == "bool" else mask > 0.5
        if is_of_steps:
            mask = ops.expand_dims(mask, tuple(range(mask.ndim, inputs.ndim)))
        return ops.where(mask, ops.softmax(ops.where(mask, inputs, -1e9), axis), 0)
