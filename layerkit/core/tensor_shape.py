"""What `tensor.shape` gives: a tuple, with the methods of TensorFlow's `TensorShape`."""

import math
import operator
from collections.abc import Iterable
from typing import Any, NoReturn

from layerkit.core.errors import DTypeError, ShapeError

_new, _item, _equal = tuple.__new__, tuple.__getitem__, tuple.__eq__


class TensorShape(tuple[Any, ...]):
    """A tuple of sizes, with None for each unknown one. It prints and pickles as a plain tuple.

    Args:
        dims: The sizes, one size, or None for a shape of unknown rank.
    """

    __slots__ = ()

    def __new__(cls, dims: Any) -> "TensorShape":
        if isinstance(dims, TensorShape):
            return dims
        if dims is None:
            return _UNKNOWN_RANK
        several = isinstance(dims, Iterable) and getattr(dims, "ndim", 1) != 0
        return _new(TensorShape, map(_checked, dims if several else [dims]))

    __hash__ = tuple.__hash__

    def __eq__(self, other: object) -> bool:
        return _equal(self, tuple(other) if isinstance(other, list) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __getitem__(self, key: Any) -> Any:
        return _new(TensorShape, _item(self, key)) if type(key) is slice else _item(self, key)

    def __add__(self, other: Any) -> Any:
        if other is _UNKNOWN_RANK:
            return other
        is_shape = isinstance(other, list | tuple)
        return _new(TensorShape, (*self, *other)) if is_shape else NotImplemented

    def __radd__(self, other: Any) -> Any:
        if isinstance(other, list):  # `sizes += x.shape` must leave a list
            return [*other, *self]
        return _new(TensorShape, (*other, *self)) if isinstance(other, tuple) else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)

    def __deepcopy__(self, memo: Any = None) -> "TensorShape":
        return self

    __copy__ = __deepcopy__

    @property
    def rank(self) -> int | None:
        """The number of axes, or None if that is unknown."""
        return len(self)

    @property
    def ndims(self) -> int | None:
        """The same as `rank`."""
        return self.rank

    @property
    def dims(self) -> list[Any] | None:
        """The sizes as a list, or None if the rank is unknown."""
        return None if self.rank is None else list(self)

    def as_list(self) -> list[Any]:
        """The sizes as a list."""
        return list(self)

    def is_fully_defined(self) -> bool:
        """Whether every size is known."""
        return self.rank is not None and all(isinstance(size, int) for size in self)

    def num_elements(self) -> int | None:
        """The product of the sizes, or None if one is unknown."""
        return math.prod(self) if self.is_fully_defined() else None

    def concatenate(self, other: Any) -> "TensorShape":
        """These sizes, and then those of `other`."""
        return self + TensorShape(other)

    def is_compatible_with(self, other: Any) -> bool:
        """Whether one tensor could have both shapes."""
        other = TensorShape(other)
        if self.rank is None or other.rank is None:
            return True
        return len(self) == len(other) and all(
            a == b or not (isinstance(a, int) and isinstance(b, int)) for a, b in zip(self, other)
        )

    def is_subtype_of(self, other: Any) -> bool:
        """Whether every tensor of this shape also has the shape `other`."""
        return self.most_specific_compatible_shape(other) == TensorShape(other)

    def merge_with(self, other: Any) -> "TensorShape":
        """The shape with all that either says. It raises if the two disagree."""
        self.assert_is_compatible_with(other := TensorShape(other))
        if self.rank is None or other.rank is None:
            return other if self.rank is None else self
        return _new(TensorShape, (a if isinstance(a, int) else b for a, b in zip(self, other)))

    def most_specific_compatible_shape(self, other: Any) -> "TensorShape":
        """The shape with only what both say."""
        other = TensorShape(other)
        if self.rank is None or self.rank != other.rank:
            return _UNKNOWN_RANK
        return _new(TensorShape, (a if a == b else None for a, b in zip(self, other)))

    def with_rank(self, rank: int) -> "TensorShape":
        """This shape, which must have `rank` axes."""
        return self.merge_with([None] * rank)

    def with_rank_at_least(self, rank: int) -> "TensorShape":
        """This shape, which must have `rank` axes or more."""
        if self.rank is not None and self.rank < rank:
            raise ShapeError(f"expected a shape of rank {rank} or more, got {self}")
        return self

    def with_rank_at_most(self, rank: int) -> "TensorShape":
        """This shape, which must have `rank` axes or fewer."""
        if self.rank is not None and self.rank > rank:
            raise ShapeError(f"expected a shape of rank {rank} or less, got {self}")
        return self

    def assert_is_compatible_with(self, other: Any) -> None:
        """Raises unless one tensor could have both shapes."""
        if not self.is_compatible_with(other):
            raise ShapeError(f"the shapes {self} and {TensorShape(other)} do not agree")

    def assert_has_rank(self, rank: int) -> None:
        """Raises unless the shape can have `rank` axes."""
        self.with_rank(rank)

    def assert_same_rank(self, other: Any) -> None:
        """Raises unless the shapes can have the same number of axes."""
        if (rank := TensorShape(other).rank) is not None:
            self.with_rank(rank)

    def assert_is_fully_defined(self) -> None:
        """Raises unless every size is known."""
        if not self.is_fully_defined():
            raise ShapeError(f"expected a shape with every size known, got {self}")


class _UnknownRank(TensorShape):
    __slots__ = ()
    __hash__ = object.__hash__
    rank = None

    def _refuse(self) -> NoReturn:
        raise ShapeError("a shape of unknown rank has no length and no sizes")

    __len__ = __iter__ = _refuse

    def __bool__(self) -> bool:
        return False

    def __eq__(self, other: object) -> bool:
        return other is self or other is None

    def __getitem__(self, key: Any) -> Any:
        return self if type(key) is slice else None

    def __add__(self, other: Any) -> Any:
        return self

    __radd__ = __add__

    def __reduce__(self) -> tuple[Any, ...]:
        return TensorShape, (None,)

    def __repr__(self) -> str:
        return "<unknown>"


_UNKNOWN_RANK = _new(_UnknownRank)


def _checked(size: Any) -> int | None:
    if size is None:
        return None
    try:
        size = operator.index(size)
    except TypeError:
        raise DTypeError(f"a size is a whole number or None, got {size!r:.60}") from None
    if size < 0:
        raise ShapeError(f"a size cannot be negative, got {size}. Use None for an unknown one.")
    return size


def shape_over(sizes: Iterable[Any]) -> TensorShape:
    """A TensorShape of sizes that need no check."""
    return _new(TensorShape, sizes)
