"""What `verbose` shows."""

import functools
import importlib
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from layerkit.callbacks.callback import Callback, Logs

__all__ = ["ProgbarLogger"]

_REDRAW_SECONDS = 0.1
_LOG_LINE_SECONDS = 30.0


@functools.cache
def _bar_class() -> type:
    tqdm = importlib.import_module("tqdm").tqdm
    return type("Bar", (tqdm,), {"monitor_interval": 0})  # no thread of its own


def _can_redraw() -> bool:
    """Whether the output is a terminal or a notebook, and not a file or a pipe."""
    in_notebook = type(sys.stdout).__module__.startswith(("ipykernel", "google.colab"))
    return in_notebook or bool(getattr(sys.stdout, "isatty", bool)())


def _format(value: Any) -> str:
    array = np.asarray(value)
    if array.dtype.kind not in "biuf" or not array.size:
        return str(value)
    mean = float(array.mean())
    return f"{mean:.4f}" if not mean or 1e-3 <= abs(mean) < 1e6 else f"{mean:.4e}"


def _describe(logs: Logs) -> list[str]:
    return [f"{key}: {_format(value)}" for key, value in (logs or {}).items()]


def _duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds * 1e6:.0f} us"


class ProgbarLogger(Callback):
    """Prints a line for each epoch or evaluation. `fit` adds one unless `verbose` is 0.

    With `verbose=1`, a terminal or a notebook also gets a tqdm bar while the steps run, and a log
    file gets a plain line every half minute.
    """

    _untracked = frozenset({"_bar", "_title", "_steps", "_first", "_start", "_shown_at"})
    _bar: Any = None
    _title = ""
    _mode: str | None = None  # the call being shown: a validation is part of its epoch
    _first = _steps = 0
    _start = _shown_at = 0.0

    def _verbose(self) -> int:
        verbose = (self.params or {}).get("verbose", 1)
        return 0 if not self._is_chief else 1 if verbose == "auto" else verbose

    def _begin(self, mode: str, title: str) -> None:
        self._mode, self._title = mode, title
        self._first = self._steps = self._progress.step if self._progress else 0
        self._start = self._shown_at = time.perf_counter()

    def _advance(self, mode: str, steps: int, logs: Callable[[], Logs]) -> None:
        """Notes how many steps are done. The logs are worked out only if they will be shown."""
        if mode != self._mode:
            return
        self._steps, now = steps, time.perf_counter()
        if now - self._shown_at < _REDRAW_SECONDS or self._verbose() != 1:
            return
        total = (self.params or {}).get("steps")
        if self._bar is None and _can_redraw():
            options = {"unit": "step", "file": sys.stdout, "leave": False, "dynamic_ncols": True}
            self._bar = _bar_class()(desc=self._title, total=total, mininterval=0, **options)
            self._bar.start_t -= now - self._start
            self._bar.last_print_t = self._bar.start_t
        if self._bar is not None:
            self._bar.set_postfix_str(" - ".join(_describe(logs())), refresh=False)
            self._bar.update(steps - self._bar.n)
        elif now - self._shown_at >= _LOG_LINE_SECONDS:
            self._say(" - ".join([self._title, f"step {steps}/{total or '?'}", *_describe(logs())]))
        else:
            return
        self._shown_at = now

    def _clear(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def _end(self, mode: str, logs: Logs) -> None:
        if mode != self._mode:
            return
        self._clear()
        self._mode, seconds = None, time.perf_counter() - self._start
        if self._verbose():
            total = (self.params or {}).get("steps") or self._steps
            pace = _duration(seconds / max(self._steps - self._first, 1))
            parts = [self._title, f"{self._steps}/{total}", _duration(seconds), f"{pace}/step"]
            self._say(" - ".join(parts + _describe(logs)))

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        self._begin("train", f"Epoch {epoch + 1}/{(self.params or {}).get('epochs', '?')}")

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        self._end("train", logs)

    def on_train_end(self, logs: Logs = None) -> None:
        self._mode = None

    def on_test_begin(self, logs: Logs = None) -> None:
        if self._mode != "train":
            self._begin("test", "Evaluate")

    def on_test_end(self, logs: Logs = None) -> None:
        self._end("test", logs)

    def on_predict_begin(self, logs: Logs = None) -> None:
        self._begin("predict", "Predict")

    def on_predict_end(self, logs: Logs = None) -> None:
        self._end("predict", None)

    # `fit` calls `_advance` itself. These serve loops of the user's own.

    def on_train_batch_end(self, batch: int, logs: Logs = None) -> None:
        self._advance("train", batch + 1, lambda: logs)

    def on_test_batch_end(self, batch: int, logs: Logs = None) -> None:
        self._advance("test", batch + 1, lambda: logs)

    def _needs_batches(self, mode: str) -> bool:
        return type(self) is not ProgbarLogger and super()._needs_batches(mode)
