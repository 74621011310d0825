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
    """The base of callbacks: code that `fit`, `evaluate` and `predict` call as they go.

    Subclasses override the hooks that they need. Epochs and batches count from 0. A batch hook
    makes `fit` return to Python after every step, which slows a small model. Without one, it runs
    many steps in each call of the core.

    Attributes:
        model: The model. Set its `stop_training` to end `fit`.
        params: A dict of "verbose", "epochs" and "steps".

    Example:
        ```python
        import numpy as np
        import layerkit as keras

        class StopBelow(keras.callbacks.Callback):
            def on_epoch_end(self, epoch, logs=None):
                if logs["loss"] < 0.01:
                    self.model.stop_training = True

        model = keras.Sequential([keras.layers.Dense(1)])
        model.compile("sgd", "mse")
        model.fit(np.ones((8, 2)), np.ones(8), epochs=20, callbacks=[StopBelow()])
        ```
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
        """Called before any hook.

        Args:
            model: The model that is about to run.
        """
        self.model = model

    def set_params(self, params: dict[str, Any]) -> None:
        """Called before any hook.

        Args:
            params: A dict of "verbose", "epochs" and "steps", which is None if unknown.
        """
        self.params = params

    def on_train_begin(self, logs: Logs = None) -> None:
        """Called as `fit` starts.

        Args:
            logs: An empty dict.
        """

    def on_train_end(self, logs: Logs = None) -> None:
        """Called as `fit` ends.

        Args:
            logs: The last epoch's logs.
        """

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        """Called before each epoch.

        Args:
            epoch: The epoch's index, from 0.
            logs: An empty dict.
        """

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        """Called after each epoch and its validation.

        Args:
            epoch: The epoch's index, from 0.
            logs: The loss and the metrics by name, with "val_" before those of the validation. What
                is added here reaches History and the later callbacks.
        """

    def on_train_batch_begin(self, batch: int, logs: Logs = None) -> None:
        """Called before each training step.

        Args:
            batch: The batch's index in its epoch or pass, from 0.
            logs: An empty dict.
        """
        self.on_batch_begin(batch, logs)

    def on_train_batch_end(self, batch: int, logs: Logs = None) -> None:
        """Called after each training step.

        Args:
            batch: The batch's index in its epoch or pass, from 0.
            logs: The loss and the metrics of the epoch so far.
        """
        self.on_batch_end(batch, logs)

    def on_batch_begin(self, batch: int, logs: Logs = None) -> None:
        """The older name of `on_train_batch_begin`.

        Args:
            batch: The batch's index in its epoch or pass, from 0.
            logs: An empty dict.
        """

    def on_batch_end(self, batch: int, logs: Logs = None) -> None:
        """The older name of `on_train_batch_end`.

        Args:
            batch: The batch's index in its epoch or pass, from 0.
            logs: The loss and the metrics of the epoch so far.
        """

    def on_test_begin(self, logs: Logs = None) -> None:
        """Called as `evaluate` or a validation starts.

        Args:
            logs: An empty dict.
        """

    def on_test_end(self, logs: Logs = None) -> None:
        """Called as `evaluate` or a validation ends.

        Args:
            logs: The loss and the metrics by name.
        """

    def on_test_batch_begin(self, batch: int, logs: Logs = None) -> None:
        """Called before each step of an evaluation.

        Args:
            batch: The batch's index in its epoch or pass, from 0.
            logs: An empty dict.
        """

    def on_test_batch_end(self, batch: int, logs: Logs = None) -> None:
        """Called after each step of an evaluation.

        Args:
            batch: The batch's index in its epoch or pass, from 0.
            logs: The loss and the metrics so far.
        """

    def on_predict_begin(self, logs: Logs = None) -> None:
        """Called as `predict` starts.

        Args:
            logs: An empty dict.
        """

    def on_predict_end(self, logs: Logs = None) -> None:
        """Called as `predict` ends.

        Args:
            logs: An empty dict.
        """

    def on_predict_batch_begin(self, batch: int, logs: Logs = None) -> None:
        """Called before each step of `predict`.

        Args:
            batch: The batch's index in its epoch or pass, from 0.
            logs: An empty dict.
        """

    def on_predict_batch_end(self, batch: int, logs: Logs = None) -> None:
        """Called after each step of `predict`.

        Args:
            batch: The batch's index in its epoch or pass, from 0.
            logs: The step's result, under "outputs".
        """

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
