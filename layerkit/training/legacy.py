"""What Keras 2's models had for training, and Keras 3's lack."""

import threading
from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_float
from layerkit.core.errors import StateError
from layerkit.core.trackable import find_all
from layerkit.layers.base.base_layer import BaseLayer
from layerkit.metrics.metric import Metric
from layerkit.training.compile import (
    Compilable,
    compiled_of,
    outputs_of,
    update_metrics,
)
from layerkit.training.compiled_loss import mean_of
from layerkit.training.data_adapters.columns import rows_of


class _InBuiltInStep(threading.local):
    active = False


in_built_in_step = _InBuiltInStep()


class MetricsOfModel:
    """A model's `compiled_metrics`."""

    def __init__(self, model: Compilable) -> None:
        self._model = model

    @property
    def metrics(self) -> list[Metric]:
        """Those that `compile` was given, once they have seen a batch."""
        given = compiled_of(self._model).metrics
        return [] if given is None else given.metrics

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        """Adds a batch to each."""
        update_metrics(self._model, y_true, y_pred, sample_weight)

    def reset_state(self) -> None:
        """Resets each."""
        for metric in self.metrics:
            metric.reset_state()


def stateful_layers(model: BaseLayer) -> list[Any]:
    return [each for each in find_all(model, BaseLayer) if getattr(each, "stateful", False)]


class LegacyTrainer(Compilable):
    """A compiled layer with Keras 2's members."""

    @property
    def compiled_metrics(self) -> Any:
        """`compile`'s metrics, with `update_state(y_true, y_pred, sample_weight)`."""
        return vars(self).get("compiled_metrics", MetricsOfModel(self))

    @compiled_metrics.setter
    def compiled_metrics(self, value: Any) -> None:
        # A subclass may use the name for something of its own.
        vars(self)["compiled_metrics"] = value

    def compiled_loss(
        self,
        y_true: Any,
        y_pred: Any,
        sample_weight: Any = None,
        regularization_losses: Sequence[Any] | None = None,
    ) -> Any:
        """`compile`'s loss plus `regularization_losses`. It is also added to the logs' "loss".

        Args:
            y_true: A batch's targets.
            y_pred: The model's outputs for it.
            sample_weight: Its weights, or None.
            regularization_losses: More terms to add, usually the model's `losses`.
        """
        compiled = compiled_of(self)
        terms = [ops.sum(as_float(each)) for each in regularization_losses or ()]
        if compiled.arguments["loss"] is not None:
            terms.insert(0, compiled.loss(outputs_of(self, y_pred), y_true, sample_weight))
        if not (terms := [term for term in terms if term is not None]):
            raise StateError("there is no loss: pass one to compile(), or regularization_losses")
        loss = sum(terms[1:], terms[0])
        if not in_built_in_step.active:  # which tracks whatever an overridden `compute_loss` gives
            compiled.tracker.update_state(mean_of(loss), sample_weight=rows_of(y_pred))
        return loss

    def make_predict_function(self, force: bool = False) -> None:
        """Keras 2's hint about speed. `predict` compiles itself when it pays, in any thread.

        Args:
            force: Changes nothing.
        """

    def reset_states(self) -> None:
        """Sets the states of all stateful layers to zeros."""
        for layer in stateful_layers(self):
            if layer is not self:
                (getattr(layer, "reset_state", None) or layer.reset_states)()
