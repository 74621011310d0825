"""The Softmax layer."""

from collections.abc import Sequence
from typing import Any

from layerkit import activations, ops
from layerkit.core.conversion import as_float
from layerkit.layers.base.advice import advise_on_softmax
from layerkit.layers.base.calling import is_shape
from layerkit.layers.base.layer import Layer
from layerkit.layers.base.masks import fitted, over_features


class Softmax(Layer):
    """`exp(x) / sum(exp(x))`: turns scores into probabilities.

    Args:
        axis: The axis, or the axes, along which the output sums to 1.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Call arguments:
        inputs: The scores.
        mask: Booleans that broadcast to them. Where it is false, the output is 0.

    Input shape:
        Any.

    Output shape:
        The same.
    """

    supports_masking = _lk_is_stateless = True

    def __init__(self, axis: int | Sequence[int] = -1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axis = axis

    def build(self, input_shape: Any) -> None:
        # Attention's scores have more axes, and may well have one key in a first call.
        if is_shape(input_shape) and len(input_shape) == 2 and self.axis in (-1, 1):
            advise_on_softmax(self, activations.softmax, input_shape[-1])

    def call(self, inputs: Any, mask: Any = None) -> Any:
        axis = tuple(self.axis) if isinstance(self.axis, Sequence) else self.axis
        if mask is None:
            return activations.softmax(inputs, axis)
        is_of_steps = mask is inputs._keras_mask  # and so is for the leading axes, not the last
        inputs, mask = as_float(inputs), ops.convert_to_tensor(mask)
        mask = mask if mask.dtype == "bool" else mask > 0.5
        mask = fitted(over_features(mask, inputs.ndim) if is_of_steps else mask, ops.shape(inputs))
        return ops.where(mask, ops.softmax(ops.where(mask, inputs, -1e9), axis), 0)
