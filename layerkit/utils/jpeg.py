"""Decodes an ordinary JPEG file straight into a tensor. image_files.py reads every other kind.

Pillow still does the decoding. What is spared is its copies of the pixels, and for a small file
its reading of the header, which takes longer than the pixels do.
"""

import contextlib
import io
import math
import struct
from typing import Any, NamedTuple

from layerkit.core.spec import intern_spec
from layerkit.core.tensor import Tensor, allocate, array_over
from layerkit.utils.image_files import DAMAGE, orientation_of, pillow

# For a colour mode: Pillow's mode for it, and the numbers of channels that it takes as they are.
_MODES = {"rgb": ("RGBX", (1, 3)), "grayscale": ("L", (1,))}
_START = b"\xff\xd8"
_FRAMES = (0xFFC0, 0xFFC1, 0xFFC2)  # baseline, extended and progressive
_SCAN = 0xFFDA
_METADATA = 0xFFE1  # Exif or XMP
# Tables, comments, and the segments of applications.
_OTHER_SEGMENTS = frozenset({0xFFC4, 0xFFDB, 0xFFDD, 0xFFFE, *range(0xFFE0, 0xFFF0)})
_read_segment, _read_frame = struct.Struct(">HH").unpack_from, struct.Struct(">BHHB").unpack_from


class _Header(NamedTuple):
    bits: int
    height: int
    width: int
    channels: int
    has_metadata: bool


def _header(data: bytes) -> _Header | None:
    """None for anything unusual, so that the decoder cannot find another size than this one."""
    at, frames, has_metadata = len(_START), [], False
    while True:
        marker, length = _read_segment(data, at)
        if marker in _FRAMES:
            frames.append(_read_frame(data, at + 4))
        elif marker == _SCAN and len(frames) == 1:
            return _Header._make((*frames[0], has_metadata))
        elif marker not in _OTHER_SEGMENTS or length < 2:
            return None
        has_metadata |= marker == _METADATA
        at += 2 + length


class JpegDecoder:
    """Decodes one file after another. Files of one size share their memory."""

    def __init__(self, color_mode: str) -> None:
        self._module = pillow()
        self._mode, self._channels = _MODES.get(color_mode, ("", ()))
        self._image: Any = None

    def _make_room(self, height: int, width: int) -> None:
        if self._image is None or self._image.size != (width, height):
            self._pixels = allocate(intern_spec((1, height, width, len(self._mode)), "uint8"))
            mode, memory = self._mode, array_over(self._pixels._data, self._pixels._spec)
            self._image = self._module.frombuffer(mode, (width, height), memory, "raw", mode, 0, 1)

    def read(self, path: str) -> bytes:
        """A file's contents, or none if it cannot be one for `decode`."""
        if self._mode and path.lower().endswith((".jpg", ".jpeg")):
            with contextlib.suppress(OSError), io.FileIO(path) as file:
                return file.readall()
        return b""

    def decode(self, data: bytes) -> tuple[Tensor, int] | None:
        """The pixels as they are stored, until the next call, and their Exif orientation.

        They are bytes of shape (1, height, width, 1 or 4), and a fourth channel is padding. None
        means that this is no whole, ordinary JPEG file.
        """
        try:
            if not data.startswith(_START) or (header := _header(data)) is None:
                return None
            bits, height, width, channels, has_metadata = header
            most = self._module.MAX_IMAGE_PIXELS or math.inf
            if not (bits == 8 and channels in self._channels and 0 < height * width <= most):
                return None
            self._make_room(height, width)
            self._image.frombytes(data, "jpeg", self._mode[:3], "")
            turn = orientation_of(self._module.open(io.BytesIO(data))) if has_metadata else 1
        except DAMAGE:  # the general reader names the cause
            return None
        # An image that Pillow may write to is a copy of its own, and no longer our memory.
        return (self._pixels, turn) if self._image.readonly else None
