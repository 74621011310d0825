"""Checks on the axes, shapes and options that users give."""

import functools
import operator
from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar, cast

from layerkit.core.dim import Dim, Shape, Size, is_known, public_shape
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError, UnsupportedError
from layerkit.core.settings import image_data_format
from layerkit.core.symbolic import SymbolicTensor

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

_MOST_PIECES = 2**24


def as_int(value: Any, what: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        if type(value) is Dim:
            raise
        raise DTypeError(f"{what} must be a whole number, got {value!r}") from None


def as_positive(value: Any, what: str) -> int:
    if (number := as_int(value, what)) < 1:
        raise ArgumentError(f"{what} must be at least 1, got {number}")
    return number


def as_count(value: Any, what: str) -> int:
    """A number of separate tensors or steps, for a loop in Python."""
    if (count := as_int(value, what)) > _MOST_PIECES:
        raise ShapeError(f"{what} can be at most {_MOST_PIECES:,}, got {count:,}")
    return count


def as_size(value: Any, what: str = "a size") -> Size:
    if value is None:
        raise ShapeError(
            f"{what} cannot be None. Use ops.shape(x)[axis] for an unknown size, or -1."
        )
    if type(value) is SymbolicTensor and not value.ndim:
        return value.as_sizes()
    return value if type(value) in (int, Dim) else as_int(value, what)


def as_sizes(values: Any, what: str = "a size") -> Shape:
    """One size or several, as a tuple of ints and Dims."""
    if type(values) not in (tuple, list):
        if hasattr(values, "tolist"):
            if values.ndim > 1:
                raise ShapeError(f"expected {what} or a list of them, got shape {values.shape}")
            values = values.as_sizes() if type(values) is SymbolicTensor else values.tolist()
        values = tuple(values) if isinstance(values, Iterable) else (values,)
    return tuple([size if type(size) is int else as_size(size, what) for size in values])


def per_axis(value: Any, axes: int, what: str, least: int = 1) -> tuple[int, ...]:
    """A whole number for each axis, from one for all of them or from a list."""
    values = as_sizes(value, what)
    if len(values) not in (1, axes) or min(values) < least:
        raise ArgumentError(
            f"{what} must be one whole number or {axes}, from {least} up; got {value}"
        )
    return (values * axes)[:axes]


def check_shape(shape: Shape) -> Shape:
    if any(is_known(size) and size < 0 for size in shape) or len(shape) > 32:
        raise ShapeError(f"a shape has up to 32 sizes, none negative; got {public_shape(shape)}")
    return shape


def as_axis(axis: Any, rank: int) -> int:
    """The axis counted from the front."""
    index = axis if type(axis) is int else as_int(axis, "an axis")
    if not -rank <= index < rank:
        raise ShapeError(f"axis {index} is out of range for a tensor of rank {rank}")
    return index % rank


def as_axes(axes: Any, rank: int) -> tuple[int, ...]:
    """One axis, several, or None for all, each counted from the front."""
    if axes is None:
        return tuple(range(rank))
    if type(axes) is int:
        return (as_axis(axes, rank),)
    found = tuple([as_axis(axis, rank) for axis in as_sizes(axes, "an axis")])
    if len(set(found)) != len(found):
        raise ShapeError(f"an axis is repeated in {axes}")
    return found


def check_choice(value: Any, choices: Iterable[Any], what: str) -> None:
    if not any(type(value) is type(choice) and value == choice for choice in choices):
        listed = ", ".join(map(repr, choices))
        raise ArgumentError(f"{what} must be one of {listed}; got {value!r}")


def is_several(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or bool(getattr(value, "ndim", 0))


def whole_number(name: str, value: Any, least: int | None = 1) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise DTypeError(f"{name} must be a whole number, got {value!r:.60}")
    number = operator.index(value)
    if least is not None and number < least:
        raise ArgumentError(f"{name} must be at least {least}, got {number}")
    return number


def one_of(name: str, value: T, choices: Collection[Any]) -> T:
    if value not in list(choices):
        listed = ", ".join(map(repr, choices))
        raise ArgumentError(f"{name} must be one of {listed}; got {value!r:.60}")
    return value


def refuse(name: str, value: Any, way_out: str) -> None:
    """For an option of Keras or tf.data that layerkit takes only when it is off."""
    if value:
        raise UnsupportedError(f"{name}={value!r:.60} is not supported: {way_out}")


def data_format_of(value: Any) -> str:
    """A layout of images. None stands for that of `config.image_data_format`."""
    if value is None:
        return image_data_format()
    if value not in ("channels_last", "channels_first"):
        raise ArgumentError(
            f"`data_format` must be 'channels_last' or 'channels_first', got {value!r:.60}"
        )
    return value


def is_channels_first(data_format: str | None) -> bool:
    return data_format_of(data_format) == "channels_first"


def name_may_come_first(*others: str) -> Callable[[F], F]:
    """Lets a method also take Keras 2's order of arguments: a name, and then these."""

    def decorate(method: F) -> F:
        @functools.wraps(method)
        def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
            if args and isinstance(args[0], str) and len(args) <= 1 + len(others):
                return method(self, **dict(zip(("name", *others), args)), **kwargs)
            return method(self, *args, **kwargs)

        return cast(F, wrapper)

    return decorate
