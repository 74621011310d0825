"""The limits on what a file may ask for, and the errors of files that cannot be read."""

import json
from typing import Any

import numpy as np

from layerkit.core.errors import CheckpointError
from layerkit.core.serialization import UnknownObjectError

MOST_JSON_BYTES = 64 * 2**20
MOST_JSON_DEPTH = 200
MOST_JSON_CONTAINERS = 2_000_000
MOST_STATE_DEPTH = 32
MOST_AXES = 32
MOST_ZIP_MEMBERS = 10_000
_ALWAYS_ALLOWED_BYTES = 64 * 2**20
_MOST_EXPANSION = 100

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_DEPTH_CHANGE = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], "int8")
_BLOCK = 2**20


class DamagedFileError(CheckpointError):
    """A file's bytes are not those that were written."""


class MissingFileError(CheckpointError, FileNotFoundError):
    """There is no file at the path."""


class UnsuppliedError(CheckpointError, UnknownObjectError, TypeError):
    """A file names a class or a function that nobody has supplied."""


def damaged(name: str, fault: str) -> DamagedFileError:
    return DamagedFileError(f"{name} is damaged: {fault}. Use another copy or an earlier save.")


def past_limit(name: str, what: str, found: int, limit: int) -> CheckpointError:
    return CheckpointError(f"{name}: {what} is {found:,}, and the limit is {limit:,}")


def most_expanded_bytes(stored_bytes: int) -> int:
    """The most that compressed or sparse storage of this size may turn into."""
    return max(_ALWAYS_ALLOWED_BYTES, _MOST_EXPANSION * stored_bytes)


def check_json(text: bytes, name: str) -> None:
    """Refuses text that would cost too much memory or stack to parse, without parsing it."""
    if len(text) > MOST_JSON_BYTES:
        raise past_limit(name, "the size of its JSON in bytes", len(text), MOST_JSON_BYTES)
    marks = text.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
    depth, containers, in_string = 0, 0, False
    for start in range(0, len(marks), _BLOCK):
        block = np.frombuffer(marks[start : start + _BLOCK], "uint8")
        quoted = np.logical_xor.accumulate(block == ord('"')) ^ in_string
        changes = _DEPTH_CHANGE[block] * ~quoted
        depths = depth + np.cumsum(changes)
        containers += int(np.count_nonzero(changes > 0))
        if (deepest := int(depths.max())) > MOST_JSON_DEPTH:
            raise past_limit(name, "the nesting of its JSON", deepest, MOST_JSON_DEPTH)
        if containers > MOST_JSON_CONTAINERS:
            what = "the number of lists and objects in its JSON"
            raise past_limit(name, what, containers, MOST_JSON_CONTAINERS)
        depth, in_string = int(depths[-1]), bool(quoted[-1])


def parse_json(text: bytes | str, name: str) -> Any:
    """Parses JSON from the file called `name`, within the limits."""
    encoded = text.encode(errors="replace") if isinstance(text, str) else bytes(text)
    check_json(encoded, name)
    try:
        return json.loads(encoded.decode())
    except (RecursionError, ValueError) as error:
        raise damaged(name, f"its JSON cannot be parsed ({error})") from None
