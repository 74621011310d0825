"""Finds the option that made a function fail. Calls that succeed never pay for these checks."""

import inspect
import operator
import reprlib
import typing
from collections.abc import Callable
from typing import Any

from layerkit.core.dim import Dim
from layerkit.core.errors import DTypeError


def _require(condition: bool) -> None:
    if not condition:
        raise TypeError


# For each annotation: its description, and a call that fails on anything else.
_KINDS: dict[Any, tuple[str, Callable[[Any], Any]]] = {
    bool: ("True or False", bool),
    int: ("a whole number", operator.index),
    float: ("one number within the range of a float", lambda value: float(+value)),
    str: ("a string", lambda value: _require(isinstance(value, str))),
    Callable: ("a function", lambda value: _require(callable(value))),
}


def wrong_option(
    name: str, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> DTypeError | None:
    """The error for the first argument that is not of the plain type it is annotated with."""
    signature = inspect.signature(function)
    try:
        given = signature.bind(*args, **kwargs).arguments
    except TypeError:
        return None  # Python's own error says what is missing
    for option, value in given.items():
        annotation = signature.parameters[option].annotation
        for kind, (description, check) in _KINDS.items():
            optional = kind is not Callable and annotation == kind | None
            if not (optional or kind in (annotation, typing.get_origin(annotation))):
                continue
            if (optional and value is None) or isinstance(value, Dim):  # a Dim may be a size
                continue
            try:
                check(value)
            except (TypeError, ValueError, OverflowError):
                return DTypeError(
                    f"{name}: `{option}` must be {description}, got {reprlib.repr(value)}"
                )
    return None
