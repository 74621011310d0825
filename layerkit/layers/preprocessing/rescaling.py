"""The Rescaling layer."""

from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.core.validation import is_channels_first
from layerkit.layers.base.layer import Layer


def plain_numbers(value: Any) -> Any:
    """A number, or nested lists of them, as Keras's configs have."""
    return None if value is None else np.asarray(value, "float64").tolist()


class Rescaling(Layer):
    """`inputs * scale + offset`, as floats, in training and outside it.

    Args:
        scale: A number, such as `1 / 255`, or a list with one for each channel.
        offset: What is added afterwards, in the same way.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        Any.

    Output shape:
        The same.
    """

    supports_masking = True

    def __init__(self, scale: Any, offset: Any = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.scale, self.offset = plain_numbers(scale), plain_numbers(offset)

    def call(self, inputs: Any) -> Tensor:
        x = ops.cast(inputs, self.dtype)
        scaled = ops.multiply(x, _along_channels(self.scale, x))
        return scaled if self.offset == 0 else ops.add(scaled, _along_channels(self.offset, x))


def _along_channels(value: Any, x: Tensor) -> Any:
    """A vector is for the channels, which the global setting may put after the batch's axis."""
    if np.ndim(value) == 1 and is_channels_first(None):
        return np.reshape(value, (-1,) + (1,) * (x.ndim - 2))
    return value
