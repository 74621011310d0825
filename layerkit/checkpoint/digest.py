"""zlib's CRC-32, at the speed of memory where the processor can multiply without carries."""

import zlib
from typing import Any

from layerkit.core.tensor import own
from layerkit.native import ffi, lib
from layerkit.native.params import pack_params

_FOLDED_BYTES = 128  # what the kernel leaves
_LEAST_TO_FOLD = 2**15
_ALL_ONES = 0xFFFFFFFF


def crc32(data: Any, earlier: int = 0) -> int:
    """The same as `zlib.crc32(data, earlier)`, for a flat buffer of bytes."""
    size = len(data) // _FOLDED_BYTES * _FOLDED_BYTES
    kernel = size >= _LEAST_TO_FOLD and lib.lk_kernel_find(b"crc_fold", b"any")
    if not kernel:
        return zlib.crc32(data, earlier)
    fields = ffi.string(lib.lk_kernel_fields(kernel)).decode()
    params = pack_params(fields, {"bytes": size, "start": earlier ^ _ALL_ONES})
    plan = lib.lk_plan_new(kernel, params, len(params), 0, 1, 1, [_FOLDED_BYTES])
    folded = plan and lib.lk_run_unary(ffi.gc(plan, lib.lk_plan_free), ffi.from_buffer(data))
    if not folded:  # out of memory, of which zlib needs none
        return zlib.crc32(data, earlier)
    head = zlib.crc32(ffi.buffer(own(folded), _FOLDED_BYTES), _ALL_ONES)
    return zlib.crc32(memoryview(data)[size:], head)
