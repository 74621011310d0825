"""What the layers that merge several inputs have in common."""

import functools
from collections.abc import Callable
from typing import Any, ClassVar

from layerkit import ops
from layerkit.core.errors import ArgumentError
from layerkit.core.tree import describe, is_nest
from layerkit.layers.base.layer import Layer


class BaseMerge(Layer):
    _lk_count: ClassVar[int | None] = None  # of the inputs, if it is fixed


def checked_inputs(layer: BaseMerge, inputs: Any) -> list[Any]:
    is_list = isinstance(inputs, list | tuple) and inputs and not any(map(is_nest, inputs))
    if not is_list or layer._lk_count not in (None, len(inputs)):
        wanted = f"a list of {layer._lk_count or 'some'} tensors, as in layer([x, y])"
        raise ArgumentError(f"expected {wanted}; got {describe(inputs)}")
    return [x if hasattr(x, "_spec") else ops.convert_to_tensor(x) for x in inputs]


class ElementwiseMerge(BaseMerge):
    _lk_combine: ClassVar[Callable[[Any, Any], Any]]

    def call(self, inputs: Any) -> Any:
        inputs = checked_inputs(self, inputs)
        rank = max(x.ndim for x in inputs)
        return self._lk_merge([_of_rank(x, rank) for x in inputs])

    def _lk_merge(self, inputs: list[Any]) -> Any:
        return functools.reduce(type(self)._lk_combine, inputs)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        """A step is masked if it is in every input."""
        if mask is None or any(each is None for each in mask):
            return None
        return functools.reduce(ops.logical_or, mask)


def _of_rank(x: Any, rank: int) -> Any:
    return x if x.ndim in (0, rank) else ops.expand_dims(x, tuple(range(1, 1 + rank - x.ndim)))


def mask_over_features(x: Any) -> Any:
    mask = getattr(x, "_keras_mask", None)
    return None if mask is None else ops.expand_dims(mask, tuple(range(mask.ndim, x.ndim)))


class ExtremeMerge(ElementwiseMerge):
    def _lk_merge(self, inputs: list[Any]) -> Any:
        best, best_mask = inputs[0], mask_over_features(inputs[0])
        for x in inputs[1:]:
            if (mask := mask_over_features(x)) is not None:
                x = ops.where(mask, x, best)
            if best_mask is not None:
                best = ops.where(best_mask, best, x)
            best, best_mask = (
                type(self)._lk_combine(best, x),
                self.compute_mask((), [mask, best_mask]),
            )
        return best
