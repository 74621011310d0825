"""`tf.train.CheckpointManager`."""

import os
import time
from collections.abc import Callable
from typing import Any

from layerkit.checkpoint.io.atomic import clear_leftovers
from layerkit.checkpoint.listing import CheckpointState, write_state
from layerkit.core.errors import ArgumentError
from layerkit.core.validation import whole_number
from layerkit.distribution.group import is_chief, on_chief
from layerkit.native import system
from layerkit.tf.train import folders
from layerkit.tf.train.checkpoint import Checkpoint, CheckpointOptions


class CheckpointManager:
    """Saves a Checkpoint as "ckpt-1", "ckpt-2" and so on, and deletes the oldest.

    Args:
        checkpoint: What to save.
        directory: The folder, which only one manager should write to.
        max_to_keep: How many of the latest to keep, or None for all.
        keep_checkpoint_every_n_hours: One is kept for good after each such span of time.
        checkpoint_name: What the files' names start with.
        step_counter, checkpoint_interval: A variable, and the least number of its steps between
            two saves.
        init_fn: What `restore_or_initialize` calls when there is no checkpoint.
        last_checkpoint_step: The step from which the first interval is counted.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        directory: Any,
        max_to_keep: int | None,
        keep_checkpoint_every_n_hours: float | None = None,
        checkpoint_name: str = "ckpt",
        step_counter: Any = None,
        checkpoint_interval: int | None = None,
        init_fn: Callable[[], Any] | None = None,
        last_checkpoint_step: int | None = None,
    ) -> None:
        if not isinstance(checkpoint, Checkpoint):
            raise ArgumentError(f"expected a tf.train.Checkpoint, got {checkpoint!r:.60}")
        if checkpoint_interval is not None and step_counter is None:
            raise ArgumentError("checkpoint_interval needs a step_counter")
        if os.path.basename(checkpoint_name) != checkpoint_name:
            raise ArgumentError(f"checkpoint_name must be a file's name, got {checkpoint_name!r}")
        self.checkpoint, self.directory = checkpoint, folders.as_path(directory)
        self.checkpoint_interval = checkpoint_interval
        self._most = None if max_to_keep is None else whole_number("max_to_keep", max_to_keep)
        self._hours, self._name = keep_checkpoint_every_n_hours, checkpoint_name
        self._step_counter, self._last_step = step_counter, last_checkpoint_step
        self._init_fn, self._started = init_fn, time.time()
        if is_chief():
            clear_leftovers(self.directory)

    def _state(self) -> CheckpointState:
        return folders.get_checkpoint_state(self.directory) or CheckpointState()

    @property
    def checkpoints(self) -> list[str]:
        """The paths, oldest first, less those that are kept for good."""
        return self._state().all_model_checkpoint_paths

    @property
    def latest_checkpoint(self) -> str | None:
        """The path of the newest that is whole, or None if there are none."""
        return folders.latest_checkpoint(self.directory)

    def restore_or_initialize(self) -> str | None:
        """Restores the newest and gives its path, or else calls `init_fn`."""
        if (path := self.latest_checkpoint) is not None:
            self.checkpoint.restore(path)
            if self.checkpoint_interval is not None:
                self._last_step = int(self._step_counter)
        elif self._init_fn is not None:
            self._init_fn()
        return path

    def save(
        self,
        checkpoint_number: Any = None,
        check_interval: bool = True,
        options: CheckpointOptions | None = None,
    ) -> str | None:
        """Saves and gives the path, or gives None if it is not yet time.

        Args:
            checkpoint_number: An integer or a variable. By default the checkpoint's `save_counter`.
            check_interval: False saves however few steps have passed, unless none has.
            options: Hints.
        """
        step = None if self.checkpoint_interval is None else int(self._step_counter)
        if step is not None and self._last_step is not None:
            least = self.checkpoint_interval if check_interval else 1
            if 0 <= step - self._last_step < (least or 1):
                return None
        state, count = self._state(), self.checkpoint.save_counter.assign_add(1)
        number = int(count if checkpoint_number is None else checkpoint_number)
        path = self.checkpoint.write(os.path.join(self.directory, f"{self._name}-{number}"))
        on_chief(lambda: self._tidy(state, path))
        self._last_step = step
        return path

    def _tidy(self, state: CheckpointState, newest: str) -> None:
        """Lists the new file before it deletes any, so that a kill leaves a true list."""
        times = dict(zip(state.all_model_checkpoint_paths, state.all_model_checkpoint_timestamps))
        times.pop(newest, None)  # a file with no time was not saved by a manager, and is left alone
        times[newest] = time.time()
        kept_at, unwanted = state.last_preserved_timestamp or self._started, []
        for path in list(times)[: -self._most] if self._most else ():
            saved_at = times.pop(path)
            if self._hours is not None and saved_at - kept_at >= 3600 * self._hours:
                kept_at = saved_at
            elif os.path.dirname(path) == os.path.dirname(newest):  # whatever the list may say
                unwanted.append(path)
        state = CheckpointState(list(times), list(times.values()), kept_at)
        write_state(self.directory, state)
        for path in unwanted:
            system.discard(path)
        if in_use := {path: kept_at for path in unwanted if os.path.exists(path)}:  # on Windows
            times = in_use | times  # so that the next save tries again
            write_state(self.directory, CheckpointState(list(times), list(times.values()), kept_at))

    def sync(self) -> None:
        """Waits for the last save, which has ended by the time that it returns."""
