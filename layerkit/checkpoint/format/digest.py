"""zlib's CRC-32, at the speed of memory where the processor can multiply without carries."""

import functools
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

from layerkit.core.tensor import own
from layerkit.native import ffi, lib
from layerkit.native.params import pack_params

_FOLDED_BYTES = 128  # what the kernel leaves of each part
_LEAST_TO_FOLD = 2**15
_LEAST_PART, _MOST_PARTS = 2**21, 8
_ALL_ONES = 0xFFFFFFFF
# Polynomials are bit-reversed, as the CRC is.
_MODULUS, _ONE, _X_TO_THE_EIGHTH = 0xEDB88320, 1 << 31, 1 << 23


def crc32(data: Any, earlier: int = 0) -> int:
    """The same as `zlib.crc32(data, earlier)`, for a flat buffer of bytes."""
    kernel = len(data) >= _LEAST_TO_FOLD and lib.lk_kernel_find(b"crc_fold", b"any")
    if not kernel:
        return zlib.crc32(data, earlier)
    parts = max(1, min(_MOST_PARTS, len(data) // _LEAST_PART))
    size = len(data) // (parts * _FOLDED_BYTES) * _FOLDED_BYTES
    fields = ffi.string(lib.lk_kernel_fields(kernel)).decode()
    params = pack_params(fields, {"parts": parts, "bytes": size, "start": earlier ^ _ALL_ONES})
    plan = lib.lk_plan_new(kernel, params, len(params), 0, 1, 1, [parts * _FOLDED_BYTES])
    folded = plan and lib.lk_run_unary(ffi.gc(plan, lib.lk_plan_free), ffi.from_buffer(data))
    if not folded:  # out of memory, of which zlib needs none
        return zlib.crc32(data, earlier)
    remains, digest = ffi.buffer(own(folded), parts * _FOLDED_BYTES), 0
    for at in range(0, len(remains), _FOLDED_BYTES):
        digest = _joined(digest, zlib.crc32(remains[at : at + _FOLDED_BYTES], _ALL_ONES), size)
    return zlib.crc32(memoryview(data)[parts * size :], digest)


class Pieces(list[Any]):
    """Buffers that make one message. `digests` has those that are known, by the buffer's place."""

    def __init__(self, pieces: Iterable[Any], digests: Mapping[int, int] | None = None) -> None:
        super().__init__(pieces)
        self._digests = digests or {}

    def crc32(self) -> int:
        digest = 0
        for place, piece in enumerate(self):
            if place in self._digests and len(piece) >= _LEAST_PART:
                digest = _joined(digest, self._digests[place], len(piece))
            else:
                digest = crc32(piece, digest)
        return digest


def _joined(first: int, second: int, second_length: int) -> int:
    """The digest of two messages end to end, from each one's."""
    return _multiplied(first, _shift_by(second_length)) ^ second if first else second


@functools.lru_cache(maxsize=64)
def _shift_by(length: int) -> int:
    """x to the power of the number of bits in so many bytes."""
    power = _ONE
    for bit in f"{length:b}":
        power = _multiplied(power, power)
        if bit == "1":
            power = _multiplied(power, _X_TO_THE_EIGHTH)
    return power


def _multiplied(a: int, b: int) -> int:
    product = 0
    for bit in reversed(range(32)):
        if a >> bit & 1:
            product ^= b
        b = b >> 1 ^ (_MODULUS if b & 1 else 0)
    return product
