"""The Minimum layer."""

from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.layers.merging.base import ExtremeMerge


class Minimum(ExtremeMerge):
    """The smallest of a list of tensors, less any that is masked there."""

    _lk_combine = ops.minimum


def minimum(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """Minimum(**kwargs)(inputs)"""
    return Minimum(**kwargs)(inputs)
