"""The Rescaling layer."""

from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.layers.base.layer import Layer


def plain_numbers(value: Any) -> Any:
    """A number, or nested lists of them, as Keras's configs have."""
    return None if value is None else np.asarray(value, "float64").tolist()


class Rescaling(Layer):
    """x * scale + offset, as floats. Each may be a number, or one for each channel."""

    supports_masking = True

    def __init__(self, scale: Any, offset: Any = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.scale, self.offset = plain_numbers(scale), plain_numbers(offset)

    def call(self, inputs: Any) -> Tensor:
        scaled = ops.multiply(ops.cast(inputs, self.dtype), self.scale)
        return scaled if self.offset == 0 else ops.add(scaled, self.offset)
