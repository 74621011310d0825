"""Layers that change the axes of each example."""

import math
from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.core.dim import agree, public_shape
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.layers.arguments import data_format_of, whole_number
from layerkit.layers.input_spec import InputSpec
from layerkit.layers.layer import Layer
from layerkit.ops.numpy.shapes import reshape

__all__ = ["Flatten", "Permute", "RepeatVector", "Reshape"]


class Flatten(Layer):
    """Makes each example a vector. Channels that come first are moved last before that."""

    def __init__(self, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.data_format = data_format_of(data_format)
        self.input_spec = InputSpec(min_ndim=1)

    def call(self, inputs: Any) -> Any:
        batch, *sizes = inputs._spec.shape
        if self.data_format == "channels_first" and sizes:
            inputs = ops.moveaxis(inputs, 1, -1)
        return reshape(inputs, (batch, math.prod(sizes)))


class Reshape(Layer):
    """Gives each example `target_shape`, in which one size may be -1."""

    def __init__(self, target_shape: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not hasattr(target_shape, "__iter__") or list(target_shape).count(-1) > 1:
            raise ArgumentError(
                f"`target_shape` must be a tuple with at most one -1, got {target_shape!r}"
            )
        self.target_shape = tuple(whole_number(size, "target_shape", -1) for size in target_shape)
        self.input_spec = InputSpec(min_ndim=1)

    def call(self, inputs: Any) -> Any:
        batch, *sizes = inputs._spec.shape
        count, target = math.prod(sizes), self.target_shape
        if -1 in target and 0 not in target:
            rest = count // -math.prod(target)
            target = tuple(rest if size == -1 else size for size in target)
        if not agree(count, math.prod(target)):
            raise ShapeError(
                f"cannot reshape examples of shape {public_shape(tuple(sizes))}, which hold "
                f"{count} values, to {self.target_shape}"
            )
        return reshape(inputs, (batch, *target))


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


class RepeatVector(Layer):
    """Repeats each vector `n` times: (batch, features) becomes (batch, n, features)."""

    def __init__(self, n: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.n = whole_number(n, "n")
        self.input_spec = InputSpec(ndim=2)

    def call(self, inputs: Any) -> Any:
        batch, features = ops.shape(inputs)
        return ops.broadcast_to(ops.expand_dims(inputs, 1), (batch, self.n, features))
