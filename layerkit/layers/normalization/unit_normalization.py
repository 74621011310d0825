"""The UnitNormalization layer."""

from typing import Any

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.layers.base.layer import Layer
from layerkit.layers.normalization.base import (
    axis_argument,
    mask_along,
)


class UnitNormalization(Layer):
    """Scales the inputs to a Euclidean length of 1 over one axis or several, less masked steps."""

    supports_masking = True

    def __init__(self, axis: Any = -1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axis = axis_argument(axis)

    def call(self, inputs: Any) -> Tensor:
        if (mask := mask_along(inputs, self.axis)) is not None:
            inputs = ops.where(mask, inputs, 0)
        return ops.normalize(inputs, self.axis, epsilon=1e-12)
