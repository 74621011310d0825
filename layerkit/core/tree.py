"""Nests: lists, tuples and dicts within each other. Anything else, None included, is a leaf."""

from collections.abc import Callable, Iterable
from typing import Any

from layerkit.core.errors import ArgumentError

_NESTS = (list, tuple, dict)


def is_nest(value: object) -> bool:
    return isinstance(value, _NESTS)


def flatten(nest: Any) -> list[Any]:
    """The leaves, with a dict's in the order of insertion."""
    if not isinstance(nest, _NESTS):
        return [nest]
    leaves = []
    for item in nest.values() if isinstance(nest, dict) else nest:
        if isinstance(item, _NESTS):
            leaves += flatten(item)
        else:
            leaves.append(item)
    return leaves


def _like(sequence: Any, items: list[Any]) -> Any:
    if isinstance(sequence, list):
        return items
    return type(sequence)(*items) if hasattr(sequence, "_fields") else tuple(items)


def map_nest(function: Callable[..., Any], nest: Any, *others: Any) -> Any:
    """Applies `function` to the leaves at each place. Dicts are matched by key."""
    if not isinstance(nest, _NESTS):
        return function(nest, *others)
    for other in others:
        if not is_nest(other) or _outline(other) != _outline(nest):
            raise ArgumentError(f"expected {describe(nest)}, got {describe(other)}")
    if isinstance(nest, dict):
        return {key: map_nest(function, nest[key], *[o[key] for o in others]) for key in nest}
    return _like(nest, [map_nest(function, *items) for items in zip(nest, *others)])


def pack_like(nest: Any, leaves: Iterable[Any]) -> Any:
    """The inverse of `flatten`."""
    remaining = iter(leaves)
    return map_nest(lambda _: next(remaining), nest)


def _outline(nest: Any) -> Any:
    return nest.keys() if isinstance(nest, dict) else len(nest)


def describe(nest: Any) -> str:
    if isinstance(nest, dict):
        return f"a dict with keys {list(nest)}"
    return f"a {type(nest).__name__} of {len(nest)}" if is_nest(nest) else "a single value"
