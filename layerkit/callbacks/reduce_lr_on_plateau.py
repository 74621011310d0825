"""The ReduceLROnPlateau callback."""

import numpy as np

from layerkit.callbacks.callback import Logs
from layerkit.callbacks.monitor import MonitorCallback, is_better, monitored_value
from layerkit.callbacks.optimizers import log_rates, optimizers_of
from layerkit.console.output import say
from layerkit.core.errors import ArgumentError


class ReduceLROnPlateau(MonitorCallback):
    """Lowers the learning rate once a key of the logs has stopped getting better, and logs it.

    Args:
        monitor: The key of the logs to watch, such as "val_loss". Epochs that `validation_freq`
            leaves out do not count.
        factor: What the rate is multiplied by, from 0 to below 1.
        patience: After how many epochs with no better value to lower it.
        verbose: Whether to print the new rate.
        mode: "min" if lower is better, "max" if higher is, or "auto" to tell from the metric.
        min_delta: By how much a value must beat the best so far to count as better.
        cooldown: How many epochs to let pass after each change.
        min_lr: The lowest rate.
        epsilon: Keras 2's name for `min_delta`.
    """

    _lk_resumed = ("best", "cooldown_counter", "wait")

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
        *,
        epsilon: float | None = None,
    ) -> None:
        super().__init__(monitor, mode, min_delta if epsilon is None else epsilon)
        if not 0 <= factor < 1:
            raise ArgumentError(f"factor must be at least 0 and below 1, got {factor}")
        self.factor, self.patience, self.verbose = factor, patience, verbose
        self.cooldown, self.min_lr = cooldown, min_lr
        self.wait = self.cooldown_counter = 0

    def on_train_begin(self, logs: Logs = None) -> None:
        self.best = None
        self.wait = self.cooldown_counter = 0

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        log_rates(self.model, logs)
        value = monitored_value(self, logs, epoch)
        if value is None:
            return
        if self.in_cooldown():
            self.cooldown_counter, self.wait = self.cooldown_counter - 1, 0
        if is_better(self, value, self.best):
            self.best, self.wait = value, 0
        elif not self.in_cooldown():
            self.wait += 1
            if self.wait >= self.patience:
                _lower_rates(self, epoch)

    def in_cooldown(self) -> bool:
        """Whether the last change is too recent for another."""
        return self.cooldown_counter > 0


def _lower_rates(callback: ReduceLROnPlateau, epoch: int) -> None:
    for optimizer in optimizers_of(callback.model).values():
        rate = float(optimizer.learning_rate)
        if rate > float(np.float32(callback.min_lr)):
            optimizer.learning_rate = rate = max(rate * callback.factor, callback.min_lr)
            callback.cooldown_counter, callback.wait = callback.cooldown, 0
            if callback.verbose:
                say(f"Epoch {epoch + 1}: lowering the learning rate to {rate:.6g}")
