"""What one step does, and the functions that are compiled as steps."""

import functools
import inspect
from collections.abc import Callable, Sequence
from types import MethodType
from typing import Any, NamedTuple, Protocol

from layerkit import ops
from layerkit.core.conversion import as_float
from layerkit.core.dtypes import floatx
from layerkit.core.errors import ArgumentError, StateError, warn
from layerkit.core.tape import GradientTape
from layerkit.core.tensor import Tensor
from layerkit.core.trackable import Clock, find_all, remembered
from layerkit.core.tree import flatten, map_nest
from layerkit.core.variable import Variable
from layerkit.data.packing import unpack_x_y_sample_weight
from layerkit.distribution.group import active
from layerkit.graph.steps import CompiledStep
from layerkit.layers.base.base_layer import BaseLayer
from layerkit.layers.base.running import run
from layerkit.ops.numpy.gather import RowGradient
from layerkit.training.class_weights import weights_by_class
from layerkit.training.compile import Compiled, compiled_of, update_metrics
from layerkit.training.compiled_loss import mean_of
from layerkit.training.data_adapters.columns import rows_of
from layerkit.training.freezing import as_when_compiled, is_frozen
from layerkit.training.kernels import require_finite
from layerkit.training.legacy import LegacyTrainer, in_built_in_step


class AfterText(NamedTuple):
    """In place of `x`: what the model's layers that read text have made of it."""

    tensors: list[Any]


class TextSplit(Protocol):
    """A model in two parts, since strings cannot enter a compiled step."""

    def read(self, inputs: Any) -> list[Any]:
        """Runs the layers that read strings, and gives the tensors that the rest needs."""

    def finish(self, tensors: Sequence[Any]) -> Any:
        """The model's outputs, from what `read` gave."""


class BaseTrainer(LegacyTrainer):
    """A compiled layer with the steps that subclasses may override."""

    _lk_untracked = frozenset({"_lk_steps", "stop_training", "stop_evaluating", "stop_predicting"})
    _lk_steps: "CompiledSteps | None" = None
    _lk_is_bucketed = False  # whether it pads its batches to a few shapes
    stop_training = stop_evaluating = stop_predicting = False  # for callbacks to set

    def _lk_text_split(self) -> TextSplit | None:
        """None means that the model cannot be split where its text ends, and is called whole."""
        return None

    def _lk_slice_rows(self, batch: Any, rows: int) -> int:
        """How many of the `rows` of some arrays to predict at once."""
        return rows

    def _lk_prepare_batch(self, batch: Any) -> Any:
        """A chance to change a batch before the step, where it may be text and be of any shape."""
        return batch

    def _lk_save(self) -> dict[str, Any]:
        return {key: item for key, item in super()._lk_save().items() if key != "steps"}

    def train_step(self, data: Any) -> dict[str, Any]:
        """Trains on one batch, and gives the logs. Subclasses may override it.

        Args:
            data: The batch: `x`, `(x, y)` or `(x, y, sample_weight)`, as tensors.

        Returns:
            A dict of the values to report, by name.

        Example:
            ```python
            import numpy as np
            import layerkit as keras

            class Custom(keras.Sequential):
                def train_step(self, data):
                    x, y = data
                    with keras.GradientTape() as tape:
                        loss = self.compute_loss(x, y, self(x, training=True))
                    gradients = tape.gradient(loss, self.trainable_weights)
                    self.optimizer.apply(gradients, self.trainable_weights)
                    return {"loss": loss}

            model = Custom([keras.Input((4,)), keras.layers.Dense(1)])
            model.compile("sgd", "mse")
            model.fit(np.ones((8, 4)), np.ones(8))
            ```
        """
        x, y, sample_weight = unpack_x_y_sample_weight(data)
        return self.compute_metrics(x, y, *_train_on(self, x, y, sample_weight))

    def test_step(self, data: Any) -> dict[str, Any]:
        """Evaluates one batch, and gives the logs. Subclasses may override it.

        Args:
            data: The batch: `x`, `(x, y)` or `(x, y, sample_weight)`, as tensors.
        """
        x, y, sample_weight = unpack_x_y_sample_weight(data)
        return self.compute_metrics(x, y, _score_batch(self, x, y, sample_weight), sample_weight)

    def predict_step(self, data: Any) -> Any:
        """Gives the outputs for one batch. Subclasses may override it.

        Args:
            data: The batch: `x`, `(x, y)` or `(x, y, sample_weight)`, as tensors.
        """
        return _forward_pass(self, unpack_x_y_sample_weight(data)[0], training=False)


