"""The Masking layer."""

from typing import Any

import numpy as np

from layerkit import ops
from layerkit.layers.base.layer import Layer


class Masking(Layer):
    """Masks and zeroes each step whose features all equal a value, so that later layers skip it.

    Args:
        mask_value: The value that marks padding. It may be NaN.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, steps, features)`.

    Output shape:
        The same, with a mask of shape `(batch, steps)`.
    """

    _lk_is_stateless = True

    def __init__(self, mask_value: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.mask_value = mask_value

    def call(self, inputs: Any) -> Any:
        return ops.where(ops.expand_dims(self.compute_mask(inputs), -1), inputs, 0)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        if isinstance(self.mask_value, float | np.floating) and np.isnan(self.mask_value):
            return ops.any(ops.logical_not(ops.isnan(inputs)), axis=-1)
        return ops.any(ops.not_equal(inputs, self.mask_value), axis=-1)
