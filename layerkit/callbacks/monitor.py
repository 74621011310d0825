"""What the callbacks that watch one key of the logs have in common."""

import math
from typing import ClassVar

import numpy as np

from layerkit.callbacks.callback import Callback, Logs
from layerkit.core.errors import ArgumentError
from layerkit.core.protocols import is_model
from layerkit.core.validation import one_of
from layerkit.metrics.metric import metrics_by_key

# For keys that no metric of a known direction stands behind, by the last word of the key.
_LOWER_IS_BETTER = ("loss", "error", "crossentropy", "mse", "mae", "rmse")
_HIGHER_IS_BETTER = ("accuracy", "acc", "auc", "precision", "recall", "f1", "iou")


class MonitorCallback(Callback):
    _lk_resumed: ClassVar[tuple[str, ...]] = ("best",)

    def __init__(self, monitor: str, mode: str = "auto", min_delta: float = 0) -> None:
        if not isinstance(monitor, str):
            raise ArgumentError(f"monitor must be a key of the logs, got {monitor!r:.60}")
        self.monitor = monitor
        self.mode = one_of("mode", mode, ("auto", "min", "max"))
        self.min_delta = abs(min_delta)
        self.best: float | None = None


def monitored_value(callback: MonitorCallback, logs: Logs, epoch: int | None) -> float | None:
    """The key's value, or None if it comes from a validation that this epoch or batch lacks."""
    logs, progress = logs or {}, callback._lk_progress
    if callback.monitor in logs:
        value = np.asarray(logs[callback.monitor])
        if value.size != 1 or value.dtype.kind not in "biuf":
            raise ArgumentError(
                f"{type(callback).__name__} monitors {callback.monitor!r}, which must be one "
                f"number but is {logs[callback.monitor]!r:.80}. Give the metric an `average`."
            )
        return float(value.item())
    hint = ""
    if callback.monitor.startswith("val_") and progress is not None:
        if progress.validation_freq is None:
            hint = " Give fit validation_data or a validation_split."
        elif epoch is None:
            hint = " Validation runs only at the end of an epoch."
        elif not progress.validates(epoch):
            return None
    raise ArgumentError(
        f"{type(callback).__name__} monitors {callback.monitor!r}, but the logs have only "
        f"{', '.join(map(repr, logs))}.{hint}"
    )


def is_better(callback: MonitorCallback, value: float, than: float | None) -> bool:
    """Whether `value` beats `than` by more than `min_delta`. NaN beats nothing."""
    sign = improving_sign(callback)
    if than is None:
        return not math.isnan(value)
    return sign * value - callback.min_delta > sign * than


def improving_sign(callback: MonitorCallback) -> int:
    if callback.mode != "auto":
        return 1 if callback.mode == "max" else -1
    key = callback.monitor.removeprefix("val_")
    metric = metrics_by_key(callback.model.metrics).get(key) if is_model(callback.model) else None
    if metric is not None and metric._direction is not None:
        return 1 if metric._direction == "up" else -1
    word = key.lower().rpartition("_")[2]
    if word in _LOWER_IS_BETTER + _HIGHER_IS_BETTER:
        return 1 if word in _HIGHER_IS_BETTER else -1
    raise ArgumentError(
        f"{type(callback).__name__} cannot tell whether {callback.monitor!r} should rise or fall. "
        'Pass mode="max" or mode="min".'
    )
