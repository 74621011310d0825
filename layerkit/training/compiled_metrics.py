"""The metrics that `compile` was given, bound to the outputs at the first batch."""

from collections.abc import Mapping
from typing import Any

from layerkit.core.context import isolated
from layerkit.core.errors import ShapeError, add_context
from layerkit.core.tree import flatten
from layerkit.metrics import accuracy
from layerkit.metrics.metric import Metric
from layerkit.training.compiled_loss import CompiledLoss
from layerkit.training.conventions import Convention, convention_of, for_metric
from layerkit.training.outputs import Outputs
from layerkit.training.targets import (
    BINARY,
    CROSSENTROPY_NAMES,
    form_of,
    look_up,
    name_the_output,
    require_target,
    resumed_key,
    unused_name,
)


class CompiledMetrics(Metric):
    """All of `compile`'s metrics as one, whose result is a dict."""

    _lk_untracked = frozenset({"given", "loss", "entries", "layer_names", "by_key"})

    def __init__(self, plain: Any, weighted: Any, loss: CompiledLoss, layer_names: Any) -> None:
        super().__init__(name="compile_metrics")
        self.given = {
            "metrics": look_up(plain or None, "metrics"),
            "weighted_metrics": look_up(weighted or None, "metrics"),
        }
        self.loss, self.layer_names = loss, layer_names
        self.entries: list[tuple[int, Metric, bool]] = []  # (the output's place, metric, weighted)
        self.by_key: dict[str, Metric] = {}

    @property
    def metrics(self) -> list[Metric]:
        return list(self.by_key.values())

    @property
    def variables(self) -> list[Any]:
        return [variable for metric in self.by_key.values() for variable in metric.variables]

    def _lk_by_key(self) -> Mapping[str, Metric]:
        return self.by_key

    def _bind(self, outputs: Outputs, targets: list[Any]) -> None:
        entries, by_key = [], dict[str, Metric]()
        for what, given in self.given.items():
            weighted = what == "weighted_metrics"
            for place, some in enumerate(outputs.spread(given, what, several=True)):
                name = outputs.names[place] if len(outputs.tensors) > 1 else None
                prefix = f"{name}_" if name else ""
                for metric in filter(lambda metric: metric is not None, flatten(some)):
                    require_target(targets[place], outputs, place)
                    if isinstance(metric, str):
                        metric = self._suited(metric, outputs, place, targets[place])
                    elif any(metric is other for other in by_key.values()):
                        metric = type(metric).from_config(metric.get_config())
                    key = prefix + metric.name
                    if weighted and key in by_key:
                        key = f"{prefix}weighted_{metric.name}"
                    by_key[unused_name(key, by_key)] = metric
                    entries.append((place, metric, weighted))
        if len(outputs.tensors) > 1:  # the order in which Keras's `evaluate` lists them
            by_key = dict(sorted(by_key.items())) if any(outputs.names) else by_key
        for metric in by_key.values():
            metric.reset_state()
        self.entries, self.by_key = entries, by_key

    def _suited(self, name: str, outputs: Outputs, place: int, y_true: Any) -> Metric:
        form = form_of(y_true, outputs.tensors[place])
        if name.lower() in CROSSENTROPY_NAMES:
            return form.crossentropy(name=name, from_logits=self._convention(outputs, place).logits)
        if form is BINARY or name.lower() == "binary_accuracy":
            return accuracy.BinaryAccuracy(name=name)
        return form.accuracy(name=name)

    def _convention(self, outputs: Outputs, place: int) -> Convention:
        return convention_of(self.loss.loss_at(outputs, place))

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        outputs = Outputs(y_pred, lambda: self.layer_names)
        targets = outputs.targets(y_true, self.loss.given)
        row_weights = self.loss.row_weights(outputs, sample_weight)
        if not self.entries:
            with isolated():
                self._bind(outputs, targets)
        resumed = self.loss.resumed
        if resumed and any(resumed_key(resumed, key) is not None for key in self.by_key):
            with isolated():
                self._update(outputs, targets, row_weights)  # some make their variables only now
                for key, metric in self.by_key.items():
                    metric.reset_state()
                    if (saved := resumed_key(resumed, key)) is not None:
                        metric._lk_set_totals(resumed.pop(saved))
        self._update(outputs, targets, row_weights)

    def _update(self, outputs: Outputs, targets: list[Any], row_weights: list[Any]) -> None:
        for place, metric, weighted in self.entries:
            y_true, y_pred, weights = targets[place], outputs.tensors[place], row_weights[place]
            try:
                y_true, y_pred = for_metric(
                    metric, self._convention(outputs, place), y_true, y_pred
                )
                if weighted and weights is not None:
                    metric.update_state(y_true, y_pred, sample_weight=weights)
                else:
                    metric.update_state(y_true, y_pred)
            except Exception as error:
                require_target(y_true, outputs, place)
                if isinstance(error, ShapeError):
                    add_context(error, f"in the metric {type(metric).__name__}")
                name_the_output(error, outputs, place)
                raise

    def result(self) -> dict[str, Any]:
        return {key: metric.result() for key, metric in self.by_key.items()}

    def reset_state(self) -> None:
        for metric in self.by_key.values():
            metric.reset_state()
