"""Text, bytes, paths and sizes, in the form that a caller wants."""

import numbers
import os
from typing import Any

import numpy as np

from layerkit.core.errors import DTypeError

bytes_or_text_types = (bytes, str)
integral_types = (numbers.Integral, np.integer)
real_types = (numbers.Real, np.integer, np.floating)
complex_types = (numbers.Complex, np.number)


def _checked(value: Any) -> Any:
    if not isinstance(value, str | bytes | bytearray):
        raise DTypeError(f"expected text or bytes, got {value!r:.60}")
    return value


def as_bytes(bytes_or_text: str | bytes | bytearray, encoding: str = "utf-8") -> bytes:
    """`bytes_or_text` as bytes, with text in this `encoding`."""
    value = _checked(bytes_or_text)
    return value.encode(encoding) if isinstance(value, str) else bytes(value)


def as_text(bytes_or_text: str | bytes, encoding: str = "utf-8") -> str:
    """`bytes_or_text` as a `str`, with bytes read in this `encoding`."""
    value = _checked(bytes_or_text)
    return value if isinstance(value, str) else str(value, encoding)


def as_str_any(value: Any, encoding: str = "utf-8") -> str:
    """`str(value)`, except that bytes are decoded from this `encoding`."""
    return as_text(value, encoding) if isinstance(value, bytes) else str(value)


def path_to_str(path: Any) -> Any:
    """The text of a `path` that is a `pathlib.Path` or the like. Anything else stays as it is."""
    return os.fsdecode(path) if isinstance(path, os.PathLike) else path


def dimension_value(dimension: int | None) -> int | None:
    """The size of a `dimension`, which is already a number or None."""
    return dimension


def dimension_at_index(shape: Any, index: int) -> Any:
    """The size of a `shape` along the axis `index`, or None if it is not known."""
    return shape[index]
