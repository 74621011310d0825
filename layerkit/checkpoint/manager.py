"""CheckpointManager: a folder of numbered checkpoints, of which the latest few are kept."""

import json
import operator
import os
import re
import time
from collections.abc import Callable
from typing import Any

from layerkit.checkpoint.checkpoint import Checkpoint, write_checkpoint
from layerkit.checkpoint.format.reading import open_saved
from layerkit.checkpoint.io.atomic import clear_leftovers, write
from layerkit.checkpoint.io.limits import (
    MOST_JSON_BYTES,
    DamagedFileError,
    MissingFileError,
    UnreadableError,
    parse_json,
    unreadable,
)
from layerkit.checkpoint.io.source import open_source
from layerkit.core.errors import ArgumentError, CheckpointError, warn
from layerkit.distribution.group import is_chief, on_chief
from layerkit.native import system


class CheckpointManager:
    """Saves a Checkpoint as "ckpt-1.h5", "ckpt-2.h5" and so on, and deletes the oldest.

    Args:
        checkpoint: What to save.
        directory: The folder, which only one manager of this name should write to.
        max_to_keep: How many of the latest to keep, or None for all.
        keep_checkpoint_every_n_hours: One is kept for good after each such span of time.
        checkpoint_name: What the files' names start with.
        step_counter: A Variable that counts steps, for `checkpoint_interval`.
        checkpoint_interval: The least number of steps between two saves.
        init_fn: What `restore_or_initialize` calls when there is no checkpoint.
        last_checkpoint_step: The step from which the first interval is counted.

    Example:
        ```python
        import layerkit as keras

        step = keras.Variable(0)
        manager = keras.CheckpointManager(keras.Checkpoint(step=step), "run", max_to_keep=2)
        manager.restore_or_initialize()  # goes on from the latest, if there is one
        while step < 3:
            step.assign_add(1)
            manager.save()
        assert len(manager.checkpoints) == 2
        ```
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        directory: str | os.PathLike[str],
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float | None = None,
        checkpoint_name: str = "ckpt",
        step_counter: Any = None,
        checkpoint_interval: int | None = None,
        init_fn: Callable[[], Any] | None = None,
        last_checkpoint_step: int | None = None,
    ) -> None:
        if not isinstance(checkpoint, Checkpoint):
            raise ArgumentError(f"expected a layerkit.Checkpoint, got {checkpoint!r:.60}")
        if max_to_keep is not None and not (hasattr(max_to_keep, "__index__") and max_to_keep > 0):
            raise ArgumentError(f"max_to_keep must be positive or None, got {max_to_keep!r}")
        if checkpoint_interval is not None and step_counter is None:
            raise ArgumentError("checkpoint_interval needs a step_counter")
        if not checkpoint_name or os.path.basename(checkpoint_name) != checkpoint_name:
            raise ArgumentError(f"checkpoint_name must be a file's name, got {checkpoint_name!r}")
        self.checkpoint, self.directory = checkpoint, os.fspath(directory)
        self.checkpoint_interval = checkpoint_interval
        self._max_to_keep, self._hours = max_to_keep, keep_checkpoint_every_n_hours
        self._name, self._step_counter, self._init_fn = checkpoint_name, step_counter, init_fn
        self._last_step = last_checkpoint_step
        self._index_path = os.path.join(self.directory, f"{checkpoint_name}.json")
        self._started = time.time()
        self._damaged: set[int] = set()
        if is_chief():  # a lock on a network disk may not show on another host
            clear_leftovers(self.directory)

    @property
    def checkpoints(self) -> list[str]:
        """The paths, oldest first, less those that are kept for good."""
        order, kept, _ = self._survey()
        return [self._path(number) for number in order if number not in kept]

    @property
    def latest_checkpoint(self) -> str | None:
        """The path of the newest file that passes its digests, or None if there are no files."""
        return self._newest_that_passes(_verify)

    def restore_or_initialize(self) -> str | None:
        """Restores the newest file that is whole and gives its path, or else calls `init_fn`."""
        path = self._newest_that_passes(self.checkpoint.restore)
        if path is None and self._init_fn is not None:
            self._init_fn()
        if path is not None and self.checkpoint_interval is not None:
            self._last_step = int(self._step_counter)
        return path

    def save(self, checkpoint_number: Any = None, check_interval: bool = True) -> str | None:
        """Saves and gives the path, or gives None if it is not yet time.

        Args:
            checkpoint_number: An integer or a variable. By default, one more than the highest.
            check_interval: False saves however few steps have passed, unless none has.
        """
        step = None if self.checkpoint_interval is None else int(self._step_counter)
        if step is not None and self._last_step is not None:
            least = self.checkpoint_interval if check_interval else 1
            if 0 <= step - self._last_step < (least or 1):
                return None
        number = None if checkpoint_number is None else operator.index(checkpoint_number)
        if number is not None and number < 0:
            raise ArgumentError(f"checkpoint_number cannot be negative, got {number}")
        on_chief(lambda: self._write(number))
        self._last_step = step
        return self._path(max(self._survey()[0], default=1) if number is None else number)

    def _write(self, number: int | None) -> None:
        order, kept, kept_at = self._survey()
        number = max(order, default=0) + 1 if number is None else number
        latest = next((self._path(n) for n in reversed(order) if n not in self._damaged), None)
        write_checkpoint(self.checkpoint, self._path(number), latest)
        self._damaged.discard(number)
        self._tidy([*(n for n in order if n != number), number], kept, kept_at)

    def _path(self, number: int) -> str:
        return os.path.join(self.directory, f"{self._name}-{number}.h5")

    def _survey(self) -> tuple[list[int], set[int], float]:
        """The files in the order of saving, those kept for good, and when the last of those was.

        The folder says what exists. The index only adds what the names cannot say.
        """
        pattern = re.compile(re.escape(self._name) + r"-(0|[1-9][0-9]*)\.h5")
        try:
            names = os.listdir(self.directory)
        except (FileNotFoundError, NotADirectoryError):
            names = []
        except OSError as error:  # a lost mount is not an empty folder
            raise unreadable(self.directory, error) from error
        found = {int(match[1]) for match in map(pattern.fullmatch, names) if match}
        try:
            with open_source(self._index_path) as source:
                index = parse_json(source.at(0, MOST_JSON_BYTES), source.name)
            order = [int(number) for number in dict.fromkeys(index["order"]) if number in found]
            kept, kept_at = found.intersection(index["kept"]), float(index["kept_at"])
        except UnreadableError:
            raise
        except (CheckpointError, KeyError, TypeError, ValueError):
            order, kept, kept_at = [], set(), self._started
        return order + sorted(found.difference(order)), kept, kept_at

    def _tidy(self, order: list[int], kept: set[int], kept_at: float) -> None:
        sound = [number for number in order if number not in kept and number not in self._damaged]
        first_to_stay = sound[-(self._max_to_keep or len(sound)) :][0] if sound else order[-1]
        old = order[: order.index(first_to_stay)] if self._max_to_keep else []
        for number in old if self._hours is not None else ():
            saved_at = os.path.getmtime(self._path(number))
            if number in sound and saved_at - kept_at >= 3600 * (self._hours or 0):
                kept, kept_at = kept | {number}, saved_at
        index = {"order": order, "kept": sorted(kept), "kept_at": kept_at}
        write(self._index_path, [json.dumps(index).encode()])
        for number in set(old) - kept:
            system.discard(self._path(number))  # if it is in use, the next save tries again

    def _newest_that_passes(self, attempt: Callable[[str], Any]) -> str | None:
        order = self._survey()[0]
        while True:
            try:
                return self._newest_of(order, attempt)
            except MissingFileError:  # the writer has tidied it away, so there is a newer one
                if order == (order := self._survey()[0]):
                    raise

    def _newest_of(self, order: list[int], attempt: Callable[[str], Any]) -> str | None:
        faults = []
        for number in reversed(order):
            try:
                attempt(self._path(number))
            except DamagedFileError as error:
                self._damaged.add(number)
                faults.append(str(error))
                continue
            if faults:
                warn(f"using {self._path(number)} in place of a newer one. {' '.join(faults)}")
            return self._path(number)
        if faults:
            raise DamagedFileError(
                f"every checkpoint in {self.directory} is damaged. Delete them to start afresh. "
                + " ".join(faults)
            )
        return None

    def _remove_all(self) -> None:
        """Oldest first, so that a kill meanwhile leaves the newest."""
        for path in [*map(self._path, self._survey()[0]), self._index_path]:
            system.remove(path)


def _verify(path: str) -> None:
    with open_saved(path) as saved:
        saved.verify()
