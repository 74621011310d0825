"""The losses that `compile` was given, bound to the outputs at the first batch."""

import functools
import itertools
import numbers
import operator
from collections.abc import Iterator
from typing import Any

from layerkit import ops
from layerkit.core.context import isolated
from layerkit.core.errors import ArgumentError
from layerkit.core.pickling import Picklable
from layerkit.core.tree import convert_sequences, describe, flatten, is_nest, pack_like
from layerkit.losses.loss import Loss, LossFunctionWrapper, function_name
from layerkit.metrics.metric import Metric
from layerkit.metrics.reduction import Mean
from layerkit.training.data_adapters.columns import rows_of
from layerkit.training.outputs import Joint, Outputs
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

    def loss_at(self, outputs: Outputs, place: int) -> Any:
        """The first loss that was given for this output alone, or None."""
        for given in _structures(self.given, outputs):
            if not isinstance(loss := outputs.spread(given, "loss")[place], Joint | None):
                return loss
        return None

    def _weighted(self, outputs: Outputs) -> Iterator[tuple[int, Any, Any]]:
        """Each loss, after the place of its first output and before its weight."""
        structures, weights = _structures(self.given, outputs), self.weights
        is_flat = isinstance(weights, list | tuple) and not any(map(is_nest, weights))
        if len(structures) > 1 and is_flat and len(weights) == len(flatten(self.given)):
            weights = pack_like(self.given, weights)
        by_structure = _structures(convert_sequences(weights, list), outputs)
        if len(by_structure) not in (1, len(structures)):
            raise ArgumentError(f"loss_weights must be nested as the losses are, got {weights}")
        for given, own in zip(structures, itertools.cycle(by_structure)):
            losses, factors = outputs.spread(given, "loss"), outputs.spread(own, "loss_weights")
            for place, loss in enumerate(losses):
                if loss is not None and not (type(loss) is Joint and loss in losses[:place]):
                    yield place, loss, factors[place]

    def _bind(self, outputs: Outputs, targets: list[Any]) -> None:
        terms, names = [], []
        for place, loss, weight in self._weighted(outputs):
            if is_nest(loss):
                raise ArgumentError(f"expected a loss for the output {place}, got {describe(loss)}")
            name = outputs.names[place]
            if isinstance(loss, str):
                require_target(targets[place], outputs, place)
                loss = form_of(targets[place], outputs.tensors[place]).loss()
            elif isinstance(loss, Joint):
                name = "_".join(map(str, loss.path) if loss.path else filter(None, outputs.names))
                loss = Joint(_as_loss(loss.loss), loss.path)
            else:
                loss = _as_loss(loss)
            terms.append((place, loss, weight))
            names.append(name or (loss.loss if isinstance(loss, Joint) else loss).name)
        trackers: dict[str, Metric] = {}
        for name in names if len(terms) > 1 else ():
            name = unused_name(f"{name}_loss", trackers)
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
            if type(loss) is Joint:
                y_true, y_pred = (
                    functools.reduce(operator.getitem, loss.path, nest)
                    for nest in (outputs.pack(targets), outputs.nest)
                )
                loss = loss.loss
            try:
                value = loss(y_true, y_pred, row_weights[place])
            except Exception as error:
                require_target(targets[place], outputs, place)  # a custom loss may do without one
                name_the_output(error, outputs, place)
                raise
            if self.trackers:
                self.trackers[number].update_state(mean_of(value), sample_weight=rows_of(y_pred))
            value = value if weight is None else ops.multiply(value, weight)
            total = value if total is None else ops.add(total, value)
        return total


def _structures(given: Any, outputs: Outputs) -> list[Any]:
    if not is_nest(given):
        return [given]
    from layerkit.training.loss_structures import simple_structures

    return simple_structures(given, outputs.nest)


def _as_loss(loss: Any) -> Loss:
    return loss if isinstance(loss, Loss) else LossFunctionWrapper(loss)


def mean_of(loss: Any) -> Any:
    """A loss with no reduction has one value for each row."""
    return ops.mean(loss) if getattr(loss, "ndim", 0) else loss
