"""Saves the model as `fit` goes."""

import os
from typing import Any

from layerkit.callbacks.callback import Logs, Mode
from layerkit.callbacks.monitor import (
    MonitorCallback,
    is_better,
    may_come_later,
    monitored_value,
)
from layerkit.checkpoint.replacing import NonFiniteWeightsError
from layerkit.checkpoint.score import Score, holds_weights_of, read_score, scored
from layerkit.console.output import say
from layerkit.core.errors import ArgumentError, warn
from layerkit.core.validation import whole_number


def read_save_freq(given: Any) -> str | int:
    if not isinstance(given, str):
        return whole_number("save_freq", given)
    if given != "epoch":
        raise ArgumentError(f"save_freq must be 'epoch' or a number of batches, got {given!r}")
    return given


class ModelCheckpoint(MonitorCallback):
    """Saves the model or its weights after each epoch, or after every so many batches.

    Weights that have become NaN never replace a sound file. With `save_best_only` the file keeps
    its score, and a run that trains on from it, or has an `initial_epoch`, must beat that score.

    Args:
        filepath: A path that ends in ".keras", or for weights alone in ".weights.h5". It may name
            `epoch`, `batch` and keys of the logs, as in "run/{epoch:02d}-{val_loss:.2f}.keras".
            Both counts start at 1.
        monitor: The key of the logs that says which model is best.
        verbose: Whether to say what is saved.
        save_best_only: Whether to save only when that key is better than ever.
        save_weights_only: Whether to call `save_weights` rather than `save`.
        mode: "min" if lower is better, "max" if higher is, or "auto" to tell from the metric.
        save_freq: "epoch", or a number of batches.
        initial_value_threshold: The value that the first model must beat.
        period: With `save_freq="epoch"`, only every so many epochs count, as in Keras 2.

    Example:
        ```python
        import numpy as np
        import layerkit as keras

        model = keras.Sequential([keras.layers.Dense(1)])
        model.compile("adam", "mse")
        x, y = np.ones((10, 2)), np.ones(10)
        keep = keras.callbacks.ModelCheckpoint("best.keras", save_best_only=True)
        model.fit(x, y, validation_split=0.2, epochs=2, callbacks=[keep])
        best = keras.models.load_model("best.keras")
        ```
    """

    period = 1
    _lk_resumed = ("best", "_lk_unsaved")
    _lk_labels = {"_lk_unsaved": "_unsaved"}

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
        period: int = 1,
    ) -> None:
        super().__init__(monitor, mode)
        if not isinstance(filepath, str | os.PathLike):
            raise ArgumentError(f"filepath must be a path, got {filepath!r:.80}")
        self.filepath, self.verbose = os.fspath(filepath), verbose
        self.save_best_only, self.save_weights_only = save_best_only, save_weights_only
        self.save_freq, self.best = read_save_freq(save_freq), initial_value_threshold
        self.period = whole_number("period", period)
        if self.period != 1 and self.save_freq != "epoch":
            raise ArgumentError("period counts epochs and save_freq batches: give one of them")
        if save_weights_only and self.filepath.endswith(".keras"):
            raise ArgumentError(f"a file of weights must end in .weights.h5, got {self.filepath!r}")
        if not (save_weights_only or self.filepath.endswith((".keras", ".h5", ".hdf5"))):
            raise ArgumentError(f"a model's file must end in .keras or .h5, got {self.filepath!r}")
        self._lk_epoch, self._lk_unsaved, self._lk_last_batch = 0, 0, -1

    def _lk_needs_batches(self, mode: Mode) -> bool:
        is_idle = self.save_freq == "epoch" and type(self) is ModelCheckpoint
        return not is_idle and super()._lk_needs_batches(mode)

    def _lk_resume(self) -> None:
        if self.save_best_only and (score := read_score(self.filepath)) is not None:
            if _goes_on_from(self, score) and is_better(self, score.value, self.best):
                self.best = score.value

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        self._lk_epoch = epoch
        self._lk_last_batch = -1 if self._lk_progress is None else self._lk_progress.step - 1

    def on_train_batch_end(self, batch: int, logs: Logs = None) -> None:
        if isinstance(self.save_freq, int):  # with steps_per_execution, several have passed
            self._lk_unsaved, self._lk_last_batch = (
                self._lk_unsaved + batch - self._lk_last_batch,
                batch,
            )
            if self._lk_unsaved >= self.save_freq:
                self._lk_unsaved = 0
                _save(self, self._lk_epoch, batch, logs)

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        if self.save_freq == "epoch" and (epoch + 1) % self.period == 0:
            _save(self, epoch, None, logs)


