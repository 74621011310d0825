"""`keras.tree`: lists, tuples and mappings within each other."""

import collections
from collections.abc import Callable, Iterator, MappingView
from typing import Any

from layerkit.core.errors import ArgumentError, DTypeError
from layerkit.core.exports import export as _export
from layerkit.core.tree import convert_sequences, map_nest
from layerkit.tf import nest

__all__ = [
    *("assert_same_paths", "assert_same_structure", "flatten", "flatten_with_path", "is_nested"),
    *("lists_to_tuples", "map_shape_structure", "map_structure", "map_structure_up_to"),
    *("MAP_TO_NONE", "pack_sequence_as", "traverse"),
]


class MAP_TO_NONE:
    """What the function given to `traverse` returns to put None in a part's place."""


def is_nested(structure: Any) -> bool:
    """Whether `structure` is a list, a tuple, a deque or a mapping.

    Args:
        structure: Anything.
    """
    return nest.is_nested(structure) and not isinstance(structure, MappingView)


def _keys(structure: Any) -> Any:
    is_ordered = isinstance(structure, collections.OrderedDict)
    return list(structure) if is_ordered else nest.keys_of(structure)


def flatten_with_path(structure: Any) -> list[tuple[tuple[Any, ...], Any]]:
    """Each leaf of a `structure`, after the keys that lead to it.

    Args:
        structure: A nest: lists, tuples and dicts to any depth, or one leaf.
    """
    if not is_nested(structure):
        return [((), structure)]
    return [
        ((key, *path), leaf)
        for key in _keys(structure)
        for path, leaf in flatten_with_path(structure[key])
    ]


def flatten(structure: Any) -> list[Any]:
    """The leaves of a `structure`. A dict's are by sorted key, and an OrderedDict's in order.

    Args:
        structure: A nest: lists, tuples and dicts to any depth, or one leaf.
    """
    return [leaf for _, leaf in flatten_with_path(structure)]


def pack_sequence_as(structure: Any, flat_sequence: Any) -> Any:
    """A nest like `structure`, with the leaves of `flat_sequence`: the inverse of `flatten`.

    Args:
        structure: A nest: lists, tuples and dicts to any depth, or one leaf.
        flat_sequence: The new leaves, in the order of `flatten`.
    """
    if len(leaves := list(flat_sequence)) != (count := len(flatten(structure))):
        raise ArgumentError(f"the structure has {count} leaves, but got {len(leaves)}")
    return _packed(structure, iter(leaves))


def _packed(structure: Any, leaves: Iterator[Any]) -> Any:
    if not is_nested(structure):
        return next(leaves)
    items = {key: _packed(structure[key], leaves) for key in _keys(structure)}
    return nest.rebuilt(structure, [items[key] for key in nest.keys_of(structure)])


def map_structure(func: Callable[..., Any], *structures: Any, none_is_leaf: bool = True) -> Any:
    """A nest of `func`'s results at each place of some nests.

    Args:
        func: Takes a leaf of each.
        *structures: Nests of one structure.
        none_is_leaf: If false, a place where all have None stays None, without a call.
    """

    def apply(*leaves: Any) -> Any:
        return func(*leaves) if none_is_leaf or any(x is not None for x in leaves) else None

    return nest.map_structure(apply, *structures)


def map_structure_up_to(shallow_structure: Any, func: Callable[..., Any], *structures: Any) -> Any:
    """`func` of what each of `structures` has where `shallow_structure` has a leaf.

    Args:
        shallow_structure: A nest that is the top of each of the others.
        func: Takes a part of each, which may itself be a nest.
        *structures: The nests.
    """
    return map_nest(lambda _, *parts: func(*parts), shallow_structure, *structures)


def traverse(func: Callable[[Any], Any], structure: Any, top_down: bool = True) -> Any:
    """A copy of `structure` in which each part, nested or not, is replaced with `func(part)`.

    Args:
        func: Gives None to keep a part.
        structure: A nest: lists, tuples and dicts to any depth, or one leaf.
        top_down: Whether a part comes before its items, which are skipped if it is replaced.
    """
    if not callable(func):
        raise DTypeError(f"traverse takes a function first, got {func!r:.60}")
    result = func(structure) if top_down else None
    if result is None and is_nested(structure):
        items = {key: traverse(func, structure[key], top_down) for key in _keys(structure)}
        structure = nest.rebuilt(structure, [items[key] for key in nest.keys_of(structure)])
    if not top_down:
        result = func(structure)
    return structure if result is None else None if result is MAP_TO_NONE else result


def _is_shape(value: Any) -> bool:
    return not isinstance(value, dict) and all(isinstance(size, int | None) for size in value)


def map_shape_structure(func: Callable[..., Any], structure: Any) -> Any:
    """`func` of each shape in a `structure`.

    Args:
        func: A function of one shape.
        structure: A nest in which each tuple or list of sizes counts as a leaf.
    """
    return map_nest(func, structure, is_leaf=_is_shape)


def lists_to_tuples(structure: Any) -> Any:
    """The `structure`, with a tuple for each list.

    Args:
        structure: A nest: lists, tuples and dicts to any depth, or one leaf.
    """
    return convert_sequences(structure, tuple)


def assert_same_structure(a: Any, b: Any, check_types: bool | None = None) -> None:
    """Raises unless `a` and `b` have the same types, lengths and keys at every level.

    Args:
        a: A nest.
        b: Another.
        check_types: False lets a list stand for a tuple, and one kind of dict for another.
    """
    nest.assert_same_structure(a, b, check_types is not False)


def assert_same_paths(a: Any, b: Any) -> None:
    """Raises unless the same keys lead to leaves in `a` and in `b`.

    Args:
        a: A nest.
        b: Another.
    """
    first, second = ({path for path, _ in flatten_with_path(x)} for x in (a, b))
    if first != second:
        raise ArgumentError(f"only one of the structures has {list(first ^ second)}")


_export(__name__)
