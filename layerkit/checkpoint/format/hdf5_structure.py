"""Writes the little of HDF5 that a checkpoint needs: groups and contiguous datasets.

With the bytes in hand a save is one sequential write, to any stream, whose every failure is an
ordinary OSError. The layouts are those of HDF5 1.8, in which all structure has checksums.

h5py is kept out of it because it takes five times as long for each dataset, 0.22 ms against 0.04,
and 30 ms to import.
"""

import functools
import struct
from collections.abc import Iterable
from typing import Any

import numpy as np

from layerkit.checkpoint.io.source import HDF5_SIGNATURE

SUPERBLOCK_BYTES = 48
_NOWHERE = 2**64 - 1
_MASK = 0xFFFFFFFF
_DATASPACE, _LINK_INFO, _DATATYPE, _FILL_VALUE, _LINK, _LAYOUT, _GROUP_INFO = 1, 2, 3, 5, 6, 8, 10

# A dataset's path, dtype and shape, and the offset of its bytes.
Dataset = tuple[str, str, Iterable[int], int]


def superblock(root_address: int, file_bytes: int) -> bytes:
    fields = struct.pack("<4B4Q", 2, 8, 8, 0, 0, _NOWHERE, file_bytes, root_address)
    return _with_checksum(HDF5_SIGNATURE + fields)


def as_closed(head: bytes) -> bytes:
    """A file's start, less the mark that HDF5 leaves there if it dies with the file open."""
    fields, rest = head[: SUPERBLOCK_BYTES - 4], head[SUPERBLOCK_BYTES:]
    if not fields[11] or _with_checksum(fields) + rest != head:
        return head
    return _with_checksum(fields[:11] + b"\0" + fields[12:]) + rest


def structure(datasets: Iterable[Dataset], address: int) -> tuple[bytes, int]:
    """The headers of the datasets and their groups, to lie at `address`, and the root's address."""
    headers = bytearray()
    groups: dict[str, list[bytes]] = {"": []}

    def add(path: str, messages: Iterable[bytes]) -> int:
        place, body = address + len(headers), b"".join(messages)
        headers.extend(_with_checksum(b"OHDR" + struct.pack("<BBI", 2, 2, len(body)) + body))
        if path:
            parent, _, name = path.rpartition("/")
            groups.setdefault(parent, []).append(_link(name, place))
            while (parent := parent.rpartition("/")[0]) not in groups:
                groups[parent] = []
        return place

    for path, dtype, shape, offset in datasets:
        description, size = _describe_dataset(dtype, tuple(shape))
        layout = struct.pack("<BBQQ", 3, 1, offset if size else _NOWHERE, size)
        add(path, [description, _message(_LAYOUT, layout)])
    link_info = _message(_LINK_INFO, struct.pack("<BBQQ", 0, 0, _NOWHERE, _NOWHERE))
    for path in sorted(groups, key=len, reverse=True):  # children first, and the root last
        root = add(path, [link_info, _message(_GROUP_INFO, bytes(2)), *groups[path]])
    return bytes(headers), root


def _message(kind: int, body: bytes) -> bytes:
    return struct.pack("<BHB", kind, len(body), 0) + body


def _link(name: str, address: int) -> bytes:
    text = name.encode()
    return _message(_LINK, struct.pack(f"<BBBH{len(text)}sQ", 1, 0x11, 1, len(text), text, address))


@functools.lru_cache(maxsize=256)
def _describe_dataset(dtype: str, shape: tuple[int, ...]) -> tuple[bytes, int]:
    space = struct.pack(f"<4B{len(shape)}Q", 2, len(shape), 0, bool(shape), *shape)
    messages = (
        (_DATASPACE, space),
        (_DATATYPE, _datatype(np.dtype(dtype))),
        (_FILL_VALUE, b"\3\x0a"),
    )
    size = int(np.prod(shape, dtype="int64")) * np.dtype(dtype).itemsize
    return b"".join(_message(*message) for message in messages), size


def _datatype(dtype: np.dtype[Any]) -> bytes:
    size, bits = dtype.itemsize, 8 * dtype.itemsize
    if dtype.kind == "b":  # the enumeration that h5py takes for NumPy's bool
        members = b"FALSE\0\0\0TRUE\0\0\0\0\0\1"
        return struct.pack("<BHxI", 0x18, 2, 1) + _datatype(np.dtype("int8")) + members
    if dtype.kind == "c":  # the compound that h5py takes for a complex number
        part = _datatype(np.dtype(f"f{size // 2}"))
        members = struct.pack("<8sI28x", b"r", 0) + part + struct.pack("<8sI28x", b"i", size // 2)
        return struct.pack("<BHxI", 0x16, 2, size) + members + part
    if dtype.kind == "f":
        info = np.finfo(dtype)
        fields = (info.nmant, info.nexp, 0, info.nmant, info.maxexp - 1)
        return struct.pack("<3BxIHH4BI", 0x11, 0x20, bits - 1, size, 0, bits, *fields)
    return struct.pack("<BB2xIHH", 0x10, 8 * (dtype.kind == "i"), size, 0, bits)


def _with_checksum(data: bytes) -> bytes:
    """Appends Bob Jenkins's lookup3 hash. Each round updates one of three words, in turn."""
    a = b = c = (0xDEADBEEF + len(data)) & _MASK
    *blocks, last = struct.iter_unpack("<3I", data + bytes(-len(data) % 12))
    for x, y, z in blocks:
        a, b, c = a + x, b + y, (c + z) & _MASK
        for shift in (4, 6, 8, 16, 19, 4):
            a, b, c = b & _MASK, c + b, ((a - c) ^ (c << shift | c >> 32 - shift)) & _MASK
    a, b, c = (c + last[2]) & _MASK, (a + last[0]) & _MASK, (b + last[1]) & _MASK
    for shift in (14, 11, 25, 16, 4, 14, 24):
        a, b, c = b, c, ((a ^ c) - (c << shift | c >> 32 - shift)) & _MASK
    return data + struct.pack("<I", c)
