"""What the callbacks that watch one key of the logs have in common."""

import itertools
import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from layerkit import ops
from layerkit.callbacks.callback import Callback, Logs
from layerkit.callbacks.foreign_callback import ForeignCallback
from layerkit.core.errors import ArgumentError
from layerkit.core.pickling import is_built_in
from layerkit.core.protocols import is_model
from layerkit.core.validation import one_of
from layerkit.layers.base.layer import Replaceable
from layerkit.metrics.metric import metrics_by_key

# For keys that no metric of a known direction stands behind, by the last word of the key.
_LOWER_IS_BETTER = ("loss", "error", "crossentropy", "mse", "mae", "rmse")
_HIGHER_IS_BETTER = ("accuracy", "acc", "auc", "precision", "recall", "f1", "iou")


class MonitorCallback(Callback):
    _lk_resumed: ClassVar[tuple[str, ...]] = ("best",)
    _lk_has_seen_key = False
    _lk_key_fault: str | None = None  # what to say if the key never comes

    def __init__(self, monitor: str, mode: str = "auto", min_delta: float = 0) -> None:
        if not isinstance(monitor, str):
            raise ArgumentError(f"monitor must be a key of the logs, got {monitor!r:.60}")
        self.monitor = monitor
        self.mode = one_of("mode", mode, ("auto", "min", "max"))
        self.min_delta = abs(min_delta)
        self.best: float | None = None

    @Replaceable
    def monitor_op(self) -> Callable[[Any, Any], Any]:
        """`ops.greater` if the value should rise, or else `ops.less`."""
        return ops.greater if improving_sign(self) > 0 else ops.less

    def _lk_after_last_epoch(self) -> None:
        fault, self._lk_key_fault = self._lk_key_fault, None
        if fault is not None and self.best is None and not self.model.stop_training:
            raise ArgumentError(f"{fault} No callback added it in any epoch.")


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
        callback._lk_has_seen_key, callback._lk_key_fault = True, None
        return float(value.item())
    hint = ""
    if callback.monitor.startswith("val_") and progress is not None:
        if progress.validation_freq is None:
            hint = " Give fit validation_data or a validation_split."
        elif epoch is None:
            hint = " Validation runs only at the end of an epoch."
        elif not progress.validates(epoch):
            return None
    fault = (
        f"{type(callback).__name__} monitors {callback.monitor!r}, but the logs have only "
        f"{', '.join(map(repr, logs))}.{hint}"
    )
    if not may_come_later(callback, callback.monitor, logs, per_batch=epoch is None):
        raise ArgumentError(fault)
    if not callback._lk_has_seen_key:
        callback._lk_key_fault = fault
    return None


def may_come_later(callback: Callback, key: str, logs: dict[str, Any], per_batch: bool) -> bool:
    """Whether a callback of the user's comes before this one, and so may add the key at times."""
    if callback._lk_progress is None or (key.startswith("val_") and key[4:] in logs):
        return False  # that is a validation's key
    hooks = ("on_train_batch_end", "on_batch_end") if per_batch else ("on_epoch_end",)
    earlier = itertools.takewhile(lambda other: other is not callback, callback._lk_progress.hooks)
    return any(
        isinstance(other, ForeignCallback) or not is_built_in(getattr(other, hook))
        for other in earlier
        for hook in hooks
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
