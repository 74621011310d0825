"""Hidden files beside those in the cache, which say where each came from."""

import contextlib
import json
import os
import tempfile
from typing import Any


def _record_path(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name}.origin")


def read_record(path: str) -> dict[str, Any]:
    """Empty for what Keras fetched or the user put there, and for what is gone."""
    with contextlib.suppress(OSError, ValueError), open(_record_path(path), "rb") as file:
        if isinstance(record := json.load(file), dict) and os.path.exists(path):
            return record
    return {}


def write_record(path: str, record: dict[str, Any]) -> None:
    with tempfile.TemporaryDirectory(".partial", ".", os.path.dirname(path) or ".") as scratch:
        with open(temporary := os.path.join(scratch, "record"), "w", encoding="ascii") as file:
            json.dump(record, file)
        os.replace(temporary, _record_path(path))