def _save(callback: ModelCheckpoint, epoch: int, batch: int | None, logs: Logs) -> None:
    news, value = "", None
    if callback.save_best_only:
        if (value := monitored_value(callback, logs, epoch if batch is None else None)) is None:
            return
        best = "" if callback.best is None else f" from {callback.best:.5f}"
        if not is_better(callback, value, callback.best):
            _tell(callback, epoch, f"{callback.monitor} did not improve{best}")
            return
        news = f"{callback.monitor} improved{best} to {value:.5f}, "
    if (path := _path(callback, epoch, batch, logs)) is None:
        return
    _tell(callback, epoch, f"{news}saving the model to {path}")
    model = callback.model
    try:
        with scored(None if value is None else _score(callback, value)):
            (model.save_weights if callback.save_weights_only else model.save)(path)
    except NonFiniteWeightsError:
        warn(f"the weights are no longer finite, so ModelCheckpoint leaves {path} as it is")
        return
    callback.best = callback.best if value is None else value


def _score(callback: ModelCheckpoint, value: float) -> Score:
    progress, optimizer = callback._lk_progress, getattr(callback.model, "optimizer", None)
    steps = 0 if optimizer is None else int(optimizer.iterations)
    return Score(callback.monitor, value, steps, progress.validation_digest() if progress else 0)


def _goes_on_from(callback: ModelCheckpoint, saved: Score) -> bool:
    """Whether this run continues the one that wrote the file. A new run replaces the file."""
    progress, now = callback._lk_progress, _score(callback, saved.value)
    if progress is None or saved.monitor != now.monitor:
        return False
    if progress.epoch or progress.step:
        return True
    return saved.data == now.data and (
        0 < saved.steps <= now.steps or holds_weights_of(callback.filepath, callback.model)
    )


def _tell(callback: ModelCheckpoint, epoch: int, text: str) -> None:
    if callback.verbose:
        say(f"Epoch {epoch + 1}: {text}")


def _path(callback: ModelCheckpoint, epoch: int, batch: int | None, logs: Logs) -> str | None:
    """None if it needs a key that comes in other epochs only."""
    counts = {"epoch": epoch + 1} if batch is None else {"epoch": epoch + 1, "batch": batch + 1}
    fields, progress = {**counts, **(logs or {})}, callback._lk_progress
    try:
        path = callback.filepath.format_map(fields)
    except KeyError as error:
        is_skipped = progress and progress.validation_freq and not progress.validates(epoch)
        if is_skipped and batch is None and str(error.args[0]).startswith("val_"):
            return None
        fault = f"it names {error}, and there are only {', '.join(map(repr, fields))}"
        if may_come_later(callback, str(error.args[0]), fields, per_batch=batch is not None):
            if not callback._lk_has_seen_key:
                callback._lk_key_fault = f"ModelCheckpoint cannot fill in its path: {fault}."
            return None
    except (TypeError, ValueError) as error:
        fault = str(error)
    else:
        callback._lk_has_seen_key, callback._lk_key_fault = True, None
        return path
    raise ArgumentError(f"ModelCheckpoint cannot fill in {callback.filepath!r}: {fault}")
