"""What `verbose` shows."""

import functools
import importlib
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from layerkit.callbacks.callback import Callback, Logs, Mode, say
from layerkit.distribution.group import is_chief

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

    _lk_untracked = frozenset(
        {"_lk_bar", "_lk_title", "_lk_steps", "_lk_first", "_lk_start", "_lk_shown_at"}
    )
    _lk_bar: Any = None
    _lk_title = ""
    _lk_mode: str | None = None  # the call being shown: a validation is part of its epoch
    _lk_first = _lk_steps = 0
    _lk_start = _lk_shown_at = 0.0

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        _begin(self, "train", f"Epoch {epoch + 1}/{(self.params or {}).get('epochs', '?')}")

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        _end(self, "train", logs)

    def on_train_end(self, logs: Logs = None) -> None:
        self._lk_mode = None

    def on_test_begin(self, logs: Logs = None) -> None:
        if self._lk_mode != "train":
            _begin(self, "test", "Evaluate")

    def on_test_end(self, logs: Logs = None) -> None:
        _end(self, "test", logs)

    def on_predict_begin(self, logs: Logs = None) -> None:
        _begin(self, "predict", "Predict")

    def on_predict_end(self, logs: Logs = None) -> None:
        _end(self, "predict", None)

    # `fit` calls `_advance` itself. These serve loops of the user's own.

    def on_train_batch_end(self, batch: int, logs: Logs = None) -> None:
        advance_bar(self, "train", batch + 1, lambda: logs)

    def on_test_batch_end(self, batch: int, logs: Logs = None) -> None:
        advance_bar(self, "test", batch + 1, lambda: logs)

    def _lk_needs_batches(self, mode: Mode) -> bool:
        return type(self) is not ProgbarLogger and super()._lk_needs_batches(mode)


def _verbose(callback: ProgbarLogger) -> int:
    verbose = (callback.params or {}).get("verbose", 1)
    return 0 if not is_chief() else 1 if verbose == "auto" else verbose


def _begin(callback: ProgbarLogger, mode: Mode, title: str) -> None:
    callback._lk_mode, callback._lk_title = mode, title
    callback._lk_first = callback._lk_steps = (
        callback._lk_progress.step if callback._lk_progress else 0
    )
    callback._lk_start = callback._lk_shown_at = time.perf_counter()


def advance_bar(callback: ProgbarLogger, mode: Mode, steps: int, logs: Callable[[], Logs]) -> None:
    """Notes how many steps are done. The logs are worked out only if they will be shown."""
    if mode != callback._lk_mode:
        return
    callback._lk_steps, now = steps, time.perf_counter()
    if now - callback._lk_shown_at < _REDRAW_SECONDS or _verbose(callback) != 1:
        return
    total = (callback.params or {}).get("steps")
    if callback._lk_bar is None and _can_redraw():
        options = {"unit": "step", "file": sys.stdout, "leave": False, "dynamic_ncols": True}
        callback._lk_bar = _bar_class()(
            desc=callback._lk_title, total=total, mininterval=0, **options
        )
        callback._lk_bar.start_t -= now - callback._lk_start
        callback._lk_bar.last_print_t = callback._lk_bar.start_t
    if callback._lk_bar is not None:
        callback._lk_bar.set_postfix_str(" - ".join(_describe(logs())), refresh=False)
        callback._lk_bar.update(steps - callback._lk_bar.n)
    elif now - callback._lk_shown_at >= _LOG_LINE_SECONDS:
        say(
            " - ".join([callback._lk_title, f"step {steps}/{total or '?'}", *_describe(logs())]),
        )
    else:
        return
    callback._lk_shown_at = now


def clear_bar(callback: ProgbarLogger) -> None:
    if callback._lk_bar is not None:
        callback._lk_bar.close()
        callback._lk_bar = None


def _end(callback: ProgbarLogger, mode: Mode, logs: Logs) -> None:
    if mode != callback._lk_mode:
        return
    clear_bar(callback)
    callback._lk_mode, seconds = None, time.perf_counter() - callback._lk_start
    if _verbose(callback):
        total = (callback.params or {}).get("steps") or callback._lk_steps
        pace = _duration(seconds / max(callback._lk_steps - callback._lk_first, 1))
        parts = [
            callback._lk_title,
            f"{callback._lk_steps}/{total}",
            _duration(seconds),
            f"{pace}/step",
        ]
        say(" - ".join(parts + _describe(logs)))
