"""The Average layer."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.layers.merging.base import ElementwiseMerge


class Average(ElementwiseMerge):
    """The mean of a list of tensors."""

    def _lk_merge(self, inputs: list[Any]) -> Any:
        floats = [x if x._spec.is_float else ops.cast(x, self.dtype) for x in inputs]
        return functools.reduce(operator.add, floats) / len(inputs)


def average(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """Average(**kwargs)(inputs)"""
    return Average(**kwargs)(inputs)
