"""What `verbose` shows."""

from collections.abc import Callable

from layerkit.callbacks.callback import Callback, Logs, Mode
from layerkit.console.progress_bar import ProgressBar

_REDRAW_SECONDS = 0.1


class ProgbarLogger(Callback):
    """Prints a line for each epoch or evaluation. `fit` adds one unless `verbose` is 0.

    With `verbose=1`, a terminal or a notebook also gets a bar while the steps run, and a log file
    gets a plain line now and then. A prediction that ends within a second prints nothing.
    """

    _lk_untracked = frozenset({"_lk_bar"})
    _lk_bar: ProgressBar | None = None
    _lk_mode: str | None = None  # the call being shown: a validation is part of its epoch

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        _begin(self, "train", f"Epoch {epoch + 1}/{(self.params or {}).get('epochs', '?')}")

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        _end(self, "train", logs)

    def on_train_end(self, logs: Logs = None) -> None:
        clear_bar(self)
        self._lk_mode = self._lk_bar = None

    def on_test_begin(self, logs: Logs = None) -> None:
        if self._lk_mode != "train":
            _begin(self, "test", "Evaluate")

    def on_test_end(self, logs: Logs = None) -> None:
        _end(self, "test", logs)

    def on_predict_begin(self, logs: Logs = None) -> None:
        _begin(self, "predict", "Predict")

    def on_predict_end(self, logs: Logs = None) -> None:
        _end(self, "predict", None)

    # `fit` calls `advance_bar` itself. These serve loops of the user's own.

    def on_train_batch_end(self, batch: int, logs: Logs = None) -> None:
        advance_bar(self, "train", batch + 1, lambda: logs)

    def on_test_batch_end(self, batch: int, logs: Logs = None) -> None:
        advance_bar(self, "test", batch + 1, lambda: logs)

    def _lk_needs_batches(self, mode: Mode) -> bool:
        return type(self) is not ProgbarLogger and super()._lk_needs_batches(mode)


def _verbose(callback: ProgbarLogger) -> int:
    verbose = (callback.params or {}).get("verbose", 1)
    return 1 if verbose == "auto" else verbose


def _begin(callback: ProgbarLogger, mode: Mode, title: str) -> None:
    callback._lk_mode = mode
    callback._lk_bar = ProgressBar(
        title,
        (callback.params or {}).get("steps"),
        visible=_verbose(callback) == 1,
        done=callback._lk_progress.step if callback._lk_progress else 0,
        delay=1.0 if mode == "predict" else _REDRAW_SECONDS,
        interval=_REDRAW_SECONDS,
    )


def advance_bar(callback: ProgbarLogger, mode: Mode, steps: int, logs: Callable[[], Logs]) -> None:
    """Notes how many steps are done. The logs are worked out only if they will be shown."""
    if (bar := callback._lk_bar) is None:
        return
    if mode == callback._lk_mode:
        bar.update(steps, logs)
    else:
        bar.update(bar.done, lambda: {"validating": f"step {steps}"})


def clear_bar(callback: ProgbarLogger) -> None:
    if callback._lk_bar is not None:
        callback._lk_bar.clear()


def _end(callback: ProgbarLogger, mode: Mode, logs: Logs) -> None:
    if mode != callback._lk_mode or (bar := callback._lk_bar) is None:
        return
    callback._lk_mode = callback._lk_bar = None
    has_results = mode != "predict"
    if bar.was_shown or _verbose(callback) == 2 or (_verbose(callback) and has_results):
        bar.finish(logs)
