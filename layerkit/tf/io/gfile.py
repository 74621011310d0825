"""TensorFlow's functions on files, for local ones. A path may be text, bytes or a string tensor."""

import os
import shutil
from collections.abc import Callable, Iterator
from stat import S_ISDIR
from typing import Any, NamedTuple

from layerkit.checkpoint.io import atomic
from layerkit.core.errors import ArgumentError, DataFileError
from layerkit.core.exports import export as _export
from layerkit.core.validation import one_of
from layerkit.data.files import (
    ExistingFileError,
    ForbiddenFileError,
    local_path,
    local_paths,
    matching_paths,
    naming_errors,
)
from layerkit.tf_ops.strings.mapping import one_string

__all__ = [
    *("GFile", "copy", "exists", "get_registered_schemes", "glob", "isdir", "join", "listdir"),
    *("makedirs", "mkdir", "remove", "rename", "rmtree", "stat", "walk"),
]


class GFile:
    """An open file. Text is UTF-8, and its line ends stay as they are.

    Args:
        name: The path. The file is opened when it is first used.
        mode: "r", "w" or "a", with "+" to do both, and "b" to read bytes.
    """

    def __init__(self, name: Any, mode: str = "r") -> None:
        one_of("mode", mode.replace("b", ""), ("r", "w", "a", "r+", "w+", "a+"))
        self.name, self.mode, self.closed = local_path(name), mode, False
        self._file: Any = None

    def _do(self, action: str, function: Callable[[Any], Any]) -> Any:
        may_read, may_write = "r" in self.mode or "+" in self.mode, self.mode.strip("b") != "r"
        if self.closed or not {"read": may_read, "write": may_write}.get(action, True):
            state = "closed" if self.closed else f"open with the mode {self.mode!r}"
            raise ForbiddenFileError(f"cannot {action} {self.name!r}, which is {state}")
        with naming_errors(action, self.name):
            mode = self.mode.replace("b", "") + "b"
            self._file = self._file or open(self.name, mode)  # noqa: SIM115
            return function(self._file)

    def _shown(self, data: bytes) -> Any:
        try:
            return data if "b" in self.mode else data.decode()
        except UnicodeDecodeError as error:
            raise DataFileError(f'{self.name} is not UTF-8 ({error}): use the mode "rb"') from None

    def read(self, n: int = -1) -> Any:
        """The next `n` bytes, or all that are left."""
        return self._shown(self._do("read", lambda file: file.read(n)))

    def readline(self) -> Any:
        """The next line, with its line feed and without a carriage return before that."""
        line = self._do("read", lambda file: file.readline())
        return self._shown(line if "b" in self.mode else line.replace(b"\r\n", b"\n"))

    def readlines(self) -> list[Any]:
        """All the lines that are left."""
        return list(self)

    def write(self, file_content: Any) -> None:
        """Writes text or bytes."""
        is_buffer = isinstance(file_content, bytes | bytearray | memoryview)
        data = file_content if is_buffer else one_string(file_content, "file_content")
        self._do("write", lambda file: file.write(data))

    def seek(self, offset: int | None = None, whence: int = 0, position: int | None = None) -> None:
        """Goes to a byte, counted from the start (0), from here (1) or from the end (2)."""
        if (offset is None) == (position is None):
            raise ArgumentError("give either offset or its older name, position")
        self._do("seek in", lambda file: file.seek(position if offset is None else offset, whence))

    def seekable(self) -> bool:
        """True."""
        return True

    def tell(self) -> int:
        """The byte that comes next."""
        return int(self._do("seek in", lambda file: file.tell()))

    def size(self) -> int:
        """The file's length in bytes."""
        self.flush()
        return stat(self.name).length

    def flush(self) -> None:
        """Hands what has been written to the system."""
        if self._file is not None:
            self._do("flush", lambda file: file.flush())

    def close(self) -> None:
        """Closes the file. One that was to be written is there afterwards, even if empty."""
        if not self.closed and (self._file is not None or "r" not in self.mode):
            self._do("close", lambda file: file.close())
        self._file, self.closed = None, True

    def __enter__(self) -> "GFile":
        return self

    def __exit__(self, kind: Any, *_: Any) -> None:
        # After an error, a file that was never written keeps what it had.
        self.closed |= kind is not None and self._file is None
        self.close()

    def __iter__(self) -> "GFile":
        return self

    def __next__(self) -> Any:
        """The next line."""
        if not (line := self.readline()):
            raise StopIteration
        return line

    next = __next__


class FileStatistics(NamedTuple):
    length: int
    mtime_nsec: int
    is_directory: bool


def _on(action: str, function: Callable[[str], Any], path: Any) -> Any:
    with naming_errors(action, name := local_path(path)):
        return function(name)


def exists(path: Any) -> bool:
    """Whether there is a file or a folder at `path`."""
    return os.path.exists(local_path(path))


def isdir(path: Any) -> bool:
    """Whether there is a folder at `path`."""
    return os.path.isdir(local_path(path))


def stat(path: Any) -> FileStatistics:
    """The length in bytes, the time of the last change, and whether it is a folder."""
    found = _on("look at", os.stat, path)
    return FileStatistics(found.st_size, found.st_mtime_ns, S_ISDIR(found.st_mode))


def join(path: Any, *paths: Any) -> str:
    """The parts as one path."""
    return os.path.join(*local_paths([path, *paths]))


def glob(pattern: Any) -> list[str]:
    """The sorted paths that match one or more glob patterns."""
    return matching_paths(pattern)


def listdir(path: Any) -> list[str]:
    """The sorted names in a folder."""
    return sorted(_on("list", os.listdir, path))


def walk(
    top: Any, topdown: bool = True, onerror: Callable[[OSError], Any] | None = None
) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each folder from `top` with the sorted names of its folders and files, as `os.walk` gives."""
    for folder, folders, files in os.walk(local_path(top), topdown, onerror, followlinks=True):
        folders.sort()
        yield folder, folders, sorted(files)


def mkdir(path: Any) -> None:
    """Makes a folder within one that exists, unless it is there."""
    if not isdir(path):
        _on("make", os.mkdir, path)


def makedirs(path: Any) -> None:
    """Makes a folder and all that lead to it, unless they are there."""
    _on("make", lambda name: os.makedirs(name or ".", exist_ok=True), path)


def remove(path: Any) -> None:
    """Deletes a file."""
    _on("delete", os.remove, path)


def rmtree(path: Any) -> None:
    """Deletes a folder with all that it holds, or a file. A link goes, and not what it leads to."""
    is_folder = isdir(path) and not os.path.islink(local_path(path))
    _on("delete", shutil.rmtree if is_folder else os.remove, path)


def _target(dst: Any, overwrite: bool) -> str:
    if os.path.lexists(path := local_path(dst)) and not overwrite:
        raise ExistingFileError(f"{path!r} is there already. To replace it, pass overwrite=True.")
    return path


def copy(src: Any, dst: Any, overwrite: bool = False) -> None:
    """Copies a file. `dst` appears only once it is whole."""
    target = _target(dst, overwrite)
    stat(os.path.dirname(target) or ".")
    name = local_path(src)
    with naming_errors("copy", name), open(name, "rb") as source, atomic.replacing(target) as file:
        shutil.copyfileobj(source, file)


def rename(src: Any, dst: Any, overwrite: bool = False) -> None:
    """Moves a file or a folder."""
    target = _target(dst, overwrite)
    _on("move", lambda name: os.replace(name, target), src)


def get_registered_schemes() -> list[str]:
    """The schemes that a path may have."""
    return ["", "file"]


_export(__name__)
