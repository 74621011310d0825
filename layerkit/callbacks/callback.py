"""The base of all callbacks."""

import contextlib
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Protocol, TypeAlias

from layerkit.core.pickling import note_moved_names
from layerkit.core.trackable import Trackable

Logs: TypeAlias = dict[str, Any] | None

Mode: TypeAlias = Literal["train", "test", "predict"]

_BATCH_HOOKS = {
    "train": ("on_train_batch_begin", "on_train_batch_end", "on_batch_begin", "on_batch_end"),
    "test": ("on_test_batch_begin", "on_test_batch_end"),
    "predict": ("on_predict_batch_begin", "on_predict_batch_end"),
}


class FitProgress(Protocol):
    """How far a run of `fit` has come."""

    epoch: int
    step: int
    validation_freq: int | frozenset[int] | None

    @property
    def hooks(self) -> Sequence["Callback"]:
        """The run's callbacks, in their order."""

    def validates(self, epoch: int) -> bool: ...

    def validation_digest(self) -> int: ...


class Callback(Trackable):
    """Subclasses override the hooks that they need, and find the model in `self.model`.

    Epochs and batches count from 0. A batch hook makes `fit` return to Python after every step,
    which slows a small model. Without one, it runs many steps in each call of the core.
    """

    _lk_untracked = frozenset({"model", "params", "_lk_progress"})
    # The attributes of plain data that a resumed run needs. `_lk_labels` has any other saved names.
    _lk_resumed: ClassVar[tuple[str, ...]] = ()
    _lk_comes_last: ClassVar[bool] = False  # whether it resumes before the others and saves after
    model: Any = None
    params: Any = None
    _lk_progress: FitProgress | None = None  # while `fit` runs, how far it has come

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls._lk_untracked |= frozenset(cls._lk_resumed)

    def set_model(self, model: Any) -> None:
        """Called first, with the model."""
        self.model = model

    def set_params(self, params: dict[str, Any]) -> None:
        """Called first, with "verbose", "epochs" and "steps", which is None if unknown."""
        self.params = params

    def on_train_begin(self, logs: Logs = None) -> None:
        """Called as `fit` starts."""

    def on_train_end(self, logs: Logs = None) -> None:
        """Called as `fit` ends, with the last epoch's logs."""

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        """Called before each epoch."""

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        """Called after each epoch and its validation. What is added to `logs` reaches History."""

    def on_train_batch_begin(self, batch: int, logs: Logs = None) -> None:
        """Called before each training step."""
        self.on_batch_begin(batch, logs)

    def on_train_batch_end(self, batch: int, logs: Logs = None) -> None:
        """Called after each training step, with the metrics of the epoch so far."""
        self.on_batch_end(batch, logs)

    def on_batch_begin(self, batch: int, logs: Logs = None) -> None:
        """The older name of `on_train_batch_begin`."""

    def on_batch_end(self, batch: int, logs: Logs = None) -> None:
        """The older name of `on_train_batch_end`."""

    def on_test_begin(self, logs: Logs = None) -> None:
        """Called as `evaluate` or a validation starts."""

    def on_test_end(self, logs: Logs = None) -> None:
        """Called as `evaluate` or a validation ends, with its results."""

    def on_test_batch_begin(self, batch: int, logs: Logs = None) -> None:
        """Called before each step of an evaluation."""

    def on_test_batch_end(self, batch: int, logs: Logs = None) -> None:
        """Called after each step of an evaluation, with the metrics so far."""

    def on_predict_begin(self, logs: Logs = None) -> None:
        """Called as `predict` starts."""

    def on_predict_end(self, logs: Logs = None) -> None:
        """Called as `predict` ends."""

    def on_predict_batch_begin(self, batch: int, logs: Logs = None) -> None:
        """Called before each step of `predict`."""

    def on_predict_batch_end(self, batch: int, logs: Logs = None) -> None:
        """Called after each step of `predict`, with its result in `logs["outputs"]`."""

    def get_checkpoint_state(self) -> Any:
        labels = self._lk_labels
        return {labels.get(name, name): getattr(self, name) for name in self._lk_resumed} or None

    def set_checkpoint_state(self, state: Any) -> None:
        for name in self._lk_resumed:
            setattr(self, name, state[self._lk_labels.get(name, name)])

    def _lk_needs_batches(self, mode: Mode) -> bool:
        """Whether every step of "train", "test" or "predict" must be reported."""
        return any(
            getattr(getattr(self, hook), "__func__", None) is not vars(Callback)[hook]
            for hook in _BATCH_HOOKS[mode]
        )

    # These run once every callback has had the public hook, whatever their order.

    def _lk_resume(self) -> None:
        """After `on_train_begin`. `fit` then starts from wherever `_lk_progress` points."""

    def _lk_repeating_hook(self) -> contextlib.AbstractContextManager[None]:
        """Round the `on_epoch_begin` of an epoch that is resumed in its middle."""
        return contextlib.nullcontext()

    def _lk_after_batch(self) -> None:
        """After `on_train_batch_end`."""

    def _lk_after_epoch(self) -> None:
        """After `on_epoch_end`, with `_lk_progress` pointing at the next epoch."""

    def _lk_after_last_epoch(self) -> None:
        """Before `on_train_end`."""

    def _lk_broken_off(self) -> None:
        """When an error or Ctrl-C ends `fit`."""


note_moved_names(__name__, "LambdaCallback")
