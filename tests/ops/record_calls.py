"""Saves the kernel calls that the op table makes, for core_c/tests/replay.c to run on other builds.

A number is an int64, and a blob is its length and its bytes. The file has the elementwise functions
(a count, then each one's address here, name and dtype), then the calls (a count, then each one's
label, kernel, dtype, parameters, inputs and outputs; an output starts with its floats' size, or 0).
"""

import struct
import sys
from pathlib import Path

import numpy as np

from layerkit.core.context import Observer, observed_by
from layerkit.core.dtypes import ITEM_BYTES
from layerkit.core.plan import as_tuple, infer
from layerkit.core.registry import OPS
from layerkit.native import ffi, lib
from layerkit.native.params import pack_params
from tests.ops.test_table import ROWS, outputs_and_gradients, typical_inputs

FLOAT_BYTES = {"float32": 4, "float64": 8, "complex64": 4}


def number(value):
    return struct.pack("<q", value)


def blob(content):
    content = content.encode() if isinstance(content, str) else content
    return number(len(content)) + content


def counted(items):
    return number(len(items)) + b"".join(items)


class Calls(Observer):
    def __init__(self):
        self.label, self.calls = "", {}

    def observe(self, op, inputs, attributes, result):
        specs, outputs = [x._spec for x in inputs], as_tuple(result)
        if op.kernel is None or op.writes or not any(y.size for y in outputs):
            return
        kernel = op.kernel(infer(op, specs, attributes), *specs, **op.named(attributes))
        found = lib.lk_kernel_find(kernel.name.encode(), kernel.dtype.encode())
        params = pack_params(ffi.string(lib.lk_kernel_fields(found)).decode(), kernel.params)
        given = [blob(np.asarray(x).tobytes()) for x in inputs]
        wanted = [
            number(FLOAT_BYTES.get(y.dtype, 0)) + blob(np.asarray(y).tobytes()) for y in outputs
        ]
        head = blob(kernel.name) + blob(kernel.dtype) + blob(params)
        self.calls.setdefault(head, blob(self.label) + head + counted(given) + counted(wanted))


def functions():
    names = [*OPS, *(f"to_{dtype}" for dtype in ITEM_BYTES)]
    return [
        number(address) + blob(name) + blob(dtype)
        for name in names
        for dtype in ITEM_BYTES
        if (address := lib.lk_block_find(name.encode(), dtype.encode()))
    ]


def main(path):
    calls = Calls()
    with observed_by(calls):
        for row in ROWS:
            for dtype in ("float32", "float64"):
                calls.label = f"{row.name} in {dtype}"
                outputs_and_gradients(row, typical_inputs(row, dtype))
    Path(path).write_bytes(counted(functions()) + counted(list(calls.calls.values())))


if __name__ == "__main__":
    main(sys.argv[1])
