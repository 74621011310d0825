"""The Reshape layer."""

import math
from collections.abc import Sequence
from typing import Any

from layerkit.core.dim import agree, public_shape
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.layers.base.arguments import whole_number
from layerkit.layers.base.input_spec import InputSpec
from layerkit.layers.base.layer import Layer
from layerkit.ops.numpy.shapes import reshape


class Reshape(Layer):
    """Gives each example a new shape, with its values in the same order.

    Args:
        target_shape: The shape, without the batch. One size may be -1, to be worked out.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, ...)`, with as many values in an example as `target_shape` holds.

    Output shape:
        `(batch, *target_shape)`.
    """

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
                f"{count} values, to {self.target_shape}. The new sizes leave out the batch, "
                f"and must multiply to {count}; one of them may be -1."
            )
        return reshape(inputs, (batch, *target))
