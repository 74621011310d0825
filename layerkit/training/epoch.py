"""One call of `fit`, `evaluate` or `predict`: its epochs, and the hooks around them."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.callbacks.callback_list import CallbackList, find_callback
from layerkit.callbacks.progbar_logger import clear_bar
from layerkit.callbacks.terminate_on_nan import TerminateOnNaN, stop_training
from layerkit.core.errors import ArgumentError, LayerkitError, add_context, warn
from layerkit.core.functions import rules_for
from layerkit.core.tree import map_nest
from layerkit.core.validation import one_of
from layerkit.training.batch_loop import EvaluationLoop, PredictionLoop, TrainingLoop
from layerkit.training.compile import compiled_of
from layerkit.training.data_adapters.feeds import ArrayFeed, Feed
from layerkit.training.diagnosis import explain, likely_cause, non_finite_loss
from layerkit.training.distributed import make_runner
from layerkit.training.kernels import NonFiniteLossError
from layerkit.training.progress import Progress
from layerkit.training.runner import Logs, Runner
from layerkit.training.steps import BaseTrainer, compiled_steps


@contextlib.contextmanager
def reporting(
    model: BaseTrainer, callbacks: Any, verbose: Any, feed: Feed, **params: Any
) -> Iterator[CallbackList]:
    """Sets up one call's callbacks, and tidies up however the call ends."""
    verbose = 1 if one_of("verbose", verbose, ("auto", 0, 1, 2)) == "auto" else int(verbose)
    history = params.pop("add_history", False)
    hooks = CallbackList(callbacks, history, verbose > 0, model, verbose=verbose, **params)
    try:
        yield hooks
    except LayerkitError as error:
        explain(error, feed)
        raise
    finally:
        if hooks._lk_bar is not None:
            clear_bar(hooks._lk_bar)
        feed.rewind()
        if feed.group is not None:
            feed.group.set_share(None)


def run_evaluation(step: Runner, feed: Feed, hooks: CallbackList, steps: int | None) -> Logs | None:
    """Gives None if the feed had no batch."""
    model, batches = step.model, EvaluationLoop(step, feed, hooks)
    model.stop_evaluating = False
    hooks.on_test_begin()
    model.reset_metrics()
    feed.begin_epoch()
    try:
        batches.run(steps)
    finally:
        feed.rewind()
    feed.end_epoch()
    logs = step.logs(batches.result, final=True) if batches.done else None
    hooks.on_test_end(logs)
    return logs


def run_prediction(step: Runner, feed: Feed, hooks: CallbackList, steps: int | None) -> Any:
    batches = PredictionLoop(step, feed, hooks)
    step.model.stop_predicting = False
    hooks.on_predict_begin()
    feed.begin_epoch()
    batches.run(steps)
    feed.end_epoch()
    hooks.on_predict_end()
    if batches.results:
        return map_nest(_joined, *step.whole_batches(batches.results))
    if isinstance(feed, ArrayFeed):  # no rows
        return step.run_batch(feed.data)
    raise ArgumentError("predict got no batch from its data. A generator can be used only once.")


def _joined(*pieces: Any) -> Any:
    if len(pieces) == 1 or pieces[0] is None:
        return pieces[0]
    if rules_for(pieces[0]) is not None:  # sparse and ragged tensors
        return ops.concatenate(pieces)
    if len({np.shape(piece)[1:] for piece in pieces}) > 1:
        raise ArgumentError(
            "predict cannot join batches whose outputs differ in shape. Pad the batches to one "
            "length, or use predict_on_batch."
        )
    return np.concatenate(pieces)


