"""Lets a run of `fit` that was killed go on as if it had never stopped."""

import contextlib
import functools
import os
import random
from typing import Any

import numpy as np

from layerkit.callbacks.callback import Callback, FitProgress, Logs, Mode
from layerkit.callbacks.model_checkpoint import read_save_freq
from layerkit.callbacks.run_state.changes import RunChanges
from layerkit.checkpoint.checkpoint import Checkpoint
from layerkit.checkpoint.io.atomic import write
from layerkit.checkpoint.io.limits import DamagedFileError
from layerkit.checkpoint.manager import CheckpointManager
from layerkit.checkpoint.replacing import NonFiniteWeightsError
from layerkit.core.errors import ArgumentError, CheckpointError, StateError, add_context
from layerkit.core.trackable import Trackable
from layerkit.distribution.group import active, is_chief, on_chief
from layerkit.native import system


class GlobalStreams(Trackable):
    """NumPy's and Python's own generators, from which users' code draws, as each rank has them."""

    _lk_untracked = frozenset({"of_ranks"})
    of_ranks: Any = None

    def collect(self) -> None:
        own, group = (np.random.get_state(), random.getstate()), active()
        self.of_ranks = [own] if group is None else group.ranks.gather("a backup", own)

    def get_checkpoint_state(self) -> Any:
        return self.of_ranks or [(np.random.get_state(), random.getstate())]

    def set_checkpoint_state(self, state: Any) -> None:
        group = active()
        (name, key, position, *rest), python = state[group.rank % len(state) if group else 0]
        numpy: Any = (name, key, min(max(position, 0), len(key)), *rest)
        np.random.set_state(numpy)
        random.setstate(python)


class SavedChanges(Trackable):
    """What `RunChanges` describes, as each rank has it."""

    _lk_untracked = frozenset({"of_ranks"})
    of_ranks: Any = None

    def collect(self, changes: RunChanges) -> None:
        own, group = changes.describe(), active()
        self.of_ranks = [own] if group is None else group.ranks.gather("a backup", own)

    def own(self) -> Any:
        group = active()
        return self.of_ranks[group.rank % len(self.of_ranks) if group else 0]

    def get_checkpoint_state(self) -> Any:
        return self.of_ranks

    def set_checkpoint_state(self, state: Any) -> None:
        self.of_ranks = state


