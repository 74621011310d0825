"""The file called "checkpoint", in which a folder lists its checkpoints as TensorFlow does."""

import ast
import os
import re
import time
from collections.abc import Callable, Iterator
from typing import Any

from layerkit.checkpoint.format.reading import open_saved
from layerkit.checkpoint.io.limits import MOST_JSON_BYTES, DamagedFileError
from layerkit.checkpoint.io.source import open_source
from layerkit.checkpoint.listing import CheckpointState
from layerkit.core.errors import CheckpointError, MissingFileError, warn
from layerkit.ops.strings.string_tensor import StringTensor

_LINE = re.compile(r'(\w+): *("(?:[^"\\]|\\.)*"|[-+.e\d]+)')


def as_path(path: Any) -> str:
    return os.fsdecode(path.numpy() if isinstance(path, StringTensor) else path)


def existing_file(path: Any) -> str:
    """The path, if a checkpoint that layerkit can read may be there."""
    if os.path.isfile(path := as_path(path)):
        return path
    if os.path.exists(f"{path}.index"):
        raise CheckpointError(
            f"TensorFlow wrote {path}, in a format that layerkit does not read. Restore it there, "
            'save the model with model.save("m.keras"), and load that; or use another folder.'
        )
    is_folder = " It is a folder: pass tf.train.latest_checkpoint of it." * os.path.isdir(path)
    raise MissingFileError(f"there is no checkpoint {path!r}.{is_folder}")


def get_checkpoint_state(
    checkpoint_dir: Any, latest_filename: str | None = None
) -> CheckpointState | None:
    """What the file `latest_filename`, by default "checkpoint", in a folder lists, or None."""
    folder = as_path(checkpoint_dir)
    if not os.path.isfile(path := os.path.join(folder, latest_filename or "checkpoint")):
        return None
    fields: dict[str, list[Any]] = {}
    try:
        with open_source(path) as source:
            lines = source.at(0, MOST_JSON_BYTES).decode().splitlines()
        for line in filter(None, map(str.strip, lines)):
            name, text = _LINE.fullmatch(line).groups()  # type: ignore[union-attr]
            fields.setdefault(name, []).append(_unquoted(text) if text[0] == '"' else float(text))
        newest = fields["model_checkpoint_path"][-1]
        names = [*(x for x in fields.get("all_model_checkpoint_paths", ()) if x != newest), newest]
        paths = [os.path.join(folder, name) for name in names]
    except (AttributeError, KeyError, SyntaxError, TypeError, ValueError):
        raise CheckpointError(
            f"{path} should list the folder's checkpoints, but is damaged. Restore one by its own "
            "path, or delete that file to start afresh."
        ) from None
    times = fields.get("all_model_checkpoint_timestamps", [])
    return CheckpointState(paths, times, fields.get("last_preserved_timestamp", [0.0])[-1])


def _unquoted(text: str) -> str:
    """A protocol buffer's text has C's escapes, which stand for bytes."""
    return os.fsdecode(ast.literal_eval("b" + text.encode().decode("ascii", "backslashreplace")))


def latest_checkpoint(checkpoint_dir: Any, latest_filename: str | None = None) -> str | None:
    """The path of the newest whole checkpoint that `get_checkpoint_state` lists, or None."""
    state, faults = get_checkpoint_state(checkpoint_dir, latest_filename), []
    for path in reversed(state.all_model_checkpoint_paths) if state else ():
        try:
            with open_saved(existing_file(path)) as saved:
                saved.verify()
        except MissingFileError:
            continue
        except DamagedFileError as error:
            faults.append(str(error))
            continue
        if faults:
            warn(f"using {path} in place of a newer one. {' '.join(faults)}")
        return path
    if faults:
        raise DamagedFileError(
            f"every checkpoint in {checkpoint_dir} is damaged. Delete them to start afresh. "
            + " ".join(faults)
        )
    return None


def checkpoints_iterator(
    checkpoint_dir: Any,
    min_interval_secs: float = 0,
    timeout: float | None = None,
    timeout_fn: Callable[[], bool] | None = None,
) -> Iterator[str]:
    """Yields the newest checkpoint in a folder, each time that another process saves one.

    Args:
        min_interval_secs: The least time between two.
        timeout: How many seconds to wait for one. With None, for ever.
        timeout_fn: Says after each such wait whether to stop. By default the first one stops it.
    """
    last, since = None, time.monotonic()
    while True:
        state = get_checkpoint_state(checkpoint_dir)
        if state is not None and state.model_checkpoint_path != last:
            last, found_at = state.model_checkpoint_path, time.monotonic()
            yield last
            time.sleep(max(0, found_at + min_interval_secs - time.monotonic()))
        elif timeout is None or time.monotonic() - since < timeout:
            time.sleep(1 if timeout is None else min(timeout, 1))
            continue
        elif timeout_fn is None or timeout_fn():
            return
        since = time.monotonic()
