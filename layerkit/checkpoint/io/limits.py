"""The limits on what a file may ask for, and the errors of files that cannot be read."""

import json
from typing import Any

import numpy as np

from layerkit.core.errors import CheckpointError
from layerkit.core.serialization import UnknownObjectError
from layerkit.core.trackable import walk
from layerkit.core.tree import flatten

MOST_JSON_BYTES = 64 * 2**20
MOST_JSON_DEPTH = 200
MOST_JSON_CONTAINERS = 2_000_000
MOST_STATE_DEPTH = 32
MOST_AXES = 32
MOST_ZIP_MEMBERS = 10_000
MOST_REPEATS = 100_000
MOST_TENSOR_BYTES = 2**30  # while building: an image layer's grid grows with a fixed batch size
_ALWAYS_ALLOWED_BYTES = 64 * 2**20
_MOST_EXPANSION = 100

# Arguments that make a list of their own length, by how the names of their classes start.
_REPEATS = {"num_thresholds": "", "num_oov_indices": "", "ngrams": "", "output_size": "Adaptive"}
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_DEPTH_CHANGE = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], "int8")
_BLOCK = 2**20


class DamagedFileError(CheckpointError):
    """A file's bytes are not those that were written."""


class MissingFileError(CheckpointError, FileNotFoundError):
    """There is no file at the path."""


class ForeignFileError(CheckpointError):
    """Another program wrote the file."""


class UnreadableError(CheckpointError):
    """The system failed to read a file, which may well be sound."""


class UnsuppliedError(CheckpointError, UnknownObjectError, TypeError):
    """A file names a class or a function that nobody has supplied."""


def damaged(name: str, fault: str) -> DamagedFileError:
    return DamagedFileError(f"{name} is damaged: {fault}. Use another copy or an earlier save.")


def unreadable(name: str, error: OSError) -> UnreadableError:
    failure = UnreadableError(
        f"cannot read {name}: {error.strerror or error}. Check the disk or mount, and try again."
    )
    failure.errno = error.errno
    return failure


def past_limit(name: str, what: str, found: float, limit: int) -> CheckpointError:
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
        # Not logical_xor.accumulate, which is wrong in NumPy 1.24.0.
        quoted = np.cumsum(block == ord('"'), dtype="uint8") % 2 != in_string
        changes = _DEPTH_CHANGE[block] * ~quoted
        depths = depth + np.cumsum(changes)
        containers += int(np.count_nonzero(changes > 0))
        if (deepest := int(depths.max())) > MOST_JSON_DEPTH:
            raise past_limit(name, "the nesting of its JSON", deepest, MOST_JSON_DEPTH)
        if containers > MOST_JSON_CONTAINERS:
            what = "the number of lists and objects in its JSON"
            raise past_limit(name, what, containers, MOST_JSON_CONTAINERS)
        depth, in_string = int(depths[-1]), bool(quoted[-1])


def check_repeats(config: Any, name: str) -> None:
    """Refuses a model's config in which one number asks for a long loop."""
    for entry, _, _ in walk(config):
        if isinstance(entry, dict) and isinstance(arguments := entry.get("config"), dict):
            for key, start in _REPEATS.items():
                if key in arguments and str(entry.get("class_name")).startswith(start):
                    for count in flatten(arguments[key]):
                        if isinstance(count, int | float) and count > MOST_REPEATS:
                            raise past_limit(name, f"{key} in its config", count, MOST_REPEATS)


def parse_json(text: bytes | str, name: str) -> Any:
    """Parses JSON from the file called `name`, within the limits."""
    encoded = text.encode(errors="replace") if isinstance(text, str) else bytes(text)
    check_json(encoded, name)
    try:
        return json.loads(encoded.decode())
    except (RecursionError, ValueError) as error:
        raise damaged(name, f"its JSON cannot be parsed ({error})") from None
