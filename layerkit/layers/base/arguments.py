"""Checks on the arguments of layers' constructors."""

import functools
import inspect
import numbers
from collections.abc import Collection
from typing import Any, NoReturn

from layerkit.core.errors import ArgumentError, DTypeError, UnsupportedError
from layerkit.core.symbolic import SymbolicTensor


def whole_number(value: Any, name: str, least: int = 1) -> int:
    is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not is_whole or value < least:
        error = ArgumentError if is_whole else DTypeError
        raise error(f"`{name}` must be a whole number from {least} up, got {value!r}")
    return int(value)


def number_in(value: Any, name: str, low: float = 0, high: float = float("inf")) -> float:
    if not isinstance(value, numbers.Real) or not low <= float(value) <= high:
        limits = f"from {low} " + ("up" if high == float("inf") else f"to {high}")
        raise ArgumentError(f"`{name}` must be a number {limits}, got {value!r}")
    return float(value)


def flag(value: Any, name: str) -> bool:
    if isinstance(value, str | bytes):  # from a command line or a file, where "False" is true
        raise ArgumentError(f"`{name}` must be True or False, got the text {value!r}")
    return bool(value)


@functools.cache
def _flags_of(init: Any) -> dict[str, int]:
    """The parameters that are true or false by default, with their places after `self`."""
    parameters = list(inspect.signature(init).parameters.values())[1:]
    return {p.name: place for place, p in enumerate(parameters) if type(p.default) is bool}


def check_flags(cls: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    """Refuses text for any option of a built-in constructor that is true or false."""
    for name, place in _flags_of(cls.__init__).items():
        flag(args[place] if place < len(args) else kwargs.get(name), name)


def refuse_input(cls: type, first: Any) -> None:
    """For `Flatten(x)` in place of `Flatten()(x)`. `first` is a constructor's first argument."""
    tensor = first[0] if isinstance(first, list | tuple) and first else first
    if type(tensor) is SymbolicTensor and tensor.ndim > 1:
        raise DTypeError(
            f"{cls.__name__} takes its options first, but got a tensor of shape {tensor.shape}. "
            f"Make the layer and then call it: {cls.__name__}(...)(x)."
        )


def refuse_unknown(cls: Any, names: Collection[str]) -> NoReturn:
    import difflib

    known = inspect.signature(cls.__init__).parameters
    near = [match for name in names for match in difflib.get_close_matches(name, known, 1, 0.7)]
    raise ArgumentError(
        f"{cls.__name__} has no argument {', '.join(map(repr, names))}"
        + (f". Did you mean {', '.join(map(repr, near))}?" if near else "")
    )


def refuse_quantization(kwargs: dict[str, Any]) -> None:
    """Takes out Keras's options for quantization, which may only be unset."""
    for name in ("quantization_config", "gptq_unpacked_column_size"):
        if kwargs.pop(name, None):
            raise UnsupportedError(f"`{name}` is not supported: weights are plain floats")
