"""What the callbacks that watch one key of the logs have in common."""

import math
from typing import ClassVar

import numpy as np

from layerkit.callbacks.callback import Callback, Logs
from layerkit.core.errors import ArgumentError
from layerkit.core.validation import one_of

# For keys that no metric of a known direction stands behind, by the last word of the key.
_LOWER_IS_BETTER = ("loss", "error", "crossentropy", "mse", "mae", "rmse")
_HIGHER_IS_BETTER = ("accuracy", "acc", "auc", "precision", "recall", "f1", "iou")


class _MonitorCallback(Callback):
    _resumed: ClassVar[tuple[str, ...]] = ("best",)

    def __init__(self, monitor: str, mode: str = "auto", min_delta: float = 0) -> None:
        if not isinstance(monitor, str):
            raise ArgumentError(f"monitor must be a key of the logs, got {monitor!r:.60}")
        self.monitor = monitor
        self.mode = one_of("mode", mode, ("auto", "min", "max"))
        self.min_delta = abs(min_delta)
        self.best: float | None = None

    def _monitored(self, logs: Logs, epoch: int | None) -> float | None:
        """The key's value, or None if it comes from a validation that this epoch or batch lacks."""
        logs, progress = logs or {}, self._progress
        if self.monitor in logs:
            value = np.asarray(logs[self.monitor])
            if value.size != 1 or value.dtype.kind not in "biuf":
                raise ArgumentError(
                    f"{type(self).__name__} monitors {self.monitor!r}, which must be one number "
                    f"but is {logs[self.monitor]!r:.80}. Give the metric an `average`."
                )
            return float(value.item())
        hint = ""
        if self.monitor.startswith("val_") and progress is not None:
            if progress.validation_freq is None:
                hint = " Give fit validation_data or a validation_split."
            elif epoch is None:
                hint = " Validation runs only at the end of an epoch."
            elif not progress.validates(epoch):
                return None
        raise ArgumentError(
            f"{type(self).__name__} monitors {self.monitor!r}, but the logs have only "
            f"{', '.join(map(repr, logs))}.{hint}"
        )

    def _is_better(self, value: float, than: float | None) -> bool:
        """Whether `value` beats `than` by more than `min_delta`. NaN beats nothing."""
        sign = self._sign()
        if than is None:
            return not math.isnan(value)
        return sign * value - self.min_delta > sign * than

    def _sign(self) -> int:
        if self.mode != "auto":
            return 1 if self.mode == "max" else -1
        key = self.monitor.removeprefix("val_")
        metrics = self.model._metrics_by_key() if hasattr(self.model, "_metrics_by_key") else {}
        direction = getattr(metrics.get(key), "_direction", None)
        if direction is not None:
            return 1 if direction == "up" else -1
        word = key.lower().rpartition("_")[2]
        if word in _LOWER_IS_BETTER + _HIGHER_IS_BETTER:
            return 1 if word in _HIGHER_IS_BETTER else -1
        raise ArgumentError(
            f"{type(self).__name__} cannot tell whether {self.monitor!r} should rise or fall. "
            'Pass mode="max" or mode="min".'
        )
