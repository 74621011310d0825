"""Each epoch's logs as a row of a CSV file."""

import csv
import io
import os
from typing import Any

import numpy as np

from layerkit.callbacks.callback import Callback, Logs
from layerkit.core.errors import ArgumentError, DataFileError
from layerkit.distribution.group import is_chief

_ABSENT = "NA"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _cell(value: Any) -> str:
    if isinstance(value, str):  # a spreadsheet shows what follows an apostrophe, and runs none
        return f"'{value}" if value.lstrip(" \n").startswith(_FORMULA_STARTS) else value
    if isinstance(value, int | float):
        return str(value)
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        return str(array.tolist()) if array.ndim else _cell(array.item())
    return _ABSENT if value is None else _cell(str(value))


class CSVLogger(Callback):
    """Writes each epoch's logs to a CSV file in UTF-8, with "NA" where an epoch lacks a key.

    Text that a spreadsheet would run as a formula gets an apostrophe in front.

    Args:
        filename: The file.
        separator: The character between columns.
        append: Whether to go on below the rows that are there, rather than replace them.
    """

    _lk_resumed = ("_lk_rows",)
    _lk_labels = {"_lk_rows": "_rows"}
    _lk_held: io.FileIO | None = None

    def __init__(self, filename: Any, separator: str = ",", append: bool = False) -> None:
        if not isinstance(separator, str) or len(separator) != 1 or separator in '"\r\n':
            raise ArgumentError(f"separator must be one character, got {separator!r}")
        self.filename, self.separator, self.append = os.fspath(filename), separator, append
        self._lk_rows = 0  # how many of the file's rows stay
        self._lk_columns: list[str] | None = None  # the file's header, once this run has written it

    def on_train_begin(self, logs: Logs = None) -> None:
        # Old rows go only at the first write, since this may turn out to be a resumed run.
        self._lk_columns = None
        if is_chief():
            _hold(self)  # and a bad path fails now, not after an epoch
            self._lk_rows = len(_read(self)[1:]) if self.append else 0

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        if not is_chief():
            return
        cells = {_cell(str(key)): _cell(value) for key, value in (logs or {}).items()}
        cells = {"epoch": str(epoch), **dict(sorted(cells.items()))}
        if self._lk_columns is None or not cells.keys() <= set(self._lk_columns):
            _let_go(self)
            self._lk_columns = _rewrite_with(self, list(cells))
            _hold(self)
        _write(self, "a", [[cells.get(column, _ABSENT) for column in self._lk_columns]])
        self._lk_rows += 1

    def on_train_end(self, logs: Logs = None) -> None:
        _let_go(self)
        if is_chief() and self._lk_columns is None and not self._lk_rows:
            _write(self, "w", [])

    def _lk_broken_off(self) -> None:
        _let_go(self)


def _hold(callback: CSVLogger) -> None:
    """Or else, on Windows, a spreadsheet that opens the file would lock the training out of it."""
    _let_go(callback)
    callback._lk_held = io.FileIO(callback.filename, "a")


def _let_go(callback: CSVLogger) -> None:
    if callback._lk_held is not None:
        callback._lk_held.close()
        callback._lk_held = None


def _rewrite_with(callback: CSVLogger, wanted: list[str]) -> list[str]:
    """Leaves the rows that stay under a header that has all the wanted columns."""
    header, *rows = (_read(callback) if callback._lk_rows else []) or [[]]
    columns = list(dict.fromkeys([*header, *wanted]))
    kept = [row + [_ABSENT] * (len(columns) - len(row)) for row in rows[: callback._lk_rows]]
    if not kept:
        _write(callback, "w", [columns])
    elif columns != header or kept != rows or not _ends_its_line(callback.filename):
        from layerkit.checkpoint.io.atomic import write  # so that a kill loses no old row

        csv.writer(text := io.StringIO(), delimiter=callback.separator).writerows([columns, *kept])
        write(callback.filename, [text.getvalue().encode(errors="surrogateescape")])
    callback._lk_rows = len(kept)
    return columns


def _ends_its_line(path: str) -> bool:
    with open(path, "rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read() in b"\r\n"


def _read(callback: CSVLogger) -> list[list[str]]:
    with open(
        callback.filename, newline="", encoding="utf-8-sig", errors="surrogateescape"
    ) as file:
        try:
            rows = [row for row in csv.reader(file, delimiter=callback.separator) if row]
        except csv.Error as error:
            raise DataFileError(f"CSVLogger cannot read {callback.filename}: {error}") from None
    if rows and "epoch" not in rows[0] and "epoch" in rows[0][0].replace("\0", ""):
        raise DataFileError(
            f"CSVLogger cannot add to {callback.filename}, whose header {rows[0][0]!r:.60} is not "
            f"UTF-8 with {callback.separator!r} between columns. Pass the file's own separator, "
            "or save it as UTF-8."
        )
    return rows


def _write(callback: CSVLogger, mode: str, rows: list[list[str]]) -> None:
    with open(
        callback.filename, mode, newline="", encoding="utf-8", errors="surrogateescape"
    ) as file:
        csv.writer(file, delimiter=callback.separator).writerows(rows)
