"""Reading text files."""

import codecs
import os
from pathlib import Path
from typing import Any

from layerkit.core.errors import ArgumentError, DataFileError, MissingFileError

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


def read_text(path: Any, encoding: str = "utf-8") -> str:
    """A file's text, with "\\n" for every line end, less any byte order mark."""
    name = os.fsdecode(path)
    try:
        text = Path(name).read_bytes().decode(encoding)
    except FileNotFoundError:
        raise MissingFileError(f"there is no file {name!r}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        fault = f"line {line} has the byte {error.object[error.start]:#04x}"
        raise DataFileError(f"{name} is not {encoding} text: {fault}. {_WAY_OUT}") from None
    if "\0" in text:  # UTF-16 can pass for UTF-8, with a zero byte beside each letter
        raise DataFileError(f"{name} has zero bytes, so it is UTF-16 or is not text. {_WAY_OUT}")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
