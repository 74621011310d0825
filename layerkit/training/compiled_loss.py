"""The losses that `compile` was given, bound to the outputs at the first batch."""

import numbers
from typing import Any

from layerkit import ops
from layerkit.core.context import isolated
from layerkit.core.errors import ArgumentError
from layerkit.core.pickling import Picklable
from layerkit.core.tree import flatten, is_nest
from layerkit.losses.loss import Loss, LossFunctionWrapper, function_name
from layerkit.metrics.metric import Metric
from layerkit.metrics.reduction import Mean
from layerkit.training.data_adapters.columns import rows_of
from layerkit.training.outputs import Outputs
from layerkit.training.targets import (
    form_of,
    look_up,
    name_the_output,
    require_target,
    resumed_key,
    unused_name,
)


class CompiledLoss(Picklable):
    """The weighted sum of each output's loss. With several, each has a tracker of its own."""

    def __init__(self, loss: Any, loss_weights: Any, resumed: dict[str, Any]) -> None:
        self.given, self.weights = look_up(loss, "losses"), loss_weights
        for weight in flatten(loss_weights):
            if not (weight is None or isinstance(weight, numbers.Real) or hasattr(weight, "dtype")):
                raise ArgumentError(f"loss_weights must hold numbers, got {weight!r:.60}")
        self.terms: list[tuple[int, Any, Any]] = []  # (the output's place, loss, weight)
        self.trackers: list[Metric] = []
        self.resumed = resumed

    def names(self) -> list[str]:
        given = filter(None, flatten(self.given))
        return [
            loss if isinstance(loss, str) else function_name(getattr(loss, "fn", loss))
            for loss in given
        ]

    def row_weights(self, outputs: Outputs, sample_weight: Any) -> list[Any]:
        found = is_nest(sample_weight) and outputs.for_those_with_losses(sample_weight, self.given)
        return found or outputs.spread(sample_weight, "sample_weight")

    def _bind(self, outputs: Outputs, targets: list[Any]) -> None:
        given, terms = outputs.spread(self.given, "loss"), []
        weights = outputs.spread(self.weights, "loss_weights")
        for place, (loss, y_pred) in enumerate(zip(given, outputs.tensors)):
            if loss is None:
                continue
            if is_nest(loss):
                raise ArgumentError(
                    f"an output takes one loss, got {len(loss)}. Add them up in a function."
                )
            if isinstance(loss, str):
                require_target(targets[place], outputs, place)
                loss = form_of(targets[place], y_pred).loss()
            elif not isinstance(loss, Loss):
                loss = LossFunctionWrapper(loss)
            terms.append((place, loss, weights[place]))
        trackers: dict[str, Metric] = {}
        for place, loss, _ in terms if len(terms) > 1 else ():
            name = unused_name(f"{outputs.names[place] or loss.name}_loss", trackers)
            trackers[name] = Mean(name=name)
            if (saved := resumed_key(self.resumed, name)) is not None:
                trackers[name]._lk_set_totals(self.resumed.pop(saved))
        self.terms, self.trackers = terms, list(trackers.values())

    def __call__(self, outputs: Outputs, y: Any, sample_weight: Any) -> Any:
        targets = outputs.targets(y, self.given)
        if not self.terms:
            with isolated():
                self._bind(outputs, targets)
        row_weights, total = self.row_weights(outputs, sample_weight), None
        for number, (place, loss, weight) in enumerate(self.terms):
            y_true, y_pred = targets[place], outputs.tensors[place]
            try:
                value = loss(y_true, y_pred, row_weights[place])
            except Exception as error:
                require_target(y_true, outputs, place)  # a custom loss may do without one
                name_the_output(error, outputs, place)
                raise
            if self.trackers:
                self.trackers[number].update_state(mean_of(value), sample_weight=rows_of(y_pred))
            value = value if weight is None else ops.multiply(value, weight)
            total = value if total is None else ops.add(total, value)
        return total


def mean_of(loss: Any) -> Any:
    """A loss with no reduction has one value for each row."""
    return ops.mean(loss) if getattr(loss, "ndim", 0) else loss
