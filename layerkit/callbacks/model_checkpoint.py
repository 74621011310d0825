"""Saves the model as `fit` goes."""

import os
from typing import Any

from layerkit.callbacks.callback import Logs
from layerkit.callbacks.monitor import _MonitorCallback
from layerkit.core.errors import ArgumentError
from layerkit.core.validation import whole_number

__all__ = ["ModelCheckpoint"]


def read_save_freq(given: Any) -> str | int:
    if not isinstance(given, str):
        return whole_number("save_freq", given)
    if given != "epoch":
        raise ArgumentError(f"save_freq must be 'epoch' or a number of batches, got {given!r}")
    return given


class ModelCheckpoint(_MonitorCallback):
    """Saves the model or its weights after each epoch, or after every so many batches.

    Args:
        filepath: A path that may name `epoch`, `batch` and keys of the logs, as in
            "run/{epoch:02d}-{val_loss:.2f}.keras". Both counts start at 1.
        monitor: The key of the logs that says which model is best.
        verbose: Whether to say what is saved.
        save_best_only: Whether to save only when that key is better than ever.
        save_weights_only: Whether to call `save_weights` rather than `save`.
        mode: "min", "max", or "auto" to ask the metric.
        save_freq: "epoch", or a number of batches.
        initial_value_threshold: The value that the first model must beat.
    """

    _resumed = ("best", "_unsaved")

    def __init__(
        self,
        filepath: str | os.PathLike[str],
        monitor: str = "val_loss",
        verbose: int = 0,
        save_best_only: bool = False,
        save_weights_only: bool = False,
        mode: str = "auto",
        save_freq: str | int = "epoch",
        initial_value_threshold: float | None = None,
    ) -> None:
        super().__init__(monitor, mode)
        if not isinstance(filepath, str | os.PathLike):
            raise ArgumentError(f"filepath must be a path, got {filepath!r:.80}")
        self.filepath, self.verbose = os.fspath(filepath), verbose
        self.save_best_only, self.save_weights_only = save_best_only, save_weights_only
        self.save_freq, self.best = read_save_freq(save_freq), initial_value_threshold
        usual = ".weights.h5" if save_weights_only else ".keras"
        if not self.filepath.endswith((usual, ".h5", ".hdf5")):
            raise ArgumentError(
                f"with save_weights_only={save_weights_only}, filepath must end in {usual} or .h5, "
                f"got {self.filepath!r}"
            )
        self._epoch, self._unsaved, self._last_batch = 0, 0, -1

    def _needs_batches(self, mode: str) -> bool:
        is_idle = self.save_freq == "epoch" and type(self) is ModelCheckpoint
        return not is_idle and super()._needs_batches(mode)

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        self._epoch = epoch
        self._last_batch = -1 if self._progress is None else self._progress.step - 1

    def on_train_batch_end(self, batch: int, logs: Logs = None) -> None:
        if isinstance(self.save_freq, int):  # with steps_per_execution, several have passed
            self._unsaved, self._last_batch = self._unsaved + batch - self._last_batch, batch
            if self._unsaved >= self.save_freq:
                self._unsaved = 0
                self._save(self._epoch, batch, logs)

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        if self.save_freq == "epoch":
            self._save(epoch, None, logs)

    def _save(self, epoch: int, batch: int | None, logs: Logs) -> None:
        news, value = "", None
        if self.save_best_only:
            if (value := self._monitored(logs, epoch if batch is None else None)) is None:
                return
            best = "" if self.best is None else f" from {self.best:.5f}"
            if not self._is_better(value, self.best):
                self._tell(epoch, f"{self.monitor} did not improve{best}")
                return
            news = f"{self.monitor} improved{best} to {value:.5f}, "
        if (path := self._path(epoch, batch, logs)) is None:
            return
        self._tell(epoch, f"{news}saving the model to {path}")
        (self.model.save_weights if self.save_weights_only else self.model.save)(path)
        self.best = self.best if value is None else value

    def _tell(self, epoch: int, text: str) -> None:
        if self.verbose:
            self._say(f"Epoch {epoch + 1}: {text}")

    def _path(self, epoch: int, batch: int | None, logs: Logs) -> str | None:
        """None if it needs a validation that `validation_freq` leaves out of this epoch."""
        counts = {"epoch": epoch + 1} if batch is None else {"epoch": epoch + 1, "batch": batch + 1}
        fields, progress = {**counts, **(logs or {})}, self._progress
        try:
            return self.filepath.format_map(fields)
        except KeyError as error:
            is_skipped = progress and progress.validation_freq and not progress.validates(epoch)
            if is_skipped and batch is None and str(error.args[0]).startswith("val_"):
                return None
            fault = f"it names {error}, and there are only {', '.join(map(repr, fields))}"
        except (TypeError, ValueError) as error:
            fault = str(error)
        raise ArgumentError(f"ModelCheckpoint cannot fill in {self.filepath!r}: {fault}")
