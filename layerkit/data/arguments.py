"""Checks of the arguments that pipelines, preprocessing layers and utilities share."""

import operator
from collections.abc import Collection
from typing import Any, TypeVar

from layerkit.core.errors import ArgumentError, UnsupportedError

T = TypeVar("T")


def whole_number(name: str, value: Any, least: int | None = 1) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise ArgumentError(f"{name} must be a whole number, got {value!r:.60}")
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


def is_channels_first(data_format: str | None) -> bool:
    one_of("data_format", data_format, (None, "channels_last", "channels_first"))
    return data_format == "channels_first"
