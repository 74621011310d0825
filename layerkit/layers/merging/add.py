"""The Add layer."""

import operator
from collections.abc import Sequence
from typing import Any

from layerkit.layers.merging.base import ElementwiseMerge


class Add(ElementwiseMerge):
    """The sum of a list of tensors."""

    _lk_combine = operator.add


def add(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """Add(**kwargs)(inputs)"""
    return Add(**kwargs)(inputs)
