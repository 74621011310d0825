"""The losses and metrics that `compile` was given, bound to the outputs at the first batch."""

import numbers
import re
from collections.abc import Iterable
from typing import Any

from layerkit import losses, metrics, ops
from layerkit.core.context import isolated
from layerkit.core.errors import ArgumentError, LayerkitError, add_context
from layerkit.core.serialization import resolve
from layerkit.core.tree import flatten, is_nest
from layerkit.losses.loss import function_name
from layerkit.metrics import Mean, Metric
from layerkit.training.data_adapters.columns import rows_of
from layerkit.training.outputs import Outputs

# Names that stand for the binary, sparse or one-hot form, whichever suits the targets.
_ACCURACY, _CROSSENTROPY = ("accuracy", "acc", "binary_accuracy"), ("crossentropy", "ce")


def look_up(given: Any, family: str) -> Any:
    """Resolves a nest of names and configs now, so that a typo fails in `compile`."""
    if is_nest(given) and not (isinstance(given, dict) and "class_name" in given):
        if isinstance(given, dict):
            return {key: look_up(item, family) for key, item in given.items()}
        return [look_up(item, family) for item in given]
    adaptive = _CROSSENTROPY + (_ACCURACY if family == "metrics" else ())
    if given is None or (isinstance(given, str) and given.lower() in adaptive):
        return given
    found = resolve(given, family)
    if family == "losses":
        return found
    if isinstance(found, Metric) and not isinstance(given, str):
        return found
    name = given if isinstance(given, str) else function_name(found)
    if not isinstance(found, Metric):
        return metrics.MeanMetricWrapper(found, name=name)
    found.name = name
    return found


def _form(y_true: Any, y_pred: Any) -> str:
    if y_pred.ndim < 2 or y_pred.shape[-1] == 1:
        return "Binary"
    sparse = y_true.ndim < y_pred.ndim or y_true.shape[-1] == 1
    return "SparseCategorical" if sparse else "Categorical"


def _unique(name: str, taken: Iterable[str]) -> str:
    candidates = (f"{name}_{number}" if number else name for number in range(2**31))
    return next(candidate for candidate in candidates if candidate not in taken)


def resumed_key(totals: dict[str, Any], key: str) -> str | None:
    """The saved key for a metric, whose name has another number if a notebook's cell is rerun."""
    stem = re.sub(r"_\d+", "", key)
    alike = (saved for saved in totals if re.sub(r"_\d+", "", saved) == stem)
    return key if key in totals else next(alike, None)


class CompiledLoss:
    """The weighted sum of each output's loss. With several, each has a tracker of its own."""

    def __init__(self, loss: Any, loss_weights: Any, resumed: dict[str, Any]) -> None:
        self._given, self._weights = look_up(loss, "losses"), loss_weights
        for weight in flatten(loss_weights):
            if not (weight is None or isinstance(weight, numbers.Real) or hasattr(weight, "dtype")):
                raise ArgumentError(f"loss_weights must hold numbers, got {weight!r:.60}")
        self.terms: list[tuple[int, Any, Any]] = []  # (the output's place, loss, weight)
        self.trackers: list[Metric] = []
        self.resumed = resumed

    def names(self) -> list[str]:
        given = filter(None, flatten(self._given))
        return [
            loss if isinstance(loss, str) else function_name(getattr(loss, "fn", loss))
            for loss in given
        ]

    def takes_logits(self, outputs: Outputs, place: int) -> bool:
        return bool(getattr(outputs.spread(self._given, "loss")[place], "from_logits", False))

    def _bind(self, outputs: Outputs, targets: list[Any]) -> None:
        given, terms = outputs.spread(self._given, "loss"), []
        weights = outputs.spread(self._weights, "loss_weights")
        for place, (loss, y_pred) in enumerate(zip(given, outputs.tensors)):
            if loss is None:
                continue
            if isinstance(loss, str):
                _require_target(targets[place], outputs, place)
                loss = getattr(losses, f"{_form(targets[place], y_pred)}Crossentropy")()
            elif not isinstance(loss, losses.Loss):
                loss = losses.LossFunctionWrapper(loss)
            terms.append((place, loss, weights[place]))
        trackers: dict[str, Metric] = {}
        for place, loss, _ in terms if len(terms) > 1 else ():
            name = _unique(f"{outputs.names[place] or loss.name}_loss", trackers)
            trackers[name] = Mean(name=name)
            if (saved := resumed_key(self.resumed, name)) is not None:
                trackers[name]._set_state(self.resumed.pop(saved))
        self.terms, self.trackers = terms, list(trackers.values())

    def __call__(self, outputs: Outputs, y: Any, sample_weight: Any) -> Any:
        targets = outputs.targets(y)
        if not self.terms:
            with isolated():
                self._bind(outputs, targets)
        row_weights, total = outputs.spread(sample_weight, "sample_weight"), None
        for number, (place, loss, weight) in enumerate(self.terms):
            y_true, y_pred = targets[place], outputs.tensors[place]
            try:
                value = loss(y_true, y_pred, row_weights[place])
            except Exception as error:
                _require_target(y_true, outputs, place)  # a custom loss may do without one
                _name_the_output(error, outputs, place)
                raise
            if self.trackers:
                self.trackers[number].update_state(mean_of(value), sample_weight=rows_of(y_pred))
            value = value if weight is None else ops.multiply(value, weight)
            total = value if total is None else ops.add(total, value)
        return total


