"""The Minimum layer."""

from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.layers.merging.base import ExtremeMerge


class Minimum(ExtremeMerge):
    """The smallest of a list of tensors at each place, less any that is masked there.

    Args:
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        A list of shapes `(batch, ...)` that broadcast. One of lower rank gains axes after the
        batch.

    Output shape:
        The shape that they broadcast to.
    """

    _lk_combine = ops.minimum


def minimum(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """The smallest of a list of tensors at each place, less any that is masked there.

    It is short for `Minimum(**kwargs)(inputs)`.

    Args:
        inputs: A list of tensors whose shapes broadcast.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.
    """
    return Minimum(**kwargs)(inputs)