class Training:
    """One call of `fit`."""

    def __init__(
        self,
        model: BaseTrainer,
        hooks: CallbackList,
        feed: Feed,
        steps: int | None,
        class_weights: Any,
        validation: tuple[Feed, int | None] | None,
    ) -> None:
        self._model, self._hooks, self._feed, self._steps = model, hooks, feed, steps
        self._validation = validation
        if validation is not None:
            self._test_step = make_runner(model, compiled_steps(model).test, validation[0])
        self._guard = find_callback(hooks, TerminateOnNaN)
        compiled = compiled_steps(model).train(class_weights, self._guard is not None)
        self._step = make_runner(model, compiled, feed, guarded=self._guard is not None)
        self._warned: set[str] = set()

    def run(self, initial_epoch: int, epochs: int, validation_freq: Any) -> None:
        model, hooks = self._model, self._hooks
        validation_freq = validation_freq if self._validation else None
        progress = Progress(model, self._feed, hooks.callbacks, initial_epoch, validation_freq)
        progress.validation = self._validation[0] if self._validation else None
        model.stop_training, logs = False, None
        for callback in hooks.callbacks:
            callback._lk_progress = progress
        try:
            hooks.on_train_begin()
            hooks._lk_resume()
            feeds = [self._feed, *(self._validation or ())[:1]]
            self._step.start(feeds, f"fit from step {progress.step} of epoch {progress.epoch + 1}")
            while progress.epoch < epochs and not model.stop_training:
                if (latest := self._run_epoch(progress)) is None:
                    break
                logs = latest
            if logs is not None and model.optimizer is not None:
                model.optimizer.finalize_variable_values(model.trainable_weights)
            hooks._lk_after_last_epoch()
            hooks.on_train_end(logs)
            self._step.on_any_rank(False)  # so that no rank reads a file that is yet to be saved
        except BaseException:
            hooks._lk_broken_off()
            raise
        finally:
            for callback in hooks.callbacks:
                callback._lk_progress = None

    def _run_epoch(self, progress: Progress) -> Logs | None:
        """Gives None if there was no batch left."""
        model, hooks, feed, epoch = self._model, self._hooks, self._feed, progress.epoch
        if not progress.step:
            model.reset_metrics()
        feed.begin_epoch()
        with hooks._lk_repeating_hook() if progress.step else contextlib.nullcontext():
            hooks.on_epoch_begin(epoch)
        logs = self._train(progress)
        if logs is None:
            return None
        feed.end_epoch()
        self._step.end_epoch()
        if self._validation is not None and progress.validates(epoch):
            try:
                scores = run_evaluation(
                    self._test_step, self._validation[0], hooks, self._validation[1]
                )
            except ArgumentError as error:
                add_context(error, "in the validation data")
                raise
            if scores is None:
                self._warn_once("validation", f"validation_data {_RAN_OUT}")
            logs.update({f"val_{key}": value for key, value in (scores or {}).items()})
        if hooks._lk_bar is not None:
            clear_bar(hooks._lk_bar)
        hooks.on_epoch_end(epoch, logs)
        model.stop_training = self._step.on_any_rank(model.stop_training)
        progress.epoch, progress.step, progress.logs = epoch + 1, 0, {}
        hooks._lk_after_epoch()
        return logs

    def _train(self, progress: Progress) -> Logs | None:
        model, feed = self._model, self._feed
        batches = TrainingLoop(self._step, feed, self._hooks, progress)
        resumed_at = progress.step
        try:
            batches.run(self._steps)
        except NonFiniteLossError as error:
            if self._guard is None:
                raise
            batch = batches.done + error.steps_done
            stop_training(
                self._guard,
                f"Epoch {progress.epoch + 1}, batch {batch}: the loss is {error.loss}, so training "
                f"stops, and that step was not applied. {likely_cause(feed.data)}",
            )
            return {**self._step.logs(batches.result, final=True), "loss": error.loss}

        ran_out = not model.stop_training and batches.done < (self._steps or sys.maxsize)
        if ran_out and (self._steps or not batches.done):
            where = f"after {batches.done} batches of epoch {progress.epoch + 1}"
            self._warn_once("training", f"{where}, the training data {_RAN_OUT}")
        if ran_out or (feed.position == feed.steps and not feed.ready()):
            feed.rewind()
        if batches.done == resumed_at:
            return dict(progress.logs) if resumed_at else None
        logs = self._step.logs(batches.result, final=True)
        if (loss := non_finite_loss(logs)) is not None:
            compiled_of(model).warned_of_loss = True
            self._warn_once(
                "loss",
                f"the loss became {loss} in epoch {progress.epoch + 1}. {likely_cause(feed.data)} "
                "With callbacks.TerminateOnNaN, fit stops before such a step is applied.",
            )
        return logs

    def _warn_once(self, topic: str, message: str) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            warn(message)


_RAN_OUT = (
    "ran out. A generator can be used only once: give it a batch for every step of every epoch, "
    "or pass something that can be iterated again, with at least as many batches as an epoch."
)
