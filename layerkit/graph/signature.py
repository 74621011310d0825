"""Splits a call's arguments or results into tensors and the Python structure round them."""

import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from layerkit.core.conversion import as_tensor
from layerkit.core.functions import rules_for
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor, TensorLike, wrap
from layerkit.core.tree import map_nest
from layerkit.core.variable import Variable


class NotATensorError(Exception):
    """An argument holds data that a graph cannot take as an input, such as text."""


class Identity:
    """A key for one object that does not keep it alive, and matches nothing once it is gone."""

    __slots__ = ("_target", "_hash")

    def __init__(self, target: Any) -> None:
        self._hash = id(target)
        self._target: Callable[[], Any]
        try:
            self._target = weakref.ref(target)
        except TypeError:
            self._target = lambda: target

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        target = self._target()
        return isinstance(other, Identity) and target is not None and other._target() is target


def _as_input(leaf: Any) -> Tensor | None:
    """The tensor that a leaf stands for, or None if the leaf is part of the structure."""
    if type(leaf) is Tensor:
        return leaf
    if isinstance(leaf, Variable | np.generic | type):
        return None
    if type(leaf) is SymbolicTensor or rules_for(leaf) is not None:
        raise NotATensorError
    if isinstance(leaf, TensorLike):
        return leaf._as_tensor()
    if not hasattr(leaf, "__array__"):
        return None
    if (array := np.asarray(leaf)).dtype.kind not in "biuf":
        raise NotATensorError
    return as_tensor(array)


def split(nest: Any, tensors: list[Tensor]) -> Any:
    """Appends the nest's tensors, with their masks, and gives a hashable key for all the rest."""
    kind = type(nest)
    if kind is Tensor:
        tensors.append(nest)
        spec = nest._spec
        return (spec.shape, spec.dtype, split(nest._notes, tensors) if nest._notes else None)
    if nest is None:
        return None
    if isinstance(nest, list | tuple):
        return (kind, *[split(item, tensors) for item in nest])
    if isinstance(nest, dict):
        return (dict, *[(key, split(item, tensors)) for key, item in nest.items()])
    if (tensor := _as_input(nest)) is not None:
        return split(tensor, tensors)
    if isinstance(nest, float):
        return kind, nest.hex()  # NaN matches itself, and -0.0 does not match 0.0
    if kind.__hash__ in (None, object.__hash__):
        return Identity(nest)
    return kind, nest


def refill(nest: Any, tensors: Iterator[Tensor]) -> Any:
    """The nest with new tensors, which nothing else holds, where `split` found the old."""

    def replace(leaf: Any) -> Any:
        if type(leaf) is Slot:
            notes = leaf.notes
        elif (old := _as_input(leaf)) is not None:
            notes = old._notes
        else:
            return leaf
        tensor = next(tensors)
        if notes:
            tensor._notes = refill(notes, tensors)
        return tensor

    return map_nest(replace, nest)


class Slot:
    """Stands for a tensor in a nest that is kept, so that the tensor is not."""

    __slots__ = ("notes",)

    def __init__(self, notes: Any) -> None:
        self.notes = notes


def template_of(nest: Any) -> Any:
    return map_nest(lambda x: Slot(template_of(x._notes)) if type(x) is Tensor else x, nest)


def alias(tensor: Tensor) -> Tensor:
    return wrap(tensor._data, tensor._spec)
