"""Bytes as numbers, as base64, and compressed."""

import base64
import binascii
import zlib
from typing import Any

import numpy as np

from layerkit.core.conversion import as_tensor
from layerkit.core.dtype_objects import DType
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.validation import one_of, whole_number
from layerkit.ops.strings.string_tensor import as_bytes
from layerkit.tf_ops.conversion import dtype_name
from layerkit.tf_ops.publishing import published
from layerkit.tf_ops.strings.mapping import is_symbolic_text, map_strings

_MOST_DECOMPRESSED_BYTES = 2**31


@published("io.decode_raw")
def decode_raw(
    input_bytes: Any,
    out_type: Any,
    little_endian: bool = True,
    fixed_length: int | None = None,
    name: str | None = None,
) -> Any:
    """The numbers that each string's bytes are, along a new last axis.

    The strings must be of one length, or are cut or padded with zeros to `fixed_length` bytes.
    """
    dtype = dtype_name(out_type)
    if not (width := DType(dtype).size):
        raise DTypeError(f"decode_raw gives numbers, not {dtype}")
    length = None if fixed_length is None else whole_number("fixed_length", fixed_length)
    if is_symbolic_text(input_bytes):
        return SymbolicTensor((*input_bytes._spec.shape, length and length // width), dtype)
    array = as_bytes(input_bytes)
    items = [x[:length].ljust(length or 0, b"\0") for x in array.ravel().tolist()]
    lengths = set(map(len, items)) or {length or 0}
    if len(lengths) > 1 or max(lengths) % width:
        raise ShapeError(
            f"expected strings of one length that is a multiple of {width}, got lengths "
            f"{sorted(lengths)[:5]}. fixed_length cuts or pads them."
        )
    stored = np.dtype(dtype).newbyteorder("<" if little_endian else ">")
    numbers = np.frombuffer(b"".join(items), stored).astype(dtype)
    return as_tensor(numbers.reshape(*array.shape, max(lengths) // width))


@published("io.encode_base64")
def encode_base64(input: Any, pad: bool = False, name: str | None = None) -> Any:
    """Each string in the base64 of URLs, with "-" and "_". With `pad`, it may end in "="."""
    return map_strings(lambda x: base64.urlsafe_b64encode(x).rstrip(b"" if pad else b"="), input)


def _from_base64(data: bytes) -> bytes:
    try:
        return base64.b64decode(data + b"=" * (-len(data) % 4), b"-_", validate=True)
    except binascii.Error as error:
        raise ArgumentError(f"{data!r:.60} is not base64: {error}") from None


@published("io.decode_base64")
def decode_base64(input: Any, name: str | None = None) -> Any:
    """The inverse of `encode_base64`."""
    return map_strings(_from_base64, input)


@published("io.decode_compressed")
def decode_compressed(bytes: Any, compression_type: str = "", name: str | None = None) -> Any:
    """Each string unpacked from "ZLIB" or "GZIP", to at most 2 GB. With "" it stays as it is."""
    one_of("compression_type", compression_type, ("", "ZLIB", "GZIP"))

    def unpacked(data: Any) -> Any:
        reader = zlib.decompressobj(zlib.MAX_WBITS + 16 * (compression_type == "GZIP"))
        try:
            result = reader.decompress(data, _MOST_DECOMPRESSED_BYTES)
        except zlib.error as error:
            raise ArgumentError(f"{data!r:.40} is not {compression_type} data: {error}") from None
        if not reader.eof or reader.unused_data:
            raise ArgumentError(f"expected one whole {compression_type} stream of at most 2 GB")
        return result

    return map_strings(unpacked if compression_type else lambda data: data, bytes)
