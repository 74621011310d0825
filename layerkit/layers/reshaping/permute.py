"""The Permute layer."""

from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.core.errors import ArgumentError
from layerkit.layers.base.input_spec import InputSpec
from layerkit.layers.base.layer import Layer


class Permute(Layer):
    """Puts the axes after the batch in the order `dims`, which counts from 1."""

    def __init__(self, dims: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.dims = tuple(dims)
        if sorted(self.dims) != list(range(1, len(self.dims) + 1)):
            raise ArgumentError(f"`dims` must be an order of 1 to {len(self.dims)}, got {dims}")
        self.input_spec = InputSpec(ndim=len(self.dims) + 1)

    def call(self, inputs: Any) -> Any:
        return ops.transpose(inputs, (0, *self.dims))
