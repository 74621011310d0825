"""The Flatten layer."""

import math
from typing import Any

from layerkit import ops
from layerkit.core.validation import data_format_of
from layerkit.layers.base.input_spec import InputSpec
from layerkit.layers.base.layer import Layer
from layerkit.ops.numpy.shapes import reshape


class Flatten(Layer):
    """Makes each example a vector.

    Args:
        data_format: With "channels_first", the channels are moved last beforehand, so that both
            formats give the same order.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, ...)`.

    Output shape:
        `(batch, n)`, where `n` is the product of the other sizes.
    """

    _lk_mixes_steps = True

    def __init__(self, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.data_format = data_format_of(data_format)
        self.input_spec = InputSpec(min_ndim=1)

    def call(self, inputs: Any) -> Any:
        batch, *sizes = inputs._spec.shape
        if self.data_format == "channels_first" and sizes:
            inputs = ops.moveaxis(inputs, 1, -1)
        return reshape(inputs, (batch, math.prod(sizes)))
