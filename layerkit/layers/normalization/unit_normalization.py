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
    """`inputs / sqrt(sum(inputs^2))`: scales vectors to a Euclidean length of 1.

    Args:
        axis: The axis, or the axes, of the sum. Masked steps do not count.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        Any.

    Output shape:
        The same.
    """

    supports_masking = _lk_is_stateless = True

    def __init__(self, axis: Any = -1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axis = axis_argument(axis)

    def call(self, inputs: Any) -> Tensor:
        if (mask := mask_along(inputs, self.axis)) is not None:
            inputs = ops.where(mask, inputs, 0)
        return ops.normalize(inputs, self.axis, epsilon=1e-12)
