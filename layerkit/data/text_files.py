"""Reading text files."""

import codecs
import os
from typing import Any

from layerkit.core.errors import ArgumentError, DataFileError, MissingFileError

MOST_BYTES = 2**30
_WAY_OUT = (
    'Save it as UTF-8, or say how it is encoded: encoding="utf-16" if Windows saved it as '
    '"Unicode", or encoding="cp1252" if as "ANSI".'
)


def check_encoding(encoding: str) -> str:
    try:
        codecs.lookup(encoding)
    except (LookupError, TypeError):
        raise ArgumentError(f"{encoding!r} is not an encoding that Python knows") from None
    return encoding


def _read_bytes(name: str) -> bytes:
    with open(name, "rb") as file:
        size = os.fstat(file.fileno()).st_size  # 0 for a pipe
        contents = b"" if size > MOST_BYTES else file.read(size or MOST_BYTES + 1)
    if max(size, len(contents)) > MOST_BYTES:
        raise DataFileError(f"{name} has more than {MOST_BYTES:,} bytes, the limit for a text file")
    return contents


def read_text(path: Any, encoding: str = "utf-8") -> str:
    """A file's text, with "\\n" for every line end, less any byte order mark."""
    name = os.fsdecode(path)
    try:
        text = _read_bytes(name).decode(encoding)
    except FileNotFoundError:
        raise MissingFileError(f"there is no file {name!r}") from None
    except (IsADirectoryError, PermissionError) as error:
        raise DataFileError(f"cannot read {name}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        fault = f"line {line} has the byte {error.object[error.start]:#04x}"
        raise DataFileError(f"{name} is not {encoding} text: {fault}. {_WAY_OUT}") from None
    if "\0" in text:  # UTF-16 can pass for UTF-8, with a zero byte beside each letter
        raise DataFileError(f"{name} has zero bytes, so it is UTF-16 or is not text. {_WAY_OUT}")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
