"""The Concatenate layer."""

from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.core.validation import as_axis, as_int
from layerkit.layers.merging.base import BaseMerge, checked_inputs


class Concatenate(BaseMerge):
    """Joins a list of tensors along `axis`."""

    def __init__(self, axis: int = -1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axis = as_int(axis, "`axis`")

    def call(self, inputs: Any) -> Any:
        return ops.concatenate(checked_inputs(self, inputs), self.axis)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        """Joined steps keep their masks. With joined features, a step is masked if it is in all."""
        if mask is None or all(each is None for each in mask):
            return None
        rank = inputs[0].ndim
        masks = []
        for x, each in zip(inputs, mask):
            steps = ops.shape(x)[:-1]
            if each is None:
                each = ops.ones(steps, "bool")
            elif each.ndim == rank:
                each = ops.any(each, -1)
            masks.append(ops.broadcast_to(ops.expand_dims(each, range(each.ndim, rank - 1)), steps))
        axis = as_axis(self.axis, rank)
        return ops.concatenate(masks, axis) if axis < rank - 1 else ops.any(ops.stack(masks), 0)


def concatenate(inputs: Sequence[Any], axis: int = -1, **kwargs: Any) -> Any:
    """Concatenate(axis, **kwargs)(inputs)"""
    return Concatenate(axis, **kwargs)(inputs)
