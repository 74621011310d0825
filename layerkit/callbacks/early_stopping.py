"""The EarlyStopping callback."""

from typing import Any

from layerkit.callbacks.callback import Logs
from layerkit.callbacks.monitor import MonitorCallback, is_better, monitored_value
from layerkit.console.output import say
from layerkit.core.errors import ArgumentError


class EarlyStopping(MonitorCallback):
    """Stops training once a key of the logs has stopped getting better.

    Args:
        monitor: The key of the logs to watch, such as "val_loss". Epochs that `validation_freq`
            leaves out do not count.
        min_delta: By how much a value must beat the best so far to count as better.
        patience: After how many epochs with no better value to stop.
        verbose: Whether to print a line on stopping, and on restoring the weights.
        mode: "min" if lower is better, "max" if higher is, or "auto" to tell from the metric.
        baseline: A value that must be beaten too before the count of epochs starts again.
        restore_best_weights: Whether `fit` ends with the weights of the best epoch.
        start_from_epoch: How many epochs to let pass before watching.

    Example:
        ```python
        import numpy as np
        import layerkit as keras

        model = keras.Sequential([keras.layers.Dense(1)])
        model.compile("adam", "mse")
        x, y = np.ones((10, 2)), np.ones(10)
        stop = keras.callbacks.EarlyStopping(patience=2, restore_best_weights=True)
        model.fit(x, y, validation_split=0.2, epochs=5, callbacks=[stop])
        ```
    """

    wait: int
    best_epoch: int
    stopped_epoch: int
    best_weights: list[Any] | None

    _lk_epoch = 0
    _lk_resumed = ("best", "best_epoch", "best_weights", "stopped_epoch", "wait")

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
        _start_afresh(self)

    def get_monitor_value(self, logs: Logs) -> float | None:
        """The value to judge this epoch by, or None to skip it. A subclass may compute its own.

        Args:
            logs: The epoch's logs.
        """
        return monitored_value(self, logs, self._lk_epoch)

    def on_train_begin(self, logs: Logs = None) -> None:
        _start_afresh(self)

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        self._lk_epoch = epoch
        value = self.get_monitor_value(logs)
        if value is None or epoch < self.start_from_epoch:
            return
        self.wait += 1
        if is_better(self, value, self.best):
            self.best, self.best_epoch = value, epoch
            if self.restore_best_weights:
                self.best_weights = self.model.get_weights()
            if is_better(self, value, self.baseline):
                self.wait = 0
        elif self.wait >= self.patience and epoch > 0:
            self.stopped_epoch = epoch
            self.model.stop_training = True

    def on_train_end(self, logs: Logs = None) -> None:
        if self.stopped_epoch and self.verbose:
            say(f"Epoch {self.stopped_epoch + 1}: early stopping")
        if self.best_weights is not None:
            if self.verbose:
                say(f"Restoring the weights of the best epoch, {self.best_epoch + 1}")
            self.model.set_weights(self.best_weights)


def _start_afresh(callback: EarlyStopping) -> None:
    callback.wait = callback.best_epoch = callback.stopped_epoch = 0
    callback.best = None
    callback.best_weights = None
