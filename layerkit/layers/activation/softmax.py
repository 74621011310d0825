"""The Softmax layer."""

from collections.abc import Sequence
from typing import Any

from layerkit import activations, ops
from layerkit.layers.base.layer import Layer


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
