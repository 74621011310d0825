"""The Dot layer."""

import math
from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.core.dim import agree
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tree import flatten
from layerkit.core.validation import as_axis, as_int
from layerkit.layers.merging.base import BaseMerge, checked_inputs, widened


class Dot(BaseMerge):
    """For each example, the products of two tensors summed over one axis of each.

    Args:
        axes: The axis of both, or a pair with one for each. It cannot be the batch.
        normalize: Whether both are scaled to unit length first, which gives cosines.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        A list of two shapes `(batch, ...)`, of one size along `axes`.

    Output shape:
        The batch, the first's other axes and then the second's; `(batch, 1)` if there are none.
    """

    _lk_count = 2

    def __init__(self, axes: int | Sequence[int], normalize: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        given = [as_int(axis, "`axes`") for axis in flatten(axes)]
        if len(given) != (2 if isinstance(axes, list | tuple) else 1):
            raise ArgumentError(f"`axes` must be one axis or a pair, got {axes!r}")
        self.axes, self.normalize = axes, bool(normalize)

    def call(self, inputs: Any) -> Any:
        pair = list(map(widened, checked_inputs(self, inputs)))
        axes = [as_axis(axis, x.ndim) for x, axis in zip(pair, flatten(self.axes) * 2)]
        if 0 in axes or not agree(*(ops.shape(x)[axis] for x, axis in zip(pair, axes))):
            raise ShapeError(
                f"axes {self.axes} of shapes {pair[0].shape} and {pair[1].shape} must have one "
                "size, and cannot be the batch"
            )
        if self.normalize:
            pair = [ops.normalize(x, axis) for x, axis in zip(pair, axes)]
        first, second = ops.moveaxis(pair[0], axes[0], -1), ops.moveaxis(pair[1], axes[1], 1)
        (batch, *rows, depth), (other_batch, _, *columns) = ops.shape(first), ops.shape(second)
        products = ops.matmul(
            ops.reshape(first, (batch, math.prod(rows), depth)),
            ops.reshape(second, (other_batch, depth, math.prod(columns))),
        )
        return ops.reshape(products, (ops.shape(products)[0], *(rows + columns or [1])))


def dot(inputs: Sequence[Any], axes: int | Sequence[int] = -1, **kwargs: Any) -> Any:
    """The dot product for each example. It is short for `Dot(axes, **kwargs)(inputs)`.

    Args:
        inputs: A list of two tensors.
        axes: The axis of both that is summed over, or a pair with one for each.
        **kwargs: `Dot`'s other arguments, such as `normalize` and `name`.
    """
    return Dot(axes, **kwargs)(inputs)
