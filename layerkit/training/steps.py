"""The functions that are compiled as steps, and what prepares a batch for them."""

import functools
from typing import Any, NamedTuple

import numpy as np

from layerkit import ops
from layerkit.core.dtypes import floatx
from layerkit.core.errors import ArgumentError
from layerkit.core.nest import flatten, map_nest
from layerkit.core.tensor import Tensor
from layerkit.core.trackable import remembered, walk
from layerkit.core.variable import Variable
from layerkit.data.batches import pack_x_y_sample_weight, unpack_x_y_sample_weight
from layerkit.graph.steps import CompiledStep
from layerkit.layers.calling import is_text
from layerkit.layers.state import LayerState
from layerkit.training import columns
from layerkit.training.class_weights import weights_by_class
from layerkit.training.primitives import NonFiniteLossError, require_finite
from layerkit.training.sources import to_columns

# Control returns to Python this often, which is when Ctrl-C and the progress bar get their turn.
_SECONDS_PER_CALL = 0.05
_METHODS_GIVEN_X = ("train_step", "test_step", "predict_step", "compute_loss", "compute_metrics")


class AfterText(NamedTuple):
    """In place of `x`: what the model's layers that read text have made of it."""

    tensors: list[Any]


def _has_float64_layer(model: Any) -> bool:
    return any(
        isinstance(node, LayerState) and node.dtype == "float64" for node, _, _ in walk(model)
    )


def works_in_float64(model: Any) -> bool:
    return floatx() == "float64" or remembered(model, _has_float64_layer)


def _narrowed(model: Any, batch: Any) -> Any:
    """Casts float64 here, one batch at a time, so that no array has to be copied whole."""

    def is_wide(leaf: Any) -> bool:
        return type(leaf) is Tensor and leaf.dtype == "float64"

    if not any(map(is_wide, flatten(batch))) or works_in_float64(model):
        return batch
    return map_nest(lambda leaf: ops.cast(leaf, "float32") if is_wide(leaf) else leaf, batch)


# The built-in train and test steps give (), and leave the metrics' results until they are wanted.


def _train(class_weights: Any, guarded: bool, model: Any, batch: Any) -> Any:
    batch = _narrowed(model, batch)
    x, y, sample_weight = unpack_x_y_sample_weight(batch)
    if class_weights is not None and sample_weight is not None:
        raise ArgumentError("class_weight and sample_weight cannot both be given: multiply them")
    if not model._overrides("train_step"):
        y_pred, sample_weight = model._learn(x, y, sample_weight, class_weights, guarded)
        return model._measure(x, y, y_pred, sample_weight)
    if class_weights is not None:
        batch = (x, y, weights_by_class(model, class_weights, y, getattr(model, "output", y)))
    logs = model.train_step(batch)
    if guarded and isinstance(logs, dict) and "loss" in logs:
        require_finite(ops.sum(logs["loss"]))
    return _checked(logs, "train_step")


def _test(model: Any, batch: Any) -> Any:
    batch = _narrowed(model, batch)
    if model._overrides("test_step"):
        return _checked(model.test_step(batch), "test_step")
    x, y, sample_weight = unpack_x_y_sample_weight(batch)
    return model._measure(x, y, model._score(x, y, sample_weight), sample_weight)


def _predict(model: Any, batch: Any) -> Any:
    return model.predict_step(_narrowed(model, batch))


def _checked(logs: Any, method: str) -> dict[str, Any]:
    if not isinstance(logs, dict | None):
        raise ArgumentError(
            f"{method} must return a dict of logs, such as {{'loss': loss}}, got {logs!r:.60}"
        )
    return logs or {}


class CompiledSteps:
    """A model's steps, kept from call to call. A copy of the model starts with none."""

    def __init__(self) -> None:
        self.predict = CompiledStep(_predict, "predict_step")
        self.test = CompiledStep(_test, "test_step")
        self._train: tuple[Any, CompiledStep] | None = None

    def train(self, class_weights: Any, guarded: bool) -> CompiledStep:
        options = (class_weights, guarded)
        if self._train is None or self._train[0] != options:
            self._train = options, CompiledStep(functools.partial(_train, *options), "train_step")
        return self._train[1]

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledSteps, ()


def to_numpy(leaf: Any) -> Any:
    return np.atleast_1d(leaf.numpy()) if isinstance(leaf, Tensor) else leaf


class Step:
    """A compiled step with its model, for the length of one call of `fit` or the like."""

    def __init__(self, model: Any, compiled: CompiledStep, predicts: bool = False) -> None:
        self.model, self._compiled, self._predicts = model, compiled, predicts
        compiled.eager = model.run_eagerly

    def as_batch(self, given: Any) -> Any:
        """A source's batch in the form that `train_step` or `predict_step` is given."""
        x, y, sample_weight = unpack_x_y_sample_weight(given)
        return pack_x_y_sample_weight(x, y, sample_weight)

    def run_rows(self, arrays: Any, order: Any, first: int, size: int, steps: int) -> Any:
        return self._compiled.run_rows(
            self.model, arrays, order, first, size, steps, _SECONDS_PER_CALL, self._predicts
        )

    def run_batch(self, batch: Any, raw: bool = False) -> Any:
        """`raw` says that the batch is as the user gave it."""
        parts = unpack_x_y_sample_weight(batch)
        if not all(type(x) is Tensor or x is None or columns.is_native(x) for x in flatten(parts)):
            x, *rest = map_nest(columns.in_memory, to_columns(self.model, *parts) if raw else parts)
            parts = (self._read_text(map_nest(_densified, x)), *map_nest(_densified, rest))
        result = self._compiled(self.model, pack_x_y_sample_weight(*parts))
        return map_nest(to_numpy, result) if self._predicts else result

    def _read_text(self, x: Any) -> Any:
        """Strings cannot enter a compiled step, so they are read first wherever that is possible."""
        if not any(map(is_text, flatten(x))) or any(map(self.model._overrides, _METHODS_GIVEN_X)):
            return x
        tensors = self.model._read_text(x)
        return x if tensors is None else AfterText(tensors)


def _densified(leaf: Any) -> Any:
    return columns.in_memory(leaf.toarray()) if columns.is_scipy_sparse(leaf) else leaf


class GuardedStep(Step):
    """A training step that leaves no trace if its loss is not finite.

    One C program undoes its own writes. A step that runs eagerly, or in stages, is undone here.
    """

    def _variables_at_risk(self) -> list[Variable]:
        model = self.model
        if model._overrides("train_step"):  # its loss is known only after its update
            found = [node for node, _, _ in walk(model) if isinstance(node, Variable)]
            optimizers = [node for node, _, _ in walk(model) if hasattr(node, "_slots")]
            return (
                found + [v for each in optimizers for v in each.variables] + model.metrics_variables
            )
        return model.non_trainable_variables + model.metrics_variables

    def _undoing(self, run: Any, *arguments: Any) -> Any:
        before = [(variable, variable.value) for variable in self._variables_at_risk()]
        try:
            return run(*arguments)
        except NonFiniteLossError as error:
            if not getattr(error, "steps_done", 0):
                for variable, value in before:
                    variable.assign(value)
            raise

    def run_rows(self, arrays: Any, order: Any, first: int, size: int, steps: int) -> Any:
        return self._undoing(super().run_rows, arrays, order, first, size, steps)

    def run_batch(self, batch: Any, raw: bool = False) -> Any:
        return self._undoing(super().run_batch, batch, raw)