class BackupAndRestore(Callback):
    """Saves all that `fit` needs to go on bit for bit, and resumes from it if it is there.

    That is the model, its optimizer, the random streams, the place in the data, the metrics'
    totals, the other callbacks' attributes, and the settings that they have changed, such as which
    layers are frozen. Run the same script again to resume. NaN weights are not backed up.

    Args:
        backup_dir: A folder for this run alone.
        save_freq: "epoch", or a number of batches.
        double_checkpoint: Accepted for Keras scripts. The backup before the latest is always kept,
            and is used if the latest is damaged.
        delete_checkpoint: Whether the backups are deleted once `fit` has finished.

    Example:
        ```python
        import numpy as np
        import layerkit as keras

        model = keras.Sequential([keras.layers.Dense(1)])
        model.compile("adam", "mse")
        x, y = np.ones((10, 2)), np.ones(10)
        model.fit(x, y, epochs=2, callbacks=[keras.callbacks.BackupAndRestore("backup")])
        ```
    """

    _lk_untracked = frozenset({"_lk_manager", "_lk_last_step", "_lk_streams", "_lk_changes"})
    _lk_resumed = ("_lk_unsaved",)
    _lk_labels = {"_lk_unsaved": "_unsaved"}
    _lk_comes_last = True
    _lk_changes: RunChanges | None = None  # while `fit` runs

    def __init__(
        self,
        backup_dir: str | os.PathLike[str],
        save_freq: str | int = "epoch",
        double_checkpoint: bool = False,
        delete_checkpoint: bool = True,
    ) -> None:
        if not backup_dir or not isinstance(backup_dir, str | os.PathLike):
            raise ArgumentError(f"backup_dir must be a folder's path, got {backup_dir!r:.80}")
        self.backup_dir, self.save_freq = os.fspath(backup_dir), read_save_freq(save_freq)
        self.double_checkpoint, self.delete_checkpoint = double_checkpoint, delete_checkpoint
        # It is there if the run that made the backups came to its end.
        self._lk_finished_path = os.path.join(self.backup_dir, "backup.finished")
        self._lk_unsaved = self._lk_last_step = 0
        self._lk_manager: Any = None
        self._lk_streams = GlobalStreams()

    def _lk_needs_batches(self, mode: Mode) -> bool:
        return (mode == "train" and self.save_freq != "epoch") or super()._lk_needs_batches(mode)

    def on_train_begin(self, logs: Logs = None) -> None:
        _progress_of(self)

    def _lk_resume(self) -> None:
        run = Checkpoint(model=self.model, progress=self._lk_progress, streams=self._lk_streams)
        self._lk_manager = CheckpointManager(run, self.backup_dir, 2, checkpoint_name="backup")
        self._lk_unsaved = 0
        self._lk_changes = RunChanges(self.model, _progress_of(self).hooks)
        try:
            if (path := self._lk_manager.latest_checkpoint) is not None:
                _restore(run, self._lk_changes, path)
        except CheckpointError as error:
            if not isinstance(error, DamagedFileError):
                add_context(error, f"cannot resume. Delete {self.backup_dir} to start afresh")
            raise
        self._lk_last_step, optimizer = _progress_of(self).step, self.model.optimizer
        if (
            optimizer is not None
            and optimizer.use_ema
            and optimizer._lk_restore
            and not optimizer.built
        ):
            if weights := self.model.trainable_weights:  # the averages may be read before a step
                optimizer.build(weights)
        if os.path.exists(self._lk_finished_path):  # what stopped that run does not stop this one
            self.model.stop_training = False

    def _lk_repeating_hook(self) -> contextlib.AbstractContextManager[None]:
        return self._lk_changes.undone() if self._lk_changes else contextlib.nullcontext()

    def _lk_broken_off(self) -> None:
        changes, self._lk_changes, self._lk_manager = self._lk_changes, None, None
        if changes is not None:
            with contextlib.suppress(Exception):  # the error on its way out matters more
                changes.broken_off()

    def _lk_after_batch(self) -> None:
        if isinstance(self.save_freq, int):
            step = _progress_of(self).step
            self._lk_unsaved, self._lk_last_step = (
                self._lk_unsaved + step - self._lk_last_step,
                step,
            )
            if self._lk_unsaved >= self.save_freq:
                _save(self)

    def _lk_after_epoch(self) -> None:
        self._lk_last_step = 0
        # A kill after the last epoch repeats it, so that `fit` ends in the usual way.
        is_last = self.model.stop_training or _progress_of(self).epoch >= self.params["epochs"]
        if self.save_freq == "epoch" and not (is_last and self.delete_checkpoint):
            _save(self)

    def on_train_end(self, logs: Logs = None) -> None:
        if self.delete_checkpoint:
            on_chief(functools.partial(_delete, self))
        elif self._lk_manager.checkpoints and is_chief():
            write(self._lk_finished_path, [])
        self._lk_manager = self._lk_changes = None


def _progress_of(callback: BackupAndRestore) -> FitProgress:
    if callback._lk_progress is None:
        raise StateError("BackupAndRestore is for fit. In your own loop use CheckpointManager.")
    return callback._lk_progress


def _restore(run: Checkpoint, changes: RunChanges, path: str) -> None:
    """The changes come first, since they may make objects that have variables to restore."""
    Checkpoint(changes=(saved := SavedChanges())).restore(path)
    with changes.undone_on_error():
        try:
            if saved.of_ranks:  # layerkit 0.1.0 kept none
                changes.take_over(saved.own())
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise CheckpointError(f"the settings in {path} do not fit: {error!r:.300}") from error
        run.restore(path)


def _save(callback: BackupAndRestore) -> None:
    callback._lk_unsaved = 0
    callback._lk_streams.collect()
    assert callback._lk_changes is not None
    run = callback._lk_manager.checkpoint
    vars(run)["changes"] = saved = SavedChanges()  # not an attribute that waits to be restored
    saved.collect(callback._lk_changes)
    try:
        callback._lk_manager.save()
    except NonFiniteWeightsError:  # a restart goes on from the last sound backup
        return
    finally:
        del vars(run)["changes"]
    if is_chief():
        _unmark(callback)


def _unmark(callback: BackupAndRestore) -> None:
    system.remove(callback._lk_finished_path)


def _delete(callback: BackupAndRestore) -> None:
    callback._lk_manager._remove_all()
    _unmark(callback)
    with contextlib.suppress(OSError):  # it holds other files too
        os.rmdir(callback.backup_dir)
