"""The Maximum layer."""

from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.layers.merging.base import ExtremeMerge


class Maximum(ExtremeMerge):
    """The largest of a list of tensors, less any that is masked there."""

    _lk_combine = ops.maximum


def maximum(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """Maximum(**kwargs)(inputs)"""
    return Maximum(**kwargs)(inputs)
