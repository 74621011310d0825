"""Bytes to read by position: a file, a stream, or a member of an archive in either."""

import contextlib
import io
import os
import re
import stat
import threading
from collections.abc import Callable, Iterator
from typing import Any

from layerkit.checkpoint.io.limits import (
    DamagedFileError,
    ForeignFileError,
    MissingFileError,
    damaged,
    unreadable,
)
from layerkit.core.errors import ArgumentError, CheckpointError
from layerkit.native import system

_URL = re.compile(r"(?<!^[a-zA-Z])://")  # a single letter is one of Windows's drives
_SIGNATURE_PLACES = (0, 512, 1024, 2048)  # HDF5 may follow a block of the user's own
HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_OTHER_FORMATS = {
    b"version https://git-lfs": "a Git LFS pointer. Fetch the real file with `git lfs pull`",
    b"\x80\x02\x8a\nl\xfc\x9cF": "a PyTorch file, which layerkit does not read",
    b"\x80": "a pickle, which layerkit does not load since it can run code",
    b"\x93NUMPY": "a NumPy array. Read it with numpy.load",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"<": "a web page, not the model. Download it again from the raw file's address",
    b"{": "JSON. For an architecture alone, use layerkit.models.model_from_json",
}


class Source(io.RawIOBase):
    """A read-only file object whose `fill` may be called from several threads at once."""

    def __init__(self, name: str, size: int, read: Callable[[int, memoryview], int]) -> None:
        self.name, self.size, self._read, self._position = name, size, read, 0

    def fill(self, offset: int, buffer: Any) -> None:
        """Fills a buffer of bytes with those from `offset` on."""
        view = memoryview(buffer)
        while view.nbytes:
            inside = 0 <= offset <= self.size - view.nbytes
            if not (count := inside and self._read(offset, view)):
                raise damaged(self.name, "it is truncated")
            offset, view = offset + count, view[count:]

    def at(self, offset: int, count: int) -> bytes:
        """Up to `count` bytes from `offset` on."""
        buffer = bytearray(max(0, min(count, self.size - offset)))
        self.fill(offset, buffer)
        return bytes(buffer)

    def window(self, start: int, size: int) -> "Source":
        if not 0 <= start <= self.size - size:
            raise damaged(self.name, "it is truncated")
        return Source(self.name, size, lambda offset, view: self._read(start + offset, view))

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")[: max(0, self.size - self._position)]
        self.fill(self._position, view)
        self._position += view.nbytes
        return view.nbytes

    def read(self, size: int | None = -1) -> bytes:
        content = self.at(self._position, self.size if size is None or size < 0 else size)
        self._position += len(content)
        return content

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self.size)[whence]
        if position < 0:
            raise OSError("cannot seek to before the start")
        self._position = position
        return position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


def is_stream(target: Any, method: str) -> bool:
    """Whether this is a file object with that method. Anything else must be a path."""
    if isinstance(target, str | os.PathLike):
        if _URL.search(os.fsdecode(target)):
            raise ArgumentError(f"layerkit reads and writes local files only, got {target!r}")
        return False
    if not hasattr(target, method) or isinstance(target, io.TextIOBase):
        raise ArgumentError(f"expected a path or a binary file object, got {target!r:.80}")
    return True


def source_of_stream(stream: Any, name: str = "the stream") -> Source:
    """All of a stream that can seek, wherever it stands, or else what is left of it."""
    if not (hasattr(stream, "readinto") and stream.seekable()):
        stream = io.BytesIO(stream.read())
    lock = threading.Lock()

    def read(offset: int, view: memoryview) -> int:
        with lock:
            if stream.closed:
                raise CheckpointError(f"{name} has been closed")
            stream.seek(offset)
            return int(stream.readinto(view))

    stream.seek(0, os.SEEK_END)
    return Source(name, stream.tell(), read)


@contextlib.contextmanager
def open_source(target: Any) -> Iterator[Source]:
    """Opens a path or a binary file object."""
    if is_stream(target, "read"):
        yield source_of_stream(target)
        return
    name = os.fsdecode(target)
    try:
        descriptor = system.open_existing(name)
    except (FileNotFoundError, NotADirectoryError):
        raise MissingFileError(f"there is no file at {name}") from None
    except OSError as error:
        raise unreadable(name, error) from error

    def read(offset: int, view: memoryview) -> int:
        try:
            return system.read_at(descriptor, offset, view)
        except OSError as error:
            raise unreadable(name, error) from error

    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise CheckpointError(f"{name} is {_describe_other(name)}")
        yield Source(name, status.st_size, read)
    finally:
        os.close(descriptor)


def _describe_other(path: str) -> str:
    if os.path.exists(os.path.join(path, "saved_model.pb")):
        return (
            "a TensorFlow SavedModel folder, which layerkit does not read. Load it in the Keras "
            "that wrote it, and save it as .h5 or .keras"
        )
    return "a folder, not a file" if os.path.isdir(path) else "not a regular file"


def sniff(source: Source) -> str:
    """Gives "hdf5" or "zip" by the content, or raises an error that says what the file is."""
    head = source.at(0, 512)
    if head.startswith(b"PK"):
        return "zip"
    if any(source.at(place, 8) == HDF5_SIGNATURE for place in _SIGNATURE_PLACES):
        return "hdf5"
    if not head:
        raise damaged(source.name, "it is empty")
    known = [what for start, what in _OTHER_FORMATS.items() if head.lstrip().startswith(start)]
    if head[4:8] == b"TFL3":
        known = ["a TensorFlow Lite model, which layerkit does not read"]
    elif head[8:10] == b'{"':
        known = ["a safetensors file, which layerkit does not read"]
    elif source.name.endswith(".onnx"):
        known = ["an ONNX model, which layerkit writes but does not read"]
    if known:
        raise ForeignFileError(f"{source.name} is {known[0]}.")
    raise DamagedFileError(
        f"{source.name} is neither HDF5 nor a zip archive, so it is damaged or is no saved model. "
        f"It starts with {head[:12]!r}."
    )
