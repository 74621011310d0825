"""The TerminateOnNaN callback."""

import math

from layerkit.callbacks.callback import Callback, Logs, Mode
from layerkit.console.output import say
from layerkit.core.errors import NumericsError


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
            stop_training(self, f"Batch {batch}: the loss is {float(loss)}, so training stops.")

    def _lk_needs_batches(self, mode: Mode) -> bool:
        # `fit` checks the loss within its step. The hook is for loops of the user's own.
        return type(self) is not TerminateOnNaN and super()._lk_needs_batches(mode)


def stop_training(callback: TerminateOnNaN, message: str) -> None:
    if callback.raise_error:
        raise NumericsError(message)
    say(message)
    callback.model.stop_training = True