_DEFAULTS = frozenset(
    {
        *(BaseTrainer.train_step, BaseTrainer.test_step, BaseTrainer.predict_step),
        *(BaseTrainer.compute_loss, BaseTrainer.compute_metrics),
    }
)


def is_overridden(method: Callable[..., Any]) -> bool:
    """Whether a model's step, `compute_loss` or `compute_metrics` is the user's own."""
    return not (type(method) is MethodType and method.__func__ in _DEFAULTS)


def _forward_pass(model: BaseTrainer, x: Any, training: bool) -> Any:
    if type(x) is AfterText and (split := model._lk_text_split()) is not None:
        return run(model, split.finish, (x.tensors,), {"training": training})
    return model(x, training=training)


@functools.lru_cache(maxsize=64)
def _takes_training(function: Any) -> bool:
    parameters = inspect.signature(function).parameters
    return "training" in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())


def _measure_batch(model: BaseTrainer, x: Any, y: Any, y_pred: Any, sample_weight: Any) -> Any:
    """`compute_metrics`, less the results if nobody has a say in them."""
    if is_overridden(model.compute_metrics):
        return model.compute_metrics(x, y, y_pred, sample_weight)
    update_metrics(model, y, y_pred, sample_weight)
    return ()


def _loss_of(
    model: BaseTrainer, x: Any, y: Any, y_pred: Any, sample_weight: Any, training: bool
) -> Any:
    method = model.compute_loss
    extra = {"training": training} if _takes_training(getattr(method, "__func__", method)) else {}
    outer, in_built_in_step.active = in_built_in_step.active, True
    try:
        loss = method(x, y, y_pred, sample_weight, **extra)
    finally:
        in_built_in_step.active = outer
    if loss is None:
        raise ArgumentError("compute_loss must return the loss, got None")
    return as_float(loss)


def _score_batch(model: BaseTrainer, x: Any, y: Any, sample_weight: Any) -> Any:
    y_pred = _forward_pass(model, x, training=False)
    loss = _loss_of(model, x, y, y_pred, sample_weight, training=False)
    compiled_of(model).tracker.update_state(mean_of(loss), sample_weight=rows_of(x))
    return y_pred


def _train_on(
    model: BaseTrainer,
    x: Any,
    y: Any,
    sample_weight: Any,
    class_weights: Any = None,
    guarded: bool = False,
    thawed: list[Variable] | None = None,
) -> tuple[Any, Any]:
    """One update of the weights. Gives the outputs and the sample weights that were used."""
    if model.optimizer is None:
        raise StateError("training needs an optimizer: pass one to compile()")
    if thawed is None and is_frozen(model):
        with as_when_compiled(model) as weights:
            return _train_on(model, x, y, sample_weight, class_weights, guarded, weights)
    thawed, start = thawed or [], Clock.now
    with GradientTape() as tape:
        tape.watch(thawed)
        y_pred = _forward_pass(model, x, training=True)
        if Clock.now != start:
            _refuse_weights_made_anew(model, tape.watched_variables(), start)
        if class_weights is not None:
            sample_weight = weights_by_class(model, class_weights, y, y_pred)
        loss = _loss_of(model, x, y, y_pred, sample_weight, training=True)
        for weight in thawed:  # `losses` has no penalties for frozen weights
            if weight.regularizer is not None and not weight.trainable:
                loss = ops.add(loss, weight.regularizer(weight))
        scaled = model.optimizer.scale_loss(loss)
    mean = mean_of(loss)
    if guarded:
        check_loss(mean)
    compiled_of(model).tracker.update_state(mean, sample_weight=rows_of(x))
    if weights := model.trainable_weights or thawed:
        gradients = tape.gradient(scaled, weights)
        if guarded:
            _check_gradients(gradients)
        model.optimizer.apply_gradients(zip(gradients, weights))
    else:
        _warn_once(model, "the model has no trainable weights, so training changes nothing")
    return y_pred, sample_weight


def _refuse_weights_made_anew(model: BaseTrainer, used: Sequence[Variable], start: int) -> None:
    """A call may build its layers once. One that replaces them each time can never learn."""
    steps = compiled_steps(model)
    made = [v for v in used if v._lk_changed_at > start and "/" in v.path]
    if made and not steps.made_in_call <= {*used, *model.weights}:
        raise StateError(
            f"each call of {model.name!r} makes new weights, such as {made[0].path!r}, so they "
            "can never be trained. Make the layer in __init__ or build, and keep it in an "
            "attribute."
        )
    if made or steps.made_in_call:
        steps.made_in_call = set(made)


