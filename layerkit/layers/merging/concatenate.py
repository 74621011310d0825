"""The Concatenate layer."""

from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.core.errors import ShapeError, add_advice
from layerkit.core.validation import as_axis, as_int
from layerkit.layers.merging.base import BaseMerge, check_masks, checked_inputs


class Concatenate(BaseMerge):
    """Joins a list of tensors end to end.

    Args:
        axis: The axis along which they are joined.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        A list of shapes that are the same but for `axis`.

    Output shape:
        That shape, with the sum of their sizes along `axis`.
    """

    def __init__(self, axis: int = -1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axis = as_int(axis, "`axis`")

    def call(self, inputs: Any) -> Any:
        try:
            return ops.concatenate(checked_inputs(self, inputs), self.axis)
        except ShapeError as error:
            add_advice(error, "Pad, crop or pool them to equal sizes, or choose another axis.")
            raise

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        """Joined steps keep their masks. With joined features, a step is masked if it is in all."""
        check_masks(inputs, mask)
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
        if axis < rank - 1:
            return ops.concatenate(masks, axis)
        return (ops.all if self.intersects_masks else ops.any)(ops.stack(masks), 0)

    def _lk_ends_mask(self, inputs: Any, outputs: Any) -> bool:
        """Features with no mask make every step count."""
        joins_features = as_axis(self.axis, outputs.ndim) == outputs.ndim - 1
        has_bare = any(getattr(x, "_keras_mask", None) is None for x in inputs)
        return joins_features and has_bare and not self.intersects_masks


def concatenate(inputs: Sequence[Any], axis: int = -1, **kwargs: Any) -> Any:
    """Joins a list of tensors end to end. It is short for `Concatenate(axis, **kwargs)(inputs)`.

    Args:
        inputs: A list of tensors whose shapes are the same but for `axis`.
        axis: The axis along which they are joined.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.
    """
    return Concatenate(axis, **kwargs)(inputs)
