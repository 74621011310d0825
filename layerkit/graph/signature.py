"""Splits a call's arguments or results into tensors and the Python structure round them."""

import operator
import weakref
from collections.abc import Callable, Iterable, Iterator
from types import MethodType
from typing import Any

import numpy as np

from layerkit.core.conversion import as_tensor
from layerkit.core.functions import rules_for
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor, TensorLike, wrap
from layerkit.core.tree import children, is_nest, map_nest, rebuild
from layerkit.core.variable import Variable


class NotATensorError(Exception):
    """An argument holds data that a graph cannot take as an input, such as text."""


class Identity:
    """A key for one object that does not keep it alive, and matches nothing once it is gone."""

    __slots__ = ("target", "_hash")

    def __init__(self, target: Any) -> None:
        self._hash = id(target)
        self.target: Callable[[], Any]
        try:
            self.target = weakref.ref(target)
        except TypeError:
            self.target = lambda: target

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        target = self.target()
        return isinstance(other, Identity) and target is not None and other.target() is target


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
    return _plain_key(nest)


def _plain_key(leaf: Any) -> Any:
    """By value only if equal ones cannot differ in anything else."""
    kind = type(leaf)
    if kind in (float, complex) or isinstance(leaf, np.generic):
        return kind, repr(leaf)  # NaN matches itself, and -0.0 does not match 0.0
    if kind in (bool, int, range) or isinstance(leaf, str | bytes | np.dtype):
        return kind, leaf
    if kind is MethodType:
        return Identity(leaf.__self__), Identity(leaf.__func__)
    return Identity(leaf)


class Arguments:
    """A call's arguments with other tensors in them. Edits to its lists and dicts are passed back.

    Attributes:
        nest: What to call the function with, inside a `with` block.
        were_edited: Whether the function changed a list or a dict among them.
    """

    def __init__(self, arguments: Any, tensors: Iterable[Tensor]) -> None:
        self._originals: dict[int, tuple[Any, Any]] = {}
        self._editable: list[tuple[Any, list[tuple[Any, Any]]]] = []
        self.were_edited = False
        self.nest = self._copy(arguments, iter(tensors))

    def _copy(self, nest: Any, tensors: Iterator[Tensor]) -> Any:
        if not is_nest(nest):
            copy = refill(nest, tensors)
        else:
            old = [item for _, item in children(nest)]
            new = [self._copy(item, tensors) for item in old]
            copy = nest if all(map(operator.is_, old, new)) else rebuild(nest, new)
            if not isinstance(nest, tuple):
                self._editable.append((copy, children(copy)))
        self._originals[id(copy)] = copy, nest
        return copy

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        for copy, before in self._editable:
            after = children(copy)
            pairs = zip(before, after)
            if len(before) == len(after) and all(a[0] == b[0] and a[1] is b[1] for a, b in pairs):
                continue
            self.were_edited = True
            if (original := self._originals[id(copy)][1]) is not copy:
                items = {key: self._originals.get(id(x), (x, x))[1] for key, x in after}
                original.clear()
                if isinstance(original, dict):
                    original.update(items)
                else:
                    original.extend(items.values())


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