def _check_gradients(gradients: Sequence[Any]) -> None:
    dense = (g._merged()[1] if type(g) is RowGradient else g for g in gradients if g is not None)
    if totals := [ops.sum(gradient) for gradient in dense]:
        check_loss(functools.reduce(ops.add, totals), is_gradient=True)


def _warn_once(model: BaseTrainer, message: str) -> None:
    if not compiled_of(model).noticed:
        compiled_of(model).noticed = True
        warn(message)


def _has_float64_layer(model: BaseTrainer) -> bool:
    return any(layer.dtype == "float64" for layer in find_all(model, BaseLayer))


def works_in_float64(model: BaseTrainer) -> bool:
    return floatx() == "float64" or remembered(model, _has_float64_layer)


def _narrowed(model: BaseTrainer, batch: Any) -> Any:
    """Casts float64 here, one batch at a time, so that no array has to be copied whole."""

    def is_wide(leaf: Any) -> bool:
        return type(leaf) is Tensor and leaf.dtype == "float64"

    if not any(map(is_wide, flatten(batch))) or works_in_float64(model):
        return batch
    return map_nest(lambda leaf: ops.cast(leaf, "float32") if is_wide(leaf) else leaf, batch)


# The built-in train and test steps give (), and leave the metrics' results until they are wanted.


def _train(class_weights: Any, guarded: bool, model: BaseTrainer, batch: Any) -> Any:
    batch = _narrowed(model, batch)
    x, y, sample_weight = unpack_x_y_sample_weight(batch)
    if class_weights is not None and sample_weight is not None:
        raise ArgumentError("class_weight and sample_weight cannot both be given: multiply them")
    if not is_overridden(model.train_step):
        y_pred, sample_weight = _train_on(model, x, y, sample_weight, class_weights, guarded)
        return _measure_batch(model, x, y, y_pred, sample_weight)
    if class_weights is not None:
        batch = (x, y, weights_by_class(model, class_weights, y, getattr(model, "output", y)))
    logs = model.train_step(batch)
    if (group := active()) is not None:
        group.average_statistics()
    if guarded and isinstance(logs, dict) and "loss" in logs:
        check_loss(ops.sum(logs["loss"]))
    if guarded:  # its gradients are out of reach, but they show in the weights
        _check_gradients(model.trainable_weights)
    return _checked(logs, "train_step")


def _test(model: BaseTrainer, batch: Any) -> Any:
    batch = _narrowed(model, batch)
    if is_overridden(model.test_step):
        return _checked(model.test_step(batch), "test_step")
    x, y, sample_weight = unpack_x_y_sample_weight(batch)
    return _measure_batch(model, x, y, _score_batch(model, x, y, sample_weight), sample_weight)


def _predict(model: BaseTrainer, batch: Any) -> Any:
    return model.predict_step(_narrowed(model, batch))


def check_loss(loss: Any, is_gradient: bool = False) -> None:
    """Fails the step, on every rank, if the batch's loss is not finite."""
    group, loss = active(), as_float(loss)
    require_finite(loss if group is None else group.mean(loss, "checking the loss"), is_gradient)


def _checked(logs: Any, method: str) -> dict[str, Any]:
    if not isinstance(logs, dict | None):
        raise ArgumentError(
            f"{method} must return a dict of logs, such as {{'loss': loss}}, got {logs!r:.60}"
        )
    return logs or {}


class CompiledSteps:
    """A model's steps, kept until it is compiled again. A copy of the model starts with none."""

    # Pickles of version 0 call it with no arguments.
    def __init__(self, compiled: Compiled | None = None, is_bucketed: bool = False) -> None:
        self.compiled, self._is_bucketed = compiled, is_bucketed
        self.predict = CompiledStep(_predict, "predict_step", is_bucketed)
        self.test = CompiledStep(_test, "test_step", is_bucketed)
        self.made_in_call: set[Variable] = set()  # by the last training step that made any
        self.running = 0  # how many calls of `fit` and `evaluate` are under way
        self._train: tuple[Any, CompiledStep] | None = None

    def train(self, class_weights: Any, guarded: bool) -> CompiledStep:
        options = (class_weights, guarded)
        if self._train is None or self._train[0] != options:
            train = functools.partial(_train, *options)
            self._train = options, CompiledStep(train, "train_step", self._is_bucketed)
        return self._train[1]


def compiled_steps(model: BaseTrainer) -> CompiledSteps:
    steps = model._lk_steps
    if steps is None or steps.compiled is not model._lk_compiled:
        steps = model._lk_steps = CompiledSteps(model._lk_compiled, model._lk_is_bucketed)
    return steps
