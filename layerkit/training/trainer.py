"""`fit`, `evaluate` and `predict`."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from layerkit.callbacks.callback_list import find_or_add
from layerkit.callbacks.history import History, HistoryLink
from layerkit.core.errors import ArgumentError, warn
from layerkit.core.settings import max_epochs, max_steps_per_epoch
from layerkit.core.tracebacks import shorten_traceback, with_short_traceback
from layerkit.core.validation import whole_number
from layerkit.graph.steps import CompiledStep
from layerkit.metrics.metric import metrics_by_key, totals_kept
from layerkit.optimizers.optimizer import Optimizer, refuse_other_model
from layerkit.training import data_sources, epoch as loops
from layerkit.training.class_weights import read_class_weight
from layerkit.training.compile import compiled_of, flat_metrics, require_compiled
from layerkit.training.data_sources import DEFAULT_BATCH_SIZE
from layerkit.training.diagnosis import likely_cause, non_finite_loss
from layerkit.training.distributed import make_runner, runner_for_batch
from layerkit.training.legacy import stateful_layers
from layerkit.training.progress import read_validation_freq
from layerkit.training.runner import Runner
from layerkit.training.slices import predict_in_slices, slice_rows
from layerkit.training.steps import BaseTrainer, compiled_steps


def _step_count(name: str, steps: Any) -> int | None:
    """Keras 2 took a fraction, such as rows / batch_size, and ran that many steps rounded up."""
    if isinstance(steps, float | np.floating) and math.isfinite(steps):
        steps = math.ceil(steps)
    return None if steps is None else whole_number(name, steps)


class Trainer(BaseTrainer):
    """Trains, evaluates and applies a layer.

    The data may be arrays, tensors, lists, pandas objects, memory-mapped arrays, h5py datasets or
    SciPy sparse matrices, alone or in lists and dicts. Or `x` alone gives batches of (x, y) or
    (x, y, sample_weight): a Dataset, a PyDataset, a generator, or any other iterable.
    """

    _lk_untracked = frozenset({"_lk_history"})
    _lk_history: Any = None

    @property
    def history(self) -> Any:
        """What the last `fit` returned, or None."""
        link = self._lk_history
        return link.follow(self) if isinstance(link, HistoryLink) else link

    @history.setter
    def history(self, value: Any) -> None:
        self._lk_history = HistoryLink(value) if isinstance(value, History) else value

    @with_short_traceback
    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: Any = "auto",
        callbacks: Any = None,
        validation_split: float = 0.0,
        validation_data: Any = None,
        shuffle: Any = "auto",
        class_weight: Any = None,
        sample_weight: Any = None,
        initial_epoch: int = 0,
        steps_per_epoch: int | None = None,
        validation_steps: int | None = None,
        validation_batch_size: int | None = None,
        validation_freq: Any = 1,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
    ) -> History:
        """Trains the model, which must be compiled, for some passes over the data.

        Args:
            x: The inputs: arrays, tensors, lists, pandas objects, memory-mapped arrays, h5py
                datasets or SciPy sparse matrices, alone or in lists and dicts. Or a source of
                batches `(x, y)` or `(x, y, sample_weight)`: a Dataset, a PyDataset, a generator or
                another iterable.
            y: The targets, nested as the outputs are. None if `x` gives batches.
            batch_size: The rows in a step, 32 by default. Batches that `x` gives keep their size.
            epochs: The number of the last epoch.
            verbose: 0 for silence, 1 or "auto" for a progress bar, 2 for a line an epoch.
            callbacks: A list of callbacks.
            validation_split: The fraction of the rows, taken from the end before any shuffle, to
                validate on.
            validation_data: `(x, y)`, `(x, y, sample_weight)` or batches, in place of a split.
            shuffle: Whether each pass has a new order of rows, or of a PyDataset's batches. "batch"
                shuffles whole batches of neighbouring rows, which suits files. "auto" is True
                unless a layer is stateful, and so needs its rows in order.
            class_weight: A dict from classes to weights for their losses, or one for each output.
            sample_weight: A weight for each row's or time step's loss, or one such array for each
                output.
            initial_epoch: How many epochs are already done.
            steps_per_epoch: An epoch's length, if it is not one pass over the data. The next epoch
                goes on from there.
            validation_steps: The most batches in a validation.
            validation_batch_size: The rows in a step of validation; by default, `batch_size`.
            validation_freq: Validates after every so many epochs, or after those in a list.
            max_queue_size: Keras 2's hint about speed, which changes nothing.
            workers: Another such hint. To load batches in parallel, give it to the PyDataset.
            use_multiprocessing: Another such hint.

        Returns:
            A History, whose `history` has a list of each epoch's values for "loss", each metric,
            and their "val_" forms.

        Example:
            ```python
            import numpy as np
            import layerkit as keras

            x = np.random.rand(64, 4)
            model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
            model.compile("adam", "mse", metrics=["mae"])
            history = model.fit(x, x.sum(axis=1), batch_size=16, epochs=2, validation_split=0.25)
            print(history.history["val_mae"])
            ```
        """
        require_compiled(self, "fit")
        if isinstance(shuffle, str) and shuffle == "auto":
            shuffle = not stateful_layers(self)
        first = whole_number("initial_epoch", initial_epoch, least=0)
        epochs = whole_number("epochs", epochs, least=0)
        steps = _step_count("steps_per_epoch", steps_per_epoch)
        test_steps = _step_count("validation_steps", validation_steps)
        test_size = _step_count("validation_batch_size", validation_batch_size) or batch_size
        frequency, weights = read_validation_freq(validation_freq), read_class_weight(class_weight)
        feed = data_sources.make_feed(self, x, y, sample_weight, batch_size, steps, shuffle)
        data_sources.require_rows(feed, "x")
        validation = None
        if validation_data is not None:
            validation = data_sources.validation_feed(self, validation_data, test_size, test_steps)
        elif validation_split:
            validation = data_sources.split_off_tail(self, feed, validation_split, test_size)
        if steps and batch_size is None and isinstance(feed, data_sources.ArrayFeed):
            steps = min(steps, feed.steps)  # the batch size was chosen to fit, and is whole
        epochs = _limited(epochs, epochs, max_epochs(), "max_epochs") or 0
        steps = _limited(steps, feed.steps, max_steps_per_epoch(), "max_steps_per_epoch")
        if validation is not None and (most := max_steps_per_epoch()):
            test_steps = min(most, test_steps or validation.steps or most)
        params = {"epochs": epochs, "steps": steps or feed.steps, "add_history": True}
        with _training(self), loops.reporting(self, callbacks, verbose, feed, **params) as hooks:
            tests = None if validation is None else (validation, test_steps)
            loops.Training(self, hooks, feed, steps, weights, tests).run(first, epochs, frequency)
        return find_or_add(hooks, History)

    @with_short_traceback
    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        verbose: Any = "auto",
        sample_weight: Any = None,
        steps: int | None = None,
        callbacks: Any = None,
        return_dict: bool = False,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
    ) -> Any:
        """The loss and the metrics over some data, with the model in inference.

        Args:
            x: The inputs, in any form that `fit` takes.
            y: The targets, nested as the outputs are. None if `x` gives batches.
            batch_size: The rows in a step, 32 by default. Batches that `x` gives keep their size.
            verbose: 0 for silence, 1 or "auto" for a progress bar, 2 for one line at the end.
            sample_weight: A weight for each row's or time step's loss, or one such array for each
                output.
            steps: The most batches to run; by default, all.
            callbacks: A list of callbacks.
            return_dict: Whether to give the results by name, in a dict.
            max_queue_size: Keras 2's hint about speed, which changes nothing.
            workers: Another such hint. To load batches in parallel, give it to the PyDataset.
            use_multiprocessing: Another such hint.

        Returns:
            The loss, or if there are metrics a list in the order of `metrics_names`, or a dict.
        """
        require_compiled(self, "evaluate")
        steps = _step_count("steps", steps)
        feed = data_sources.make_feed(self, x, y, sample_weight, batch_size, steps)
        data_sources.require_rows(feed, "x")
        params = {"epochs": 1, "steps": steps or feed.steps}
        with _measuring(self), loops.reporting(self, callbacks, verbose, feed, **params) as hooks:
            step = make_runner(self, compiled_steps(self).test, feed)
            step.start([feed], "evaluate")
            logs = loops.run_evaluation(step, feed, hooks, steps)
        if logs is None:
            raise ArgumentError("evaluate got no batch. A generator can be used only once.")
        return _as_scores(self, logs, feed.data, return_dict)

    def predict(
        self,
        x: Any,
        batch_size: int | None = None,
        verbose: Any = "auto",
        steps: int | None = None,
        callbacks: Any = None,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
    ) -> Any:
        """The outputs for all of `x`, with the model in inference.

        Several threads may call it at once. One batch has no set-up cost and no progress bar.

        Args:
            x: The inputs, in any form that `fit` takes.
            batch_size: The rows in a step, 32 by default. Batches that `x` gives keep their size.
            verbose: 0 for silence, 1 or "auto" for a progress bar, 2 for one line at the end.
            steps: The most batches to run; by default, all.
            callbacks: A list of callbacks.
            max_queue_size: Keras 2's hint about speed, which changes nothing.
            workers: Another such hint. To load batches in parallel, give it to the PyDataset.
            use_multiprocessing: Another such hint.

        Returns:
            NumPy arrays with a row for each of the input's, nested as the model's outputs are.
        """
        try:
            if steps is None and callbacks is None:
                most = DEFAULT_BATCH_SIZE if batch_size is None else batch_size
                batch, rows = data_sources.as_one_batch(x)
                if rows and type(most) is int and rows <= most:
                    return _predict_rows(self, batch, rows)
            steps = _step_count("steps", steps)
            feed = data_sources.make_feed(self, x, None, None, batch_size, steps)
            verbose = 0 if feed.steps == 1 and verbose in ("auto", 1, 2) else verbose
            params = {"epochs": 1, "steps": steps or feed.steps}
            with loops.reporting(self, callbacks, verbose, feed, **params) as hooks:
                step = make_runner(self, compiled_steps(self).predict, feed, predicts=True)
                step.start([feed], "predict")
                return loops.run_prediction(step, feed, hooks, steps)
        except Exception as error:
            shorten_traceback(error)
            raise

    @with_short_traceback
    def train_on_batch(
        self,
        x: Any,
        y: Any = None,
        sample_weight: Any = None,
        class_weight: Any = None,
        return_dict: bool = False,
        reset_metrics: bool = True,
    ) -> Any:
        """Takes one training step, and gives the loss and the metrics as `evaluate` does.

        Args:
            x: One batch of inputs.
            y: Its targets.
            sample_weight: A weight for each row's or time step's loss, or one such array for each
                output.
            class_weight: A dict from classes to weights for their losses, or one for each output.
            return_dict: Whether to give the results by name, in a dict.
            reset_metrics: Whether the metrics start afresh. If not, they also cover the batches
                before.
        """
        require_compiled(self, "train_on_batch")
        if isinstance(self.optimizer, Optimizer):
            self.optimizer._lk_go_on()
        step = compiled_steps(self).train(read_class_weight(class_weight), False)
        return _run_one(self, step, (x, y, sample_weight), return_dict, reset_metrics)

    @with_short_traceback
    def test_on_batch(
        self,
        x: Any,
        y: Any = None,
        sample_weight: Any = None,
        return_dict: bool = False,
        reset_metrics: bool = True,
    ) -> Any:
        """Gives one batch's loss and metrics, as `evaluate` does.

        Args:
            x: One batch of inputs.
            y: Its targets.
            sample_weight: A weight for each row's or time step's loss, or one such array for each
                output.
            return_dict: Whether to give the results by name, in a dict.
            reset_metrics: Whether the metrics start afresh. If not, they also cover the batches
                before.
        """
        require_compiled(self, "test_on_batch")
        step = compiled_steps(self).test
        return _run_one(self, step, (x, y, sample_weight), return_dict, reset_metrics)

    def predict_on_batch(self, x: Any) -> Any:
        """Gives the outputs for one batch, as NumPy arrays.

        Args:
            x: One batch of inputs.
        """
        try:
            batch, rows = data_sources.as_one_batch(x)
            if rows:
                return _predict_rows(self, batch, rows)
            step = Runner(self, compiled_steps(self).predict, predicts=True)
            return step.run_batch(step.read((x,)))
        except Exception as error:
            shorten_traceback(error)
            raise

    def fit_generator(
        self,
        generator: Any,
        steps_per_epoch: int | None = None,
        epochs: int = 1,
        verbose: Any = 1,
        callbacks: Any = None,
        validation_data: Any = None,
        validation_steps: int | None = None,
        validation_freq: Any = 1,
        class_weight: Any = None,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
        shuffle: Any = "auto",
        initial_epoch: int = 0,
    ) -> History:
        """Keras 2's `fit` for batches.

        Args:
            generator: A source of batches: a generator, a PyDataset or a Dataset.
            steps_per_epoch: An epoch's length, if it is not one pass over the data.
            epochs: The number of the last epoch.
            verbose: 0 for silence, 1 for a progress bar, 2 for a line an epoch.
            callbacks: A list of callbacks.
            validation_data: `(x, y)`, `(x, y, sample_weight)` or batches.
            validation_steps: The most batches in a validation.
            validation_freq: Validates after every so many epochs, or after those in a list.
            class_weight: A dict from classes to weights for their losses, or one for each output.
            max_queue_size: Keras 2's hint about speed, which changes nothing.
            workers: Another such hint. To load batches in parallel, give it to the PyDataset.
            use_multiprocessing: Another such hint.
            shuffle: Whether each pass has a new order of a PyDataset's batches.
            initial_epoch: How many epochs are already done.
        """
        return self.fit(
            generator,
            epochs=epochs,
            verbose=verbose,
            callbacks=callbacks,
            validation_data=validation_data,
            shuffle=shuffle,
            class_weight=class_weight,
            initial_epoch=initial_epoch,
            steps_per_epoch=steps_per_epoch,
            validation_steps=validation_steps,
            validation_freq=validation_freq,
        )

    def evaluate_generator(
        self,
        generator: Any,
        steps: int | None = None,
        callbacks: Any = None,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
        verbose: Any = 0,
    ) -> Any:
        """Keras 2's `evaluate` for batches.

        Args:
            generator: A source of batches: a generator, a PyDataset or a Dataset.
            steps: The most batches to run; by default, all.
            callbacks: A list of callbacks.
            max_queue_size: Keras 2's hint about speed, which changes nothing.
            workers: Another such hint. To load batches in parallel, give it to the PyDataset.
            use_multiprocessing: Another such hint.
            verbose: 0 for silence, 1 or "auto" for a progress bar, 2 for one line at the end.
        """
        return self.evaluate(generator, verbose=verbose, steps=steps, callbacks=callbacks)

    def predict_generator(
        self,
        generator: Any,
        steps: int | None = None,
        callbacks: Any = None,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
        verbose: Any = 0,
    ) -> Any:
        """Keras 2's `predict` for batches.

        Args:
            generator: A source of batches: a generator, a PyDataset or a Dataset.
            steps: The most batches to run; by default, all.
            callbacks: A list of callbacks.
            max_queue_size: Keras 2's hint about speed, which changes nothing.
            workers: Another such hint. To load batches in parallel, give it to the PyDataset.
            use_multiprocessing: Another such hint.
            verbose: 0 for silence, 1 or "auto" for a progress bar, 2 for one line at the end.
        """
        return self.predict(generator, verbose=verbose, steps=steps, callbacks=callbacks)


def _limited(given: int | None, default: int | None, most: int | None, name: str) -> int | None:
    """A count within one of `config`'s limits. A count that is None is unknown."""
    count = default if given is None else given
    if most is None or (count is not None and count <= most):
        return given
    warn(f"training is cut short, since config.{name}() is {most}")
    return most


