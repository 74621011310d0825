"""Reading text files as people save them."""

import codecs
import os
from typing import Any

from layerkit.core.errors import ArgumentError, DataFileError, MissingFileError

# UTF-32 first, since its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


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
        text = error.object.decode(encoding, "replace")
        if "\0" not in text:
            line = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
            raise DataFileError(
                f"{name} is not {encoding} text: line {line} has the byte "
                f"{error.object[error.start]:#04x}, which other encodings read in different ways. "
                + way_out
            ) from None
    if "\0" in text:
        raise DataFileError(
            f"{name} has zero bytes, so it is not text, or is UTF-16 with no byte order mark. "
            + way_out.replace("cp1252", "utf-16-le")
        )
    return text.replace("\r\n", "\n").replace("\r", "\n")
