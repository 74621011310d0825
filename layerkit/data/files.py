"""Local files: their paths, their errors, and reading them as bytes or as lines."""

import codecs
import contextlib
import glob
import gzip
import io
import os
import re
import zlib
from collections.abc import Iterator
from typing import Any

from layerkit.core.context import context
from layerkit.core.errors import (
    DataFileError,
    LayerkitError,
    MissingFileError,
    UnsupportedError,
)
from layerkit.core.validation import one_of
from layerkit.ops.strings.string_tensor import as_bytes
from layerkit.tf_ops.strings.mapping import one_string

_URL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]+://")
_NEGATED_CLASS = re.compile(r"\[\^([^/\]]+\])")  # which Python's glob spells [!...]
_GZIP_START = b"\x1f\x8b"


class ExistingFileError(DataFileError, FileExistsError):
    """A file is already there."""


class ForbiddenFileError(DataFileError, PermissionError):
    """A file may not be read or written."""


_ERRORS: dict[type[Exception], type[Exception]] = {
    FileNotFoundError: MissingFileError,
    FileExistsError: ExistingFileError,
    PermissionError: ForbiddenFileError,
}


def local_path(path: Any) -> str:
    """A path given as text, bytes or a string tensor."""
    if context.recorder is not None:
        context.recorder.refuse("it uses a file")
    name = path if type(path) is str else os.fsdecode(one_string(path, "a path"))
    if _URL.match(name := name.removeprefix("file://")):
        raise UnsupportedError(
            f"{name!r:.100} is a URL, and only local files can be used. Download it first, as with "
            "keras.utils.get_file, or mount its bucket."
        )
    if "\0" in name:
        raise DataFileError(f"a path cannot have a zero byte, got {name!r:.60}")
    return name


def local_paths(paths: Any) -> list[str]:
    """One path or several."""
    is_listed = isinstance(paths, str | bytes | os.PathLike) or hasattr(paths, "__array__")
    return list(map(local_path, as_bytes(paths if is_listed else list(paths)).ravel().tolist()))


def matching_paths(patterns: Any) -> list[str]:
    """The paths that match any of some glob patterns, in order."""
    patterns = (_NEGATED_CLASS.sub(r"[!\1", each) for each in local_paths(patterns))
    return sorted({path for each in patterns for path in glob.glob(each)})


@contextlib.contextmanager
def naming_errors(action: str, path: str) -> Iterator[None]:
    """Turns the system's errors into layerkit's, which say what was being done."""
    try:
        yield
    except LayerkitError:
        raise
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        kind = _ERRORS.get(type(error), DataFileError)
        raise kind(f"cannot {action} {path!r}: {cause}") from None


def check_compression(compression_type: Any) -> str:
    given = "" if compression_type is None else one_string(compression_type, "compression").decode()
    return one_of("compression_type", given, ("", "GZIP", "ZLIB"))


class _Inflating(io.RawIOBase):
    def __init__(self, file: Any) -> None:
        self._file, self._state = file, zlib.decompressobj()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._state.eof:
            packed = self._state.unconsumed_tail or self._file.read(io.DEFAULT_BUFFER_SIZE)
            if data := self._state.decompress(packed, len(buffer)):
                buffer[: len(data)] = data
                return len(data)
            if not packed:
                raise EOFError("the compressed data ends too soon")
        return 0


@contextlib.contextmanager
def opened(path: str, compression: str = "") -> Iterator[Any]:
    with naming_errors("read", path), open(path, "rb") as file:
        if compression == "GZIP":
            yield gzip.GzipFile(fileobj=file)
        else:
            yield io.BufferedReader(_Inflating(file)) if compression else file


def read_lines(path: str, compression: str = "", encoding: str | None = None) -> Iterator[bytes]:
    """A file's lines without ends or a byte order mark: as stored, or from `encoding` as UTF-8."""
    with opened(path, compression) as file:
        lines = file if encoding is None else _transcoded(file, path, encoding)
        first = next(lines, b"").removeprefix(codecs.BOM_UTF8)
        if first.startswith(_GZIP_START):
            raise DataFileError(f'{path} is compressed: pass compression_type="GZIP"')
        if b"\0" in first or first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise DataFileError(f"{path} is UTF-16, or is not text. Save it as UTF-8.")
        # A file with no line feed at all may end its lines with carriage returns.
        yield from [first.rstrip(b"\r\n")] if first.endswith(b"\n") else first.splitlines()
        for line in lines:
            yield line.rstrip(b"\r\n")


def _transcoded(file: Any, path: str, encoding: str) -> Iterator[bytes]:
    try:
        yield from map(str.encode, io.TextIOWrapper(file, encoding, newline="\n"))
    except UnicodeError as error:
        raise DataFileError(
            f"{path} is not {encoding} text ({error}). Save it as UTF-8, or pass its `encoding`, "
            'such as "utf-16" or "cp1252"; or its compression_type.'
        ) from None
