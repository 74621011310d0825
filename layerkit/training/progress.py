"""How far a run of `fit` has come."""

from typing import Any

from layerkit.core.trackable import Trackable
from layerkit.core.validation import whole_number
from layerkit.ops.random.seed_generator import global_generator
from layerkit.training.data_adapters.feeds import Feed
from layerkit.training.objective import resumed_key


class Progress(Trackable):
    """With the model, this is all that a run needs to go on as if it had never stopped.

    Attributes:
        epoch: The epoch that is running, or that is next.
        step: How many of its batches are done.
        logs: The logs after the last of them, if a callback wanted those.
    """

    _untracked = frozenset({"epoch", "step", "logs", "validation_freq", "_model", "_feed"})

    def __init__(
        self, model: Any, feed: Feed, callbacks: list[Any], epoch: int, validation_freq: Any
    ) -> None:
        self._model, self._feed = model, feed
        self.callbacks: dict[str, list[Any]] = {}  # by class, since a restart may bring others
        for callback in callbacks:
            self.callbacks.setdefault(type(callback).__name__, []).append(callback)
        self.random = global_generator
        self.epoch, self.step, self.logs = epoch, 0, dict[str, Any]()
        self.validation_freq = validation_freq  # None if there is no validation

    def validates(self, epoch: int) -> bool:
        if isinstance(self.validation_freq, int):
            return (epoch + 1) % self.validation_freq == 0
        return epoch + 1 in (self.validation_freq or ())

    def get_checkpoint_state(self) -> Any:
        metrics = self._model._metrics_by_key() if self.step else {}
        return {
            "epoch": self.epoch,
            "step": self.step,
            "logs": self.logs,
            "stopped": bool(self._model.stop_training),
            "data": self._feed.get_state(),
            "metrics": {key: metric._state() for key, metric in metrics.items()},
        }

    def set_checkpoint_state(self, state: Any) -> None:
        model, totals = self._model, dict(state["metrics"])
        self.epoch, self.step, self.logs = state["epoch"], state["step"], state["logs"]
        model.stop_training = state["stopped"]
        self._feed.set_state(state["data"])
        model.reset_metrics()
        for metric in model.metrics:
            if (saved := resumed_key(totals, metric.name)) is not None:
                metric._set_state(totals.pop(saved))
        model._compiled.resumed.update(totals)


def read_validation_freq(given: Any) -> int | frozenset[int]:
    if hasattr(given, "__iter__") and not isinstance(given, str):
        return frozenset(whole_number("validation_freq", epoch) for epoch in given)
    return whole_number("validation_freq", given)