@contextlib.contextmanager
def _measuring(model: Trainer) -> Iterator[None]:
    """A call that a callback makes leaves the metrics of the call around it as they were."""
    steps = compiled_steps(model)
    with totals_kept(lambda: flat_metrics(model)) if steps.running else contextlib.nullcontext():
        steps.running += 1
        try:
            yield
        finally:
            steps.running -= 1


@contextlib.contextmanager
def _training(model: Trainer) -> Iterator[None]:
    optimizer = model.optimizer if isinstance(model.optimizer, Optimizer) else None
    if optimizer is not None:
        refuse_other_model(optimizer, model.weights, model.name)
        optimizer._lk_go_on()
    try:
        with _measuring(model):
            yield
    except BaseException:  # otherwise `finalize_variable_values` has done this
        if optimizer is not None:
            optimizer._lk_pause()
        raise


def _predict_rows(model: Trainer, batch: Any, rows: int) -> Any:
    step = compiled_steps(model).predict
    step.eager = model.run_eagerly
    if rows > 1 and (size := slice_rows(model, batch, rows)) < rows:
        return predict_in_slices(model, step, batch, range(0, rows, size))
    return step.run_rows(model, batch, None, 0, rows, 1, 0.0, True)[1]


def _run_one(
    model: Trainer,
    compiled: CompiledStep,
    batch: tuple[Any, Any, Any],
    return_dict: bool,
    resets: bool,
    is_kept: bool = False,
) -> Any:
    if compiled_steps(model).running and not is_kept:
        with _measuring(model):
            return _run_one(model, compiled, batch, return_dict, resets, True)
    if resets:
        model.reset_metrics()
    step, batch = runner_for_batch(model, compiled, batch)
    return _as_scores(model, step.logs(step.run_batch(batch)), batch, return_dict)


def _as_scores(model: Trainer, logs: dict[str, Any], data: Any, return_dict: bool) -> Any:
    if (loss := non_finite_loss(logs)) is not None and not compiled_of(model).warned_of_loss:
        compiled_of(model).warned_of_loss = True
        warn(f"the loss is {loss}. {likely_cause(data)}")
    if return_dict:
        return logs
    known = [key for key in metrics_by_key(model.metrics) if key in logs]
    scores = [logs[key] for key in (*known, *sorted(logs.keys() - known))]
    return scores[0] if len(scores) == 1 else scores
