"""The Subtract layer."""

import operator
from collections.abc import Sequence
from typing import Any

from layerkit.layers.merging.base import ElementwiseMerge


class Subtract(ElementwiseMerge):
    """The first of two tensors less the second.

    Args:
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        A list of two shapes `(batch, ...)` that broadcast. One of lower rank gains axes after the
        batch.

    Output shape:
        The shape that they broadcast to.
    """

    _lk_count, _lk_combine = 2, operator.sub


def subtract(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """The first of two tensors less the second.

    It is short for `Subtract(**kwargs)(inputs)`.

    Args:
        inputs: A list of two tensors whose shapes broadcast.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.
    """
    return Subtract(**kwargs)(inputs)
