"""Callbacks that end a run early."""

import math
from typing import Any

from layerkit.callbacks.callback import Callback, Logs
from layerkit.callbacks.monitor import _MonitorCallback
from layerkit.core.errors import ArgumentError, NumericsError

__all__ = ["EarlyStopping", "TerminateOnNaN"]


class EarlyStopping(_MonitorCallback):
    """Stops training once a key of the logs has stopped getting better.

    Args:
        monitor: The key. Epochs that `validation_freq` leaves out do not count.
        min_delta: The least change that counts as better.
        patience: After how many epochs with no better value to stop.
        verbose: Whether to say so.
        mode: "min", "max", or "auto" to ask the metric.
        baseline: A value that must be beaten too before the count of epochs starts again.
        restore_best_weights: Whether `fit` ends with the weights of the best epoch.
        start_from_epoch: How many epochs to let pass first.
    """

    _resumed = ("best", "best_epoch", "best_weights", "stopped_epoch", "wait")

    def __init__(
        self,
        monitor: str = "val_loss",
        min_delta: float = 0,
        patience: int = 0,
        verbose: int = 0,
        mode: str = "auto",
        baseline: float | None = None,
        restore_best_weights: bool = False,
        start_from_epoch: int = 0,
    ) -> None:
        super().__init__(monitor, mode, min_delta)
        if patience < 0:
            raise ArgumentError(f"patience must be at least 0, got {patience}")
        self.patience, self.verbose, self.baseline = patience, verbose, baseline
        self.restore_best_weights, self.start_from_epoch = restore_best_weights, start_from_epoch
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.wait = self.best_epoch = self.stopped_epoch = 0
        self.best = None
        self.best_weights: Any = None

    def on_train_begin(self, logs: Logs = None) -> None:
        self._start_afresh()

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        value = self._monitored(logs, epoch)
        if value is None or epoch < self.start_from_epoch:
            return
        self.wait += 1
        if self._is_better(value, self.best):
            self.best, self.best_epoch = value, epoch
            if self.restore_best_weights:
                self.best_weights = self.model.get_weights()
            if self._is_better(value, self.baseline):
                self.wait = 0
        elif self.wait >= self.patience and epoch > 0:
            self.stopped_epoch = epoch
            self.model.stop_training = True

    def on_train_end(self, logs: Logs = None) -> None:
        if self.stopped_epoch and self.verbose:
            self._say(f"Epoch {self.stopped_epoch + 1}: early stopping")
        if self.best_weights is not None:
            if self.verbose:
                self._say(f"Restoring the weights of the best epoch, {self.best_epoch + 1}")
            self.model.set_weights(self.best_weights)


class TerminateOnNaN(Callback):
    """Stops training at a step whose loss is NaN or infinite. That step changes no variable.

    Args:
        raise_error: Whether to raise a NumericsError at once, so that no other callback runs.
    """

    def __init__(self, raise_error: bool = False) -> None:
        self.raise_error = raise_error

    def on_batch_end(self, batch: int, logs: Logs = None) -> None:
        loss = (logs or {}).get("loss")
        if loss is not None and not math.isfinite(loss):
            self._stop(f"Batch {batch}: the loss is {float(loss)}, so training stops.")

    def _needs_batches(self, mode: str) -> bool:
        # `fit` checks the loss within its step. The hook is for loops of the user's own.
        return type(self) is not TerminateOnNaN and super()._needs_batches(mode)

    def _stop(self, message: str) -> None:
        if self.raise_error:
            raise NumericsError(message)
        self._say(message)
        self.model.stop_training = True
