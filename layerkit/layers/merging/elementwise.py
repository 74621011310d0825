"""Merges that work value by value. An input of lower rank gains axes after its first."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from layerkit import ops
from layerkit.core.errors import ArgumentError
from layerkit.core.tree import describe, is_nest
from layerkit.layers.layer import Layer

__all__ = [
    "Add",
    "Average",
    "Maximum",
    "Minimum",
    "Multiply",
    "Subtract",
    "add",
    "average",
    "maximum",
    "minimum",
    "multiply",
    "subtract",
]


class _Merge(Layer):
    _count: ClassVar[int | None] = None  # of the inputs, if it is fixed

    def _checked(self, inputs: Any) -> list[Any]:
        is_list = isinstance(inputs, list | tuple) and inputs and not any(map(is_nest, inputs))
        if not is_list or self._count not in (None, len(inputs)):
            wanted = f"a list of {self._count or 'some'} tensors, as in layer([x, y])"
            raise ArgumentError(f"expected {wanted}; got {describe(inputs)}")
        return [x if hasattr(x, "_spec") else ops.convert_to_tensor(x) for x in inputs]


class _Elementwise(_Merge):
    _combine: ClassVar[Callable[[Any, Any], Any]]

    def call(self, inputs: Any) -> Any:
        inputs = self._checked(inputs)
        rank = max(x.ndim for x in inputs)
        return self._merge([_of_rank(x, rank) for x in inputs])

    def _merge(self, inputs: list[Any]) -> Any:
        return functools.reduce(type(self)._combine, inputs)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        """A step is masked if it is in every input."""
        if mask is None or any(each is None for each in mask):
            return None
        return functools.reduce(ops.logical_or, mask)


def _of_rank(x: Any, rank: int) -> Any:
    return x if x.ndim in (0, rank) else ops.expand_dims(x, tuple(range(1, 1 + rank - x.ndim)))


def _mask_over_features(x: Any) -> Any:
    mask = getattr(x, "_keras_mask", None)
    return None if mask is None else ops.expand_dims(mask, tuple(range(mask.ndim, x.ndim)))


class Add(_Elementwise):
    """The sum of a list of tensors."""

    _combine = operator.add


class Subtract(_Elementwise):
    """The first of two tensors less the second."""

    _count, _combine = 2, operator.sub


class Average(_Elementwise):
    """The mean of a list of tensors."""

    def _merge(self, inputs: list[Any]) -> Any:
        return functools.reduce(operator.add, inputs) / len(inputs)


class Multiply(_Elementwise):
    """The product of a list of tensors, less any that is masked there. All masked gives 0."""

    def _merge(self, inputs: list[Any]) -> Any:
        masks = list(map(_mask_over_features, inputs))
        factors = [x if mask is None else ops.where(mask, x, 1) for x, mask in zip(inputs, masks)]
        product, kept = functools.reduce(operator.mul, factors), self.compute_mask(inputs, masks)
        return product if kept is None else ops.where(kept, product, 0)


class _Extreme(_Elementwise):
    def _merge(self, inputs: list[Any]) -> Any:
        best, best_mask = inputs[0], _mask_over_features(inputs[0])
        for x in inputs[1:]:
            if (mask := _mask_over_features(x)) is not None:
                x = ops.where(mask, x, best)
            if best_mask is not None:
                best = ops.where(best_mask, best, x)
            best, best_mask = type(self)._combine(best, x), self.compute_mask((), [mask, best_mask])
        return best


class Maximum(_Extreme):
    """The largest of a list of tensors, less any that is masked there."""

    _combine = ops.maximum


class Minimum(_Extreme):
    """The smallest of a list of tensors, less any that is masked there."""

    _combine = ops.minimum


def add(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """Add(**kwargs)(inputs)"""
    return Add(**kwargs)(inputs)


def subtract(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """Subtract(**kwargs)(inputs)"""
    return Subtract(**kwargs)(inputs)


def average(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """Average(**kwargs)(inputs)"""
    return Average(**kwargs)(inputs)


def multiply(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """Multiply(**kwargs)(inputs)"""
    return Multiply(**kwargs)(inputs)


def maximum(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """Maximum(**kwargs)(inputs)"""
    return Maximum(**kwargs)(inputs)


def minimum(inputs: Sequence[Any], **kwargs: Any) -> Any:
    """Minimum(**kwargs)(inputs)"""
    return Minimum(**kwargs)(inputs)
