"""The Average layer."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.layers.merging.base import ElementwiseMerge


class Average(ElementwiseMerge):
    """The mean of a list of tensors.

    Args:
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        A list of shapes `(batch, ...)` that broadcast. One of lower rank gains axes after the
        batch.

    Output shape:
        The shape that they broadcast to.
    """

    def _lk_merge(self, inputs: list[Any]) -> Any:
        floats = [x if x._spec.is_float else ops.cast(x, self.dtype) for x in inputs]
        return functools.reduce(operator.add, floats) / len(inputs)


def average(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """The mean of a list of tensors.

    It is short for `Average(**kwargs)(inputs)`.

    Args:
        inputs: A list of tensors whose shapes broadcast.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.
    """
    return Average(**kwargs)(inputs)
