"""Callbacks that set the learning rate between epochs."""

import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from layerkit.callbacks.callback import Callback, Logs
from layerkit.callbacks.monitor import _MonitorCallback
from layerkit.core.errors import ArgumentError, StateError

__all__ = ["LearningRateScheduler", "ReduceLROnPlateau"]


def optimizers_of(model: Any) -> dict[str, Any]:
    """The model's optimizer, or those in its MultiOptimizer, by the key of each one's rate."""
    if model.optimizer is None:
        raise StateError("this callback needs an optimizer: pass one to the model's compile()")
    inner = getattr(model.optimizer, "optimizers", None)
    if inner is None:
        return {"learning_rate": model.optimizer}
    return {f"learning_rate_{optimizer.name}": optimizer for optimizer in inner}


def _log_rates(model: Any, logs: Logs) -> None:
    if logs is not None:
        for key, optimizer in optimizers_of(model).items():
            logs[key] = float(optimizer.learning_rate)


class LearningRateScheduler(Callback):
    """Sets the learning rate as each epoch begins, and logs it.

    Args:
        schedule: `schedule(epoch, rate)` or `schedule(epoch)` gives the new rate.
        verbose: Whether to print it.
    """

    def __init__(self, schedule: Callable[..., Any], verbose: int = 0) -> None:
        if not callable(schedule):
            raise ArgumentError(f"schedule must be a function, got {schedule!r:.60}")
        self.schedule, self.verbose = schedule, verbose

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        if self._progress is not None and self._progress.step:
            return  # resumed within this epoch, whose rate is already set
        for optimizer in optimizers_of(self.model).values():
            optimizer.learning_rate = rate = self._rate(epoch, float(optimizer.learning_rate))
            if self.verbose:
                self._say(f"Epoch {epoch + 1}: the learning rate is {rate:.6g}")

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        _log_rates(self.model, logs)

    def _rate(self, epoch: int, current: float) -> float:
        arguments: tuple[Any, ...] = (epoch, current)
        try:
            inspect.signature(self.schedule).bind(*arguments)
        except TypeError:
            arguments = (epoch,)
        given = self.schedule(*arguments)
        rate = np.asarray(given)
        if rate.size != 1 or rate.dtype.kind not in "iuf" or not 0 <= rate.item() < math.inf:
            raise ArgumentError(
                f"the schedule must give a learning rate, but gave {given!r:.60} for epoch {epoch}"
            )
        return float(rate.item())


class ReduceLROnPlateau(_MonitorCallback):
    """Lowers the learning rate once a key of the logs has stopped getting better, and logs it.

    Args:
        monitor: The key. Epochs that `validation_freq` leaves out do not count.
        factor: What the rate is multiplied by.
        patience: After how many epochs with no better value.
        verbose: Whether to print the new rate.
        mode: "min", "max", or "auto" to ask the metric.
        min_delta: The least change that counts as better.
        cooldown: How many epochs to let pass after each change.
        min_lr: The lowest rate.
    """

    _resumed = ("best", "cooldown_counter", "wait")

    def __init__(
        self,
        monitor: str = "val_loss",
        factor: float = 0.1,
        patience: int = 10,
        verbose: int = 0,
        mode: str = "auto",
        min_delta: float = 1e-4,
        cooldown: int = 0,
        min_lr: float = 0.0,
    ) -> None:
        super().__init__(monitor, mode, min_delta)
        if not 0 <= factor < 1:
            raise ArgumentError(f"factor must be at least 0 and below 1, got {factor}")
        self.factor, self.patience, self.verbose = factor, patience, verbose
        self.cooldown, self.min_lr = cooldown, min_lr
        self.wait = self.cooldown_counter = 0

    def on_train_begin(self, logs: Logs = None) -> None:
        self.best = None
        self.wait = self.cooldown_counter = 0

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        _log_rates(self.model, logs)
        value = self._monitored(logs, epoch)
        if value is None:
            return
        if self.in_cooldown():
            self.cooldown_counter, self.wait = self.cooldown_counter - 1, 0
        if self._is_better(value, self.best):
            self.best, self.wait = value, 0
        elif not self.in_cooldown():
            self.wait += 1
            if self.wait >= self.patience:
                self._lower_rates(epoch)

    def in_cooldown(self) -> bool:
        """Whether the last change is too recent for another."""
        return self.cooldown_counter > 0

    def _lower_rates(self, epoch: int) -> None:
        for optimizer in optimizers_of(self.model).values():
            rate = float(optimizer.learning_rate)
            if rate > float(np.float32(self.min_lr)):
                optimizer.learning_rate = rate = max(rate * self.factor, self.min_lr)
                self.cooldown_counter, self.wait = self.cooldown, 0
                if self.verbose:
                    self._say(f"Epoch {epoch + 1}: lowering the learning rate to {rate:.6g}")
