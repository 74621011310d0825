"""The Average layer."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

from layerkit.layers.merging.base import ElementwiseMerge


class Average(ElementwiseMerge):
    """The mean of a list of tensors."""

    def _lk_merge(self, inputs: list[Any]) -> Any:
        return functools.reduce(operator.add, inputs) / len(inputs)


def average(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """Average(**kwargs)(inputs)"""
    return Average(**kwargs)(inputs)
