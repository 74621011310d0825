"""The LearningRateScheduler callback."""

import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from layerkit.callbacks.callback import Callback, Logs
from layerkit.callbacks.optimizers import log_rates, optimizers_of
from layerkit.console.output import say
from layerkit.core.errors import ArgumentError


class LearningRateScheduler(Callback):
    """Sets the learning rate as each epoch begins, and logs it.

    Args:
        schedule: `schedule(epoch, rate)` or `schedule(epoch)` gives the new rate. Epochs count from
            0, and `rate` is the current one.
        verbose: Whether to print it.

    Example:
        ```python
        import numpy as np
        import layerkit as keras

        model = keras.Sequential([keras.layers.Dense(1)])
        model.compile("adam", "mse")
        x, y = np.ones((10, 2)), np.ones(10)
        halve = keras.callbacks.LearningRateScheduler(lambda epoch: 0.01 / 2**epoch)
        model.fit(x, y, epochs=2, callbacks=[halve])
        ```
    """

    def __init__(self, schedule: Callable[..., Any], verbose: int = 0) -> None:
        if not callable(schedule):
            raise ArgumentError(f"schedule must be a function, got {schedule!r:.60}")
        self.schedule, self.verbose = schedule, verbose

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        if self._lk_progress is not None and self._lk_progress.step:
            return  # resumed within this epoch, whose rate is already set
        for optimizer in optimizers_of(self.model).values():
            optimizer.learning_rate = rate = _rate(self, epoch, float(optimizer.learning_rate))
            if self.verbose:
                say(f"Epoch {epoch + 1}: the learning rate is {rate:.6g}")

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        log_rates(self.model, logs)


def _rate(callback: LearningRateScheduler, epoch: int, current: float) -> float:
    arguments: tuple[Any, ...] = (epoch, current)
    try:
        inspect.signature(callback.schedule).bind(*arguments)
    except TypeError:
        arguments = (epoch,)
    given = callback.schedule(*arguments)
    rate = np.asarray(given)
    if rate.size != 1 or rate.dtype.kind not in "iuf" or not 0 <= rate.item() < math.inf:
        raise ArgumentError(
            f"the schedule must give a learning rate, but gave {given!r:.60} for epoch {epoch}"
        )
    return float(rate.item())
