"""The functions that are compiled as steps."""

import functools
from typing import Any, NamedTuple

from layerkit import ops
from layerkit.core.conversion import as_float
from layerkit.core.dtypes import floatx
from layerkit.core.errors import ArgumentError
from layerkit.core.tensor import Tensor
from layerkit.core.trackable import remembered, walk
from layerkit.core.tree import flatten, map_nest
from layerkit.data.packing import unpack_x_y_sample_weight
from layerkit.distribution.group import active
from layerkit.graph.steps import CompiledStep
from layerkit.layers.state import LayerState
from layerkit.training.class_weights import weights_by_class
from layerkit.training.primitives import require_finite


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
    if (group := active()) is not None:
        group.settle_statistics()
    if guarded and isinstance(logs, dict) and "loss" in logs:
        check_loss(ops.sum(logs["loss"]))
    return _checked(logs, "train_step")


def _test(model: Any, batch: Any) -> Any:
    batch = _narrowed(model, batch)
    if model._overrides("test_step"):
        return _checked(model.test_step(batch), "test_step")
    x, y, sample_weight = unpack_x_y_sample_weight(batch)
    return model._measure(x, y, model._score(x, y, sample_weight), sample_weight)


def _predict(model: Any, batch: Any) -> Any:
    return model.predict_step(_narrowed(model, batch))


def check_loss(loss: Any) -> None:
    """Fails the step, on every rank, if the batch's loss is not finite."""
    group, loss = active(), as_float(loss)
    require_finite(loss if group is None else group.mean(loss, "checking the loss"))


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
