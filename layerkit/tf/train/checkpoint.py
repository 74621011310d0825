"""`tf.train.Checkpoint`."""

import dataclasses
import os
from typing import Any

from layerkit.checkpoint import checkpoint as core
from layerkit.checkpoint.format.manifest import some_of
from layerkit.checkpoint.listing import CheckpointState, write_state
from layerkit.checkpoint.status import RestoreStatus
from layerkit.core.errors import warn
from layerkit.core.validation import refuse
from layerkit.core.variable import Variable
from layerkit.distribution.group import on_chief
from layerkit.tf.train.folders import as_path, existing_file

COUNTER = "save_counter"


@dataclasses.dataclass
class CheckpointOptions:
    """Hints about where and when to write. A save is always whole by the time that it returns."""

    experimental_io_device: str | None = None
    experimental_enable_async_checkpoint: bool = False
    experimental_write_callbacks: None = None
    enable_async: bool = False

    def __post_init__(self) -> None:
        refuse("experimental_write_callbacks", self.experimental_write_callbacks, "call them after")


def _without_counters(paths: list[str]) -> list[str]:
    return [path for path in paths if path.rpartition("/")[2] != COUNTER]


class Status(RestoreStatus):
    """What came of a restore. If nobody asks, and nothing ever matched, it warns as it goes."""

    _was_asked = False

    @property
    def restored(self) -> list[str]:
        return _without_counters(super().restored)

    @property
    def unused(self) -> list[str]:
        return _without_counters(super().unused)

    @property
    def missing(self) -> list[str]:
        return _without_counters(super().missing)

    def expect_partial(self) -> "Status":
        """Says that it is no mistake if nothing matches."""
        self._was_asked = True
        return self

    def _name(self) -> str:
        self._was_asked = True
        return super()._name()

    def __del__(self) -> None:
        if not self._was_asked and self.missing and not (self.restored or self.waiting):
            warn(
                f"nothing was restored from {self._name()}: it holds {some_of(self.unused, 3)}, "
                f"and not {some_of(self.missing, 3)}. Use the names that it was saved with."
            )


class Checkpoint(core.Checkpoint):
    """Saves and restores all that is reachable from `root` and from the named objects.

    A checkpoint is one file, at exactly the path that `save` or `write` gives.

    Args:
        root: An object whose own attributes are the first steps of the paths.
        **kwargs: Models, modules, variables, optimizers, iterators, and lists and dicts of them.

    Attributes:
        save_counter: A variable that numbers the saves, and is saved with them.
    """

    def __init__(self, root: Any = None, **kwargs: Any) -> None:
        self.save_counter = Variable(0, dtype="int64", trainable=False, name=COUNTER)
        super().__init__(root, **kwargs)

    def write(self, file_prefix: Any, options: CheckpointOptions | None = None) -> str:
        """Writes to the path `file_prefix`, and gives it. `options` are hints."""
        path: str = super().save(as_path(file_prefix))
        return path

    def save(self, file_prefix: Any, options: CheckpointOptions | None = None) -> str:
        """Writes to "`file_prefix`-1", then "-2" and so on, for `latest_checkpoint` to find."""
        path = self.write(f"{as_path(file_prefix)}-{int(self.save_counter.assign_add(1))}")
        on_chief(lambda: write_state(os.path.dirname(path), CheckpointState([path])))
        return path

    def restore(self, save_path: Any, options: CheckpointOptions | None = None) -> Status:  # type: ignore[override]
        """Loads the values whose paths match, each as soon as its variable exists.

        A variable that the file lacks keeps its value; the status has assertions for that. With
        `save_path` None, nothing is loaded. `options` are hints.
        """
        path = None if save_path is None else existing_file(save_path)
        return Status(super().restore(path, allow_missing=True)._restore)

    read = restore

    def sync(self) -> None:
        """Waits for the last save, which has ended by the time that it returns."""
