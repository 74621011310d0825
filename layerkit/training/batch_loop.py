"""The loop over batches.

A batch goes one way. The loop takes it from a feed and hands it to a runner, which hands it to the
compiled step, which calls the model.
"""

import sys
from typing import Any, ClassVar

from layerkit.callbacks.callback import Mode
from layerkit.callbacks.callback_list import CallbackList
from layerkit.callbacks.progbar_logger import advance_bar
from layerkit.training.data_adapters.feeds import Feed
from layerkit.training.progress import Progress
from layerkit.training.runner import Logs, Runner


class BatchLoop:
    """Runs the steps of one epoch or the like, as many at a time as the callbacks allow.

    On a device the steps are queued, and are waited for before anything sees their results.
    """

    mode: ClassVar[Mode]

    def __init__(self, runner: Runner, feed: Feed, hooks: CallbackList) -> None:
        self._model, self._runner, self._feed, self._hooks = runner.model, runner, feed, hooks
        self._queue = runner.new_queue()
        self.done = 0
        self.result: Any = None

    def run(self, limit: int | None) -> None:
        try:
            self._run(limit or sys.maxsize)
        finally:
            self._finish_steps()  # a queued step's error came before any that is on its way out

    def _run(self, limit: int) -> None:
        reported = self._runner.on_any_rank(self._hooks._lk_needs_batches(self.mode))
        bar = self._hooks._lk_bar
        while self.done < limit and not self._is_stopped() and self._ready(limit):
            if reported:
                self._call_begin_hooks()
                end = min(limit, self.done + self._model.steps_per_execution)
                self._advance(end)
                while self.done < end and self._ready(limit):
                    self._advance(end)
                self._finish_steps()
                self._call_end_hooks()
            else:
                self._advance(limit)
            if bar is not None:
                advance_bar(bar, self.mode, self.done, self._logs_for_display)

    def _ready(self, limit: int) -> bool:
        # An epoch of a set length that began within a pass goes on into the next.
        if self._feed.ready():
            return True
        if limit == sys.maxsize or self._feed.position <= self.done:
            return False
        self._feed.rewind()
        return self._feed.ready()

    def _advance(self, end: int) -> None:
        steps, self.result = self._runner.run(self._feed.take(end - self.done), self._queue)
        self._feed.advance(steps)
        self.done += steps

    def _finish_steps(self) -> None:
        if self._queue is not None:
            self._queue.finish()

    def _logs_for_display(self) -> Logs:
        self._finish_steps()
        return self._runner.own_logs(self.result)

    def _is_stopped(self) -> bool:
        raise NotImplementedError

    def _call_begin_hooks(self) -> None:
        raise NotImplementedError

    def _call_end_hooks(self) -> None:
        """Also makes the ranks agree on whether a callback has stopped the loop."""
        raise NotImplementedError


class TrainingLoop(BatchLoop):
    mode = "train"

    def __init__(self, runner: Runner, feed: Feed, hooks: CallbackList, progress: Progress) -> None:
        super().__init__(runner, feed, hooks)
        self._progress, self.done = progress, progress.step

    def _is_stopped(self) -> bool:
        return self._model.stop_training

    def _call_begin_hooks(self) -> None:
        self._hooks.on_train_batch_begin(self.done, {})

    def _call_end_hooks(self) -> None:
        logs = self._runner.logs(self.result)
        self._progress.step, self._progress.logs = self.done, dict(logs)
        self._hooks.on_train_batch_end(self.done - 1, logs)
        self._model.stop_training = self._runner.on_any_rank(self._model.stop_training)
        self._hooks._lk_after_batch()


class EvaluationLoop(BatchLoop):
    mode = "test"

    def _is_stopped(self) -> bool:
        return self._model.stop_evaluating

    def _call_begin_hooks(self) -> None:
        self._hooks.on_test_batch_begin(self.done, {})

    def _call_end_hooks(self) -> None:
        self._hooks.on_test_batch_end(self.done - 1, self._runner.logs(self.result))
        self._model.stop_evaluating = self._runner.on_any_rank(self._model.stop_evaluating)


class PredictionLoop(BatchLoop):
    mode = "predict"

    def __init__(self, runner: Runner, feed: Feed, hooks: CallbackList) -> None:
        super().__init__(runner, feed, hooks)
        self.results: list[Any] = []

    def _advance(self, end: int) -> None:
        super()._advance(end)
        self.results.append(self.result)

    def _logs_for_display(self) -> Logs:
        return {}

    def _is_stopped(self) -> bool:
        return self._model.stop_predicting

    def _call_begin_hooks(self) -> None:
        self._hooks.on_predict_batch_begin(self.done, {})

    def _call_end_hooks(self) -> None:
        self._hooks.on_predict_batch_end(self.done - 1, {"outputs": self.result})
        self._model.stop_predicting = self._runner.on_any_rank(self._model.stop_predicting)
