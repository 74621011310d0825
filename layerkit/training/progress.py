"""How far a run of `fit` has come."""

import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from layerkit.callbacks.callback import Callback
from layerkit.core.trackable import Trackable
from layerkit.core.tree import flatten
from layerkit.core.validation import whole_number
from layerkit.metrics.metric import metrics_by_key
from layerkit.ops.random.seed_generator import global_generator
from layerkit.training.compile import compiled_of
from layerkit.training.data_adapters.feeds import ArrayFeed, Feed
from layerkit.training.steps import BaseTrainer
from layerkit.training.targets import resumed_key


class Progress(Trackable):
    """With the model, this is all that a run needs to go on as if it had never stopped.

    Attributes:
        epoch: The epoch that is running, or that is next.
        step: How many of its batches are done.
        logs: The logs after the last of them, if a callback wanted those.
    """

    _lk_untracked = frozenset(
        {"epoch", "step", "logs", "hooks", "validation", "validation_freq", "_model", "_feed"}
    )
    validation: Feed | None = None

    def __init__(
        self,
        model: BaseTrainer,
        feed: Feed,
        callbacks: list[Callback],
        epoch: int,
        validation_freq: Any,
    ) -> None:
        self._model, self._feed, self.hooks = model, feed, callbacks
        self.callbacks: dict[str, list[Callback]] = {}  # by class, since a restart may bring others
        for callback in callbacks:
            self.callbacks.setdefault(type(callback).__name__, []).append(callback)
        self.random = global_generator
        self.shuffling = model._lk_shuffling  # the feed keeps it, even if a callback compiles again
        self.epoch, self.step, self.logs = epoch, 0, dict[str, Any]()
        self.validation_freq = validation_freq  # None if there is no validation

    def validates(self, epoch: int) -> bool:
        if isinstance(self.validation_freq, int):
            return (epoch + 1) % self.validation_freq == 0
        return epoch + 1 in (self.validation_freq or ())

    def validation_digest(self) -> int:
        """A number that tells apart runs whose scores are of other losses or other arrays."""
        digest = zlib.crc32(repr(compiled_of(self._model).loss.names()).encode())
        feed = self.validation or self._feed
        for column in flatten(feed.data) if isinstance(feed, ArrayFeed) else ():
            if isinstance(column, np.ndarray) and column.dtype.kind in "biuf" and column.ndim:
                digest = zlib.crc32(repr(column.shape).encode() + column[:64].tobytes(), digest)
        return digest

    def get_checkpoint_state(self) -> Any:
        metrics = metrics_by_key(self._model.metrics) if self.step else {}
        return {
            "epoch": self.epoch,
            "step": self.step,
            "logs": self.logs,
            "stopped": bool(self._model.stop_training),
            "data": self._feed.get_state(),
            "validation": None if self.validation is None else self.validation.get_state(),
            "metrics": {key: metric._lk_totals() for key, metric in metrics.items()},
        }

    def set_checkpoint_state(self, state: Any) -> None:
        model, totals = self._model, dict(state["metrics"])
        self.epoch, self.step, self.logs = state["epoch"], state["step"], state["logs"]
        model.stop_training = state["stopped"]
        self._feed.set_state(state["data"])
        if self.validation is not None and state.get("validation") is not None:
            self.validation.set_state(state["validation"])
        model.reset_metrics()
        for metric in model.metrics:
            if (saved := resumed_key(totals, metric.name)) is not None:
                metric._lk_set_totals(totals.pop(saved))
        compiled_of(model).resumed.update(totals)


def read_validation_freq(given: Any) -> int | frozenset[int]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return frozenset(whole_number("validation_freq", epoch) for epoch in given)
    return whole_number("validation_freq", given)
