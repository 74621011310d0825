"""Changing, measuring and cutting strings."""

from collections.abc import Callable
from typing import Any

import numpy as np

from layerkit.core.dtypes import STRING
from layerkit.core.errors import DTypeError, OutOfRangeError, ShapeError
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.validation import as_int, one_of
from layerkit.ops.numpy.elementwise import broadcast_shapes
from layerkit.ops.sparse.ragged_tensor import RaggedTensor
from layerkit.ops.strings.string_tensor import as_bytes
from layerkit.tf_ops.conversion import operand
from layerkit.tf_ops.publishing import published
from layerkit.tf_ops.strings.mapping import map_strings, map_to_rows, one_string, tensor_of

_UNITS = ("BYTE", "UTF8_CHAR")
_CONTINUATIONS = bytes(range(0x80, 0xC0))


def _as_text(function: Callable[[str], str]) -> Callable[[bytes], bytes]:
    return lambda x: function(x.decode(errors="surrogateescape")).encode(errors="surrogateescape")


@published("strings.lower")
def lower(input: Any, encoding: str = "", name: str | None = None) -> Any:
    """Each string in lower case: ASCII's letters, or with `encoding="utf-8"` all."""
    is_unicode = one_of("encoding", encoding, ("", "utf-8"))
    return map_strings(_as_text(str.lower) if is_unicode else bytes.lower, input)


@published("strings.upper")
def upper(input: Any, encoding: str = "", name: str | None = None) -> Any:
    """Each string in upper case: ASCII's letters, or with `encoding="utf-8"` all."""
    is_unicode = one_of("encoding", encoding, ("", "utf-8"))
    return map_strings(_as_text(str.upper) if is_unicode else bytes.upper, input)


@published("strings.strip")
def strip(input: Any, name: str | None = None) -> Any:
    """Each string without ASCII's white space at its ends."""
    return map_strings(bytes.strip, input)


@published("strings.length")
def length(input: Any, unit: str = "BYTE", name: str | None = None) -> Any:
    """The int32 length of each string, in bytes or with `unit="UTF8_CHAR"` in characters."""
    uncounted = b"" if one_of("unit", unit, _UNITS) == "BYTE" else _CONTINUATIONS
    return map_strings(lambda data: len(data.translate(None, uncounted)), input, "int32")


def _part(data: Any, start: int, count: int) -> Any:
    if abs(start) > len(data):
        raise OutOfRangeError(f"substr: pos {start} is outside the string {data!r:.60}")
    start += len(data) * (start < 0)
    return data[start : None if count < 0 else start + count]


def _characters(data: bytes, start: int, count: int) -> bytes:
    return _as_text(lambda text: _part(text, start, count))(data)


@published("strings.substr")
def substr(input: Any, pos: Any, len: Any, unit: str = "BYTE", name: str | None = None) -> Any:
    """Up to `len` bytes or characters (see `length`) of each string, from `pos`.

    A negative `pos` counts from the end, and a negative `len` takes the rest. All three broadcast.
    """
    cut = _part if one_of("unit", unit, _UNITS) == "BYTE" else _characters
    pos, len = operand(pos), operand(len)
    if not (pos.dtype.is_integer and len.dtype.is_integer):
        raise DTypeError(f"substr: pos and len must be integers, got {pos.dtype} and {len.dtype}")
    if isinstance(input, RaggedTensor):
        if pos.ndim or len.ndim:
            raise ShapeError("substr: with a ragged tensor, pos and len must be scalars")
        return input.with_flat_values(substr(input.flat_values, pos, len, unit))
    x = operand(input)
    own = x._spec.shape if type(x) is SymbolicTensor else x.shape
    shape = broadcast_shapes(broadcast_shapes(own, pos._spec.shape), len._spec.shape)
    if SymbolicTensor in map(type, (x, pos, len)):
        return SymbolicTensor(shape, STRING)
    columns = (each.ravel().tolist() for each in np.broadcast_arrays(as_bytes(x), pos, len))
    return tensor_of(list(map(cut, *columns)), STRING, shape)


@published("strings.split")
def split(input: Any, sep: Any = None, maxsplit: int = -1, name: str | None = None) -> Any:
    """The parts of each string between `sep`s or runs of white space, along a new ragged axis.

    Each string is cut at most `maxsplit` times, unless that is negative. A scalar gives a vector.
    """
    separator = None if sep is None else one_string(sep, "sep") or None
    most = as_int(maxsplit, "maxsplit")
    return map_to_rows(lambda data: data.split(separator, most), input)


@published("strings.bytes_split")
def bytes_split(input: Any, name: str | None = None) -> Any:
    """The bytes of each string, as strings along a new ragged axis."""
    return map_to_rows(lambda data: [data[i : i + 1] for i in range(len(data))], input)
