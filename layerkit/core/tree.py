"""Nests: lists, tuples and dicts within each other. Anything else, None included, is a leaf.

Where a function takes `is_leaf`, a list, tuple or dict for which it is true counts as a leaf too.
That is how shapes and configs are kept whole.
"""

from collections.abc import Callable, Iterable
from typing import Any

from layerkit.core.errors import ArgumentError

Path = tuple[Any, ...]  # the keys and indices that lead from the top of a nest to a part of it
IsLeaf = Callable[[Any], bool]

_NESTS = (list, tuple, dict)


def is_nest(value: object) -> bool:
    return isinstance(value, _NESTS)


def children(nest: Any) -> list[tuple[Any, Any]]:
    """The key or index of each item at the top of a nest, with the item."""
    return list(nest.items() if isinstance(nest, dict) else enumerate(nest))


def sorted_keys(nest: Any) -> list[Any]:
    """A sequence's indices, or a dict's keys in the order in which Keras numbers its items."""
    return sorted(nest, key=str) if isinstance(nest, dict) else list(range(len(nest)))


def rebuild(nest: Any, items: list[Any]) -> Any:
    """A list, tuple, named tuple or dict like `nest`, with these items at its top."""
    if isinstance(nest, list):
        return items
    if isinstance(nest, dict):
        return dict(zip(nest, items))
    # Named tuples have no base class of their own to test for.
    return type(nest)(*items) if hasattr(nest, "_fields") else tuple(items)


def flatten(nest: Any, is_leaf: IsLeaf | None = None) -> list[Any]:
    """The leaves, with a dict's in the order of insertion."""
    if not isinstance(nest, _NESTS) or (is_leaf and is_leaf(nest)):
        return [nest]
    leaves = []
    for item in nest.values() if isinstance(nest, dict) else nest:
        if isinstance(item, _NESTS):
            leaves += flatten(item, is_leaf)
        else:
            leaves.append(item)
    return leaves


def sorted_leaves(nest: Any) -> list[Any]:
    """The leaves, with a dict's in the order of `sorted_keys`."""
    if not isinstance(nest, _NESTS):
        return [nest]
    items = [nest[key] for key in sorted_keys(nest)] if isinstance(nest, dict) else nest
    return [leaf for item in items for leaf in sorted_leaves(item)]


def flatten_with_paths(nest: Any, is_leaf: IsLeaf | None = None) -> list[tuple[Path, Any]]:
    """Each leaf's path and the leaf, in the order of `flatten`."""
    if not isinstance(nest, _NESTS) or (is_leaf and is_leaf(nest)):
        return [((), nest)]
    return [
        ((key, *path), leaf)
        for key, item in children(nest)
        for path, leaf in flatten_with_paths(item, is_leaf)
    ]


def pack_like(nest: Any, leaves: Iterable[Any], is_leaf: IsLeaf | None = None) -> Any:
    """The inverse of `flatten`."""
    remaining = iter(leaves)
    return _map_one(lambda _: next(remaining), nest, is_leaf)


def map_nest(
    function: Callable[..., Any], nest: Any, *others: Any, is_leaf: IsLeaf | None = None
) -> Any:
    """Applies `function` to the leaves at each place. Dicts are matched by key.

    `nest` alone decides where the leaves are: the `others` may go on deeper.
    """
    if not isinstance(nest, _NESTS) or (is_leaf and is_leaf(nest)):
        return function(nest, *others)
    if not others:
        return _map_one(function, nest, is_leaf)
    for other in others:
        if not isinstance(other, _NESTS) or _top_level(other) != _top_level(nest):
            raise ArgumentError(f"expected {describe(nest)}, got {describe(other)}")
    rows: Iterable[Iterable[Any]] = (
        ([each[key] for each in (nest, *others)] for key in nest)
        if isinstance(nest, dict)
        else zip(nest, *others)
    )
    return rebuild(nest, [map_nest(function, *row, is_leaf=is_leaf) for row in rows])


def _map_one(function: Callable[[Any], Any], nest: Any, is_leaf: IsLeaf | None) -> Any:
    if not isinstance(nest, _NESTS) or (is_leaf and is_leaf(nest)):
        return function(nest)
    if isinstance(nest, dict):
        return {key: _map_one(function, item, is_leaf) for key, item in nest.items()}
    return rebuild(nest, [_map_one(function, item, is_leaf) for item in nest])


def map_with_paths(
    function: Callable[[Path, Any], Any], nest: Any, is_leaf: IsLeaf | None = None
) -> Any:
    """`map_nest` for a `function` that takes a leaf's path and the leaf."""
    pairs = flatten_with_paths(nest, is_leaf)
    return pack_like(nest, [function(path, leaf) for path, leaf in pairs], is_leaf)


def convert_sequences(
    nest: Any, kind: type[list[Any] | tuple[Any, ...]], is_leaf: IsLeaf | None = None
) -> Any:
    """The same nest with each of its lists and tuples as a `kind`."""
    if not isinstance(nest, _NESTS) or (is_leaf and is_leaf(nest)):
        return nest
    items = [convert_sequences(item, kind, is_leaf) for _, item in children(nest)]
    return dict(zip(nest, items)) if isinstance(nest, dict) else kind(items)


def _top_level(nest: Any) -> Any:
    return nest.keys() if isinstance(nest, dict) else len(nest)


def describe(nest: Any) -> str:
    """The top of a nest in words, for an error message."""
    if isinstance(nest, dict):
        return f"a dict with keys {list(nest)}"
    return f"a {type(nest).__name__} of {len(nest)}" if is_nest(nest) else "a single value"
