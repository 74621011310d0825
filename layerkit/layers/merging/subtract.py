"""The Subtract layer."""

import operator
from collections.abc import Sequence
from typing import Any

from layerkit.layers.merging.base import ElementwiseMerge


class Subtract(ElementwiseMerge):
    """The first of two tensors less the second."""

    _lk_count, _lk_combine = 2, operator.sub


def subtract(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """Subtract(**kwargs)(inputs)"""
    return Subtract(**kwargs)(inputs)