def mean_of(loss: Any) -> Any:
    """A loss with no reduction has one value for each row."""
    return ops.mean(loss) if getattr(loss, "ndim", 0) else loss


def _require_target(target: Any, outputs: Outputs, place: int) -> None:
    if target is None:
        which = f" {outputs.names[place] or place!r}" if len(outputs.tensors) > 1 else ""
        raise ArgumentError(
            f"the output{which} has a loss or a metric, but no target. Pass `y`, or have the "
            "dataset give (x, y)."
        ) from None


def _name_the_output(error: Exception, outputs: Outputs, place: int) -> None:
    if len(outputs.tensors) > 1 and isinstance(error, LayerkitError):
        add_context(error, f"for the output {outputs.names[place] or place!r}")


class CompiledMetrics(Metric):
    """All of `compile`'s metrics as one, whose result is a dict."""

    _untracked = frozenset({"_given", "_loss", "_entries", "_layer_names", "by_key"})

    def __init__(self, plain: Any, weighted: Any, loss: CompiledLoss, layer_names: Any) -> None:
        super().__init__(name="compile_metrics")
        self._given = {
            "metrics": look_up(plain or None, "metrics"),
            "weighted_metrics": look_up(weighted or None, "metrics"),
        }
        self._loss, self._layer_names = loss, layer_names
        self._entries: list[tuple[int, Metric, bool]] = []  # (the output's place, metric, weighted)
        self.by_key: dict[str, Metric] = {}

    @property
    def metrics(self) -> list[Metric]:
        return list(self.by_key.values())

    @property
    def variables(self) -> list[Any]:
        return [variable for metric in self.by_key.values() for variable in metric.variables]

    def _bind(self, outputs: Outputs, targets: list[Any]) -> None:
        entries, by_key = [], dict[str, Metric]()
        for what, given in self._given.items():
            weighted = what == "weighted_metrics"
            for place, some in enumerate(outputs.spread(given, what, several=True)):
                name = outputs.names[place] if len(outputs.tensors) > 1 else None
                prefix = f"{name}_" if name else ""
                for metric in filter(lambda metric: metric is not None, flatten(some)):
                    _require_target(targets[place], outputs, place)
                    if isinstance(metric, str):
                        metric = self._suited(metric, outputs, place, targets[place])
                    elif any(metric is other for other in by_key.values()):
                        metric = type(metric).from_config(metric.get_config())
                    key = prefix + metric.name
                    if weighted and key in by_key:
                        key = f"{prefix}weighted_{metric.name}"
                    by_key[_unique(key, by_key)] = metric
                    entries.append((place, metric, weighted))
        if len(outputs.tensors) > 1:  # the order in which Keras's `evaluate` lists them
            by_key = dict(sorted(by_key.items())) if any(outputs.names) else by_key
        for metric in by_key.values():
            metric.reset_state()
        self._entries, self.by_key = entries, by_key

    def _suited(self, name: str, outputs: Outputs, place: int, y_true: Any) -> Metric:
        form = _form(y_true, outputs.tensors[place])
        logits = self._loss.takes_logits(outputs, place)
        if name.lower() in _CROSSENTROPY:
            return getattr(metrics, f"{form}Crossentropy")(name=name, from_logits=logits)
        if form == "Binary" or name.lower() == "binary_accuracy":
            return metrics.BinaryAccuracy(name=name, threshold=0.0 if logits else 0.5)
        return getattr(metrics, f"{form}Accuracy")(name=name)

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        outputs = Outputs(y_pred, lambda: self._layer_names)
        targets = outputs.targets(y_true)
        row_weights = outputs.spread(sample_weight, "sample_weight")
        if not self._entries:
            with isolated():
                self._bind(outputs, targets)
        resumed = self._loss.resumed
        if resumed and any(resumed_key(resumed, key) is not None for key in self.by_key):
            with isolated():
                self._update(outputs, targets, row_weights)  # some make their variables only now
                for key, metric in self.by_key.items():
                    metric.reset_state()
                    if (saved := resumed_key(resumed, key)) is not None:
                        metric._set_state(resumed.pop(saved))
        self._update(outputs, targets, row_weights)

    def _update(self, outputs: Outputs, targets: list[Any], row_weights: list[Any]) -> None:
        for place, metric, weighted in self._entries:
            y_true, y_pred, weights = targets[place], outputs.tensors[place], row_weights[place]
            try:
                if weighted and weights is not None:
                    metric.update_state(y_true, y_pred, sample_weight=weights)
                else:
                    metric.update_state(y_true, y_pred)
            except Exception as error:
                _require_target(y_true, outputs, place)
                _name_the_output(error, outputs, place)
                raise

    def result(self) -> dict[str, Any]:
        return {key: metric.result() for key, metric in self.by_key.items()}

    def reset_state(self) -> None:
        for metric in self.by_key.values():
            metric.reset_state()
