"""Reading text files as people save them."""

import codecs
import os
from typing import Any

from layerkit.core.errors import ArgumentError, LayerkitError

# UTF-32 first, since its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


class DataFileError(LayerkitError, ValueError, OSError):
    """A file of data cannot be read, or cannot be had."""


class MissingFileError(DataFileError, FileNotFoundError):
    """A file or a folder is not there."""


def check_encoding(encoding: str) -> str:
    try:
        codecs.lookup(encoding)
    except (LookupError, TypeError):
        raise ArgumentError(f"{encoding!r} is not an encoding that Python knows") from None
    return encoding


def read_text(path: Any, encoding: str = "utf-8") -> str:
    """A file's text, with "\\n" for every line end. A byte order mark overrules `encoding`."""
    name = os.fspath(path)
    try:
        with open(name, "rb") as file:
            data = file.read()
    except FileNotFoundError:
        raise MissingFileError(f"there is no file {name!r}") from None
    encoding = next((_MARKS[mark] for mark in _MARKS if data.startswith(mark)), encoding)
    way_out = 'Save it as UTF-8, or say how it is encoded, as with encoding="cp1252".'
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise DataFileError(
            f"{name} is not {encoding} text: line {line} has the byte {data[error.start]:#04x}, "
            f"which other encodings read in different ways. {way_out}"
        ) from None
    if "\0" in text:
        raise DataFileError(
            f"{name} has zero bytes, so it is not text, or is UTF-16 with no byte order mark. "
            + way_out.replace("cp1252", "utf-16-le")
        )
    return text.replace("\r\n", "\n").replace("\r", "\n")
