"""The Add layer."""

import operator
from collections.abc import Sequence
from typing import Any

from layerkit.layers.merging.base import ElementwiseMerge


class Add(ElementwiseMerge):
    """The sum of a list of tensors.

    Args:
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        A list of shapes `(batch, ...)` that broadcast. One of lower rank gains axes after the
        batch.

    Output shape:
        The shape that they broadcast to.
    """

    _lk_combine = operator.add


def add(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """The sum of a list of tensors.

    It is short for `Add(**kwargs)(inputs)`.

    Args:
        inputs: A list of tensors whose shapes broadcast.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.
    """
    return Add(**kwargs)(inputs)
