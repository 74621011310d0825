"""Lists, tuples and mappings within each other. A mapping's values are taken by sorted key."""

import collections
from collections.abc import Callable, Iterator, Mapping, MappingView, Sequence
from typing import Any

from layerkit.core.errors import ArgumentError, DTypeError
from layerkit.core.exports import export as _export
from layerkit.core.functions import rules_for
from layerkit.core.tensor_shape import TensorShape
from layerkit.core.validation import refuse

__all__ = ["assert_same_structure", "flatten", "is_nested", "map_structure", "pack_sequence_as"]

_NESTS = (list, tuple, collections.deque, Mapping, MappingView)


def is_nested(seq: Any) -> bool:
    """Whether `seq` is a list, a tuple, a deque, a mapping or a view of one. A shape is not."""
    return isinstance(seq, _NESTS) and not isinstance(seq, TensorShape)


def _indexable(nest: Any) -> Any:
    return list(nest) if isinstance(nest, MappingView) else nest  # type: ignore[call-overload]


def keys_of(nest: Any) -> Sequence[Any]:
    if not isinstance(nest, Mapping):
        return range(len(nest))
    try:
        return sorted(nest)
    except TypeError:
        raise DTypeError(f"a nest's keys must be sortable, got {list(nest)!r:.80}") from None


def rebuilt(nest: Any, items: list[Any]) -> Any:
    """A nest of the same type, with these items in the order of `keys_of`."""
    if not isinstance(nest, Mapping):
        return type(nest)(*items) if hasattr(nest, "_fields") else type(nest)(items)
    by_key = dict(zip(keys_of(nest), items))
    ordered = {key: by_key[key] for key in nest}
    if isinstance(nest, collections.defaultdict):
        return collections.defaultdict(nest.default_factory, ordered)
    return type(nest)(ordered)  # type: ignore[call-arg]


def flatten(structure: Any, expand_composites: bool = False) -> list[Any]:
    """The leaves of a `structure`. With `expand_composites`, none may be ragged or sparse."""
    if is_nested(structure := _indexable(structure)):
        parts = (flatten(structure[key], expand_composites) for key in keys_of(structure))
        return [leaf for part in parts for leaf in part]
    if expand_composites and rules_for(structure) and hasattr(structure, "values"):
        refuse("expand_composites", True, "take a ragged or sparse tensor's parts by name")
    return [structure]


def pack_sequence_as(
    structure: Any, flat_sequence: Sequence[Any], expand_composites: bool = False
) -> Any:
    """A nest like `structure`, with the leaves of `flat_sequence`: the inverse of `flatten`."""
    if (count := len(flatten(structure, expand_composites))) != len(flat_sequence):
        raise ArgumentError(f"the structure has {count} leaves, but got {len(flat_sequence)}")
    return _packed(structure, iter(flat_sequence))


def _packed(nest: Any, leaves: Iterator[Any]) -> Any:
    if not is_nested(nest := _indexable(nest)):
        return next(leaves)
    return rebuilt(nest, [_packed(nest[key], leaves) for key in keys_of(nest)])


def assert_same_structure(
    nest1: Any, nest2: Any, check_types: bool = True, expand_composites: bool = False
) -> None:
    """Raises unless `nest1` and `nest2` have the same lengths and keys at every level.

    With `check_types`, a list does not match a tuple. For `expand_composites`, see `flatten`.
    """
    nest1, nest2 = _indexable(nest1), _indexable(nest2)
    both = f"{nest1!r:.200} and {nest2!r:.200}" if is_nested(nest1) != is_nested(nest2) else None
    if both is not None:
        raise ArgumentError(f"the structures differ, in that only one is nested: {both}")
    if not is_nested(nest1):
        flatten([nest1, nest2], expand_composites)
        return
    if check_types and _kind(nest1) != _kind(nest2):
        raise DTypeError(f"the structures differ, with a {_kind(nest1)} and a {_kind(nest2)}")
    keys, others = list(keys_of(nest1)), list(keys_of(nest2))
    if keys != others:
        raise ArgumentError(f"the structures differ, with the keys {keys} and {others}")
    for key in keys:
        assert_same_structure(nest1[key], nest2[key], check_types, expand_composites)


def _kind(nest: Any) -> str:
    return "mapping" if isinstance(nest, Mapping) else type(nest).__name__


def map_structure(
    func: Callable[..., Any],
    *structure: Any,
    check_types: bool = True,
    expand_composites: bool = False,
) -> Any:
    """A nest of `func`'s results for the leaves at each place of one `structure` or several.

    For `check_types` and `expand_composites`, see `assert_same_structure`.
    """
    if not callable(func):
        raise DTypeError(f"map_structure takes a function first, got {func!r:.60}")
    if not structure:
        raise ArgumentError("map_structure needs at least one structure")
    for other in structure[1:]:
        assert_same_structure(structure[0], other, check_types)
    rows = zip(*[flatten(each, expand_composites) for each in structure])
    return _packed(structure[0], iter([func(*row) for row in rows]))


_export(__name__)
