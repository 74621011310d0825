"""Writes a zip archive of stored members as a list of buffers, so that no value is copied."""

import struct
from collections.abc import Mapping
from typing import Any

from layerkit.checkpoint.format.digest import Pieces

_LEAST_FOR_ZIP64 = 2**31
_SEE_ZIP64 = 0xFFFFFFFF
_UTF8_NAMES, _FIRST_DATE, _REGULAR_FILE, _MADE_ON_UNIX = 0x800, 0x21, 0o100644 << 16, 3 << 8


def pieces_of_archive(members: Mapping[str, Pieces]) -> list[Any]:
    """The buffers that make the archive, in order, from those that make each member."""
    large = sum(len(piece) for each in members.values() for piece in each) >= _LEAST_FOR_ZIP64
    version = 45 if large else 20

    def narrow(number: int) -> int:
        return _SEE_ZIP64 if large else number

    def wide(*numbers: int) -> bytes:
        return struct.pack(f"<2H{len(numbers)}Q", 1, 8 * len(numbers), *numbers) if large else b""

    pieces, directory, offset = list[Any](), b"", 0
    for name, content in members.items():
        text, size, digest = name.encode(), sum(map(len, content)), content.crc32()
        fields = (version, _UTF8_NAMES, 0, 0, _FIRST_DATE, digest, narrow(size), narrow(size))
        common = struct.pack("<5H3IH", *fields, len(text))
        extra = wide(size, size)
        header = b"PK\3\4" + common + struct.pack("<H", len(extra)) + text + extra
        extra = wide(size, size, offset)
        place = struct.pack("<H6x2I", len(extra), _REGULAR_FILE, narrow(offset))
        maker = struct.pack("<H", _MADE_ON_UNIX | version)
        directory += b"PK\1\2" + maker + common + place + text + extra
        pieces += [header, *content]
        offset += len(header) + size
    count, size, end = len(members), len(directory), b""
    if large:
        end += struct.pack("<4sQ2H8x4Q", b"PK\6\6", 44, 45, 45, count, count, size, offset)
        end += struct.pack("<4s4xQI", b"PK\6\7", offset + size, 1)
    end += struct.pack("<4s4x2H2I2x", b"PK\5\6", count, count, size, narrow(offset))
    return [*pieces, directory + end]
