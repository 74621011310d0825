"""The Permute layer."""

from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.core.errors import ArgumentError
from layerkit.layers.base.input_spec import InputSpec
from layerkit.layers.base.layer import Layer


class Permute(Layer):
    """Reorders the axes after the batch.

    Args:
        dims: The input's axis for each of the output's, counted from 1. `(2, 1)` swaps two.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, ...)`, with `len(dims)` axes after the batch.

    Output shape:
        The same sizes in the new order.
    """

    def __init__(self, dims: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.dims = tuple(dims)
        if sorted(self.dims) != list(range(1, len(self.dims) + 1)):
            raise ArgumentError(f"`dims` must be an order of 1 to {len(self.dims)}, got {dims}")
        self.input_spec = InputSpec(ndim=len(self.dims) + 1)

    def call(self, inputs: Any) -> Any:
        return ops.transpose(inputs, (0, *self.dims))
