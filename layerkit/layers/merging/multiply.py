"""The Multiply layer."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.layers.merging.base import ElementwiseMerge, skipped_by, widened


class Multiply(ElementwiseMerge):
    """The product of a list of tensors, less any that is masked there. All masked gives 0.

    Args:
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        A list of shapes `(batch, ...)` that broadcast. One of lower rank gains axes after the
        batch.

    Output shape:
        The shape that they broadcast to.
    """

    def _lk_merge(self, inputs: list[Any]) -> Any:
        masks = [skipped_by(self, x) for x in inputs]
        inputs = list(map(widened, inputs))
        factors = [x if mask is None else ops.where(mask, x, 1) for x, mask in zip(inputs, masks)]
        product, kept = functools.reduce(operator.mul, factors), self.compute_mask(inputs, masks)
        return product if kept is None else ops.where(kept, product, 0)


def multiply(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """The product of a list of tensors, less any that is masked there. All masked gives 0.

    It is short for `Multiply(**kwargs)(inputs)`.

    Args:
        inputs: A list of tensors whose shapes broadcast.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.
    """
    return Multiply(**kwargs)(inputs)
