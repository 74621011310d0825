"""The area under the ROC or the precision-recall curve."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.settings import epsilon
from layerkit.core.tensor import Tensor
from layerkit.graph.py_function import py_function
from layerkit.losses.logits import check_from_logits, is_activated
from layerkit.metrics import histogram
from layerkit.metrics.confusion import (
    as_thresholds,
    count_outcomes,
    even_thresholds,
    scored_batch,
    share,
)
from layerkit.metrics.metric import PerColumn, build_columns

_TABLES = ("true_positives", "false_positives", "true_negatives", "false_negatives")
_HEIGHTS: dict[str, Any] = {
    "interpolation": lambda a, b: (a + b) / 2,
    "minoring": ops.minimum,
    "majoring": ops.maximum,
}


def _interpolated_pr_area(hits: Tensor, false_alarms: Tensor, positives: Tensor) -> Tensor:
    """Precision is integrated with the counts taken as linear between thresholds."""
    called = hits + false_alarms
    more_hits = hits[:-1] - hits[1:]
    slope = ops.divide_no_nan(more_hits, called[:-1] - called[1:])
    growth = ops.where((called[:-1] > 0) & (called[1:] > 0), called[:-1] / called[1:], 1)
    pieces = slope * (more_hits + (hits[1:] - slope * called[1:]) * ops.log(growth))
    return ops.sum(ops.divide_no_nan(pieces, positives[1:]), 0)


def _counts_at_each_score(truths: Tensor, scores: Tensor, weights: Tensor) -> list[Tensor]:
    """The four outcomes' counts, with a threshold just under each distinct score and one above."""
    order = ops.argsort(-scores)
    ranked = ops.take(scores, order)
    ends = ops.nonzero(ops.concatenate([ranked[:-1] != ranked[1:], as_tensor([True])]))[0]
    above = []
    for members in (truths != 0, truths == 0):
        running = ops.take(ops.cumsum(ops.take(ops.where(members, weights, 0), order)), ends)
        above.append(ops.concatenate([running[::-1], ops.zeros(1, "float64")]))
    return [*above, above[1][0] - above[1], above[0][0] - above[0]]


class AUC(PerColumn, histogram.CurveMetric):
    """The area under a curve, from counts at thresholds.

    Args:
        num_thresholds: "auto" takes thousands, which also part scores that are all near 0 or 1. A
            number takes that many, evenly spaced. None is exact, and keeps every score.
        curve: "ROC", "PR" or "PRGAIN", for precision and recall gains. The exact area under "PR" is
            the average precision.
        summation_method: "interpolation", or "minoring" or "majoring" for a bound.
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.
        thresholds: Your own, in place of even ones.
        multi_label: Whether each column has its own area, and these are averaged.
        num_labels: With `multi_label`, the number of columns.
        label_weights: A weight for each column.
        from_logits: Whether the outputs are logits.

    Call arguments:
        y_true: Targets, positive unless 0, in the shape of `y_pred`; or integer labels of its last
            axis.
        y_pred: Scores, of shape `(batch, ...)`.
        sample_weight: A weight for each sample, or for each of its steps.

    Example:
        ```python
        import layerkit as keras

        auc = keras.metrics.AUC()
        auc.update_state([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9])
        assert round(float(auc.result()), 2) == 0.75
        ```
    """

    _direction = "up"
    _lk_untracked = frozenset({"_lk_batches"})

    def __init__(
        self,
        num_thresholds: Any = histogram.AUTO,
        curve: str = "ROC",
        summation_method: str = "interpolation",
        name: str | None = None,
        dtype: Any = None,
        thresholds: Sequence[float] | None = None,
        multi_label: bool = False,
        num_labels: int | None = None,
        label_weights: Any = None,
        from_logits: bool = False,
    ) -> None:
        super().__init__(dtype, name)
        self.curve, self.summation_method = str(curve).upper(), str(summation_method).lower()
        if self.curve not in ("ROC", "PR", "PRGAIN"):
            raise ArgumentError(f"curve must be 'ROC', 'PR' or 'PRGAIN', got {curve!r}")
        if self.summation_method not in _HEIGHTS:
            raise ArgumentError(
                f"summation_method must be one of {list(_HEIGHTS)}, got {summation_method!r}"
            )
        if num_labels is not None and not multi_label:
            raise ArgumentError("num_labels is only for multi_label=True")
        if label_weights is not None:
            label_weights = np.ravel(label_weights).astype(float).tolist()
            if min(label_weights) < 0:
                raise ArgumentError(f"label_weights cannot be negative, got {label_weights}")
        self.multi_label, self.num_labels = multi_label, num_labels
        self.label_weights, self.from_logits = label_weights, from_logits
        self._lk_own_thresholds = None if thresholds is None else sorted(as_thresholds(thresholds))
        self._lk_batches: list[
            NDArray[Any]
        ] = []  # if exact: each [truth, score, weight; rows; columns]
        self._lk_cuts: tuple[float, ...] = ()
        if thresholds is None:
            num_thresholds = histogram.read_threshold_count(self, num_thresholds)
        if thresholds is not None or num_thresholds is not None:
            if thresholds is None and not num_thresholds > 1:
                raise ArgumentError(f"num_thresholds must be None or above 1, got {num_thresholds}")
            inner = self._lk_own_thresholds or even_thresholds(num_thresholds)[1:-1]
            self._lk_cuts, self._lk_per_column = (-epsilon(), *inner, 1 + epsilon()), _TABLES
        self.num_thresholds = len(self._lk_cuts) or None
        if num_labels or not multi_label:
            build_columns(self, num_labels or 1)

    @property
    def thresholds(self) -> list[float]:
        """The thresholds in use, from just under 0 to just over 1."""
        return list(self._lk_cuts)

    def _lk_config_value(self, name: str) -> Any:
        return self._lk_own_thresholds if name == "thresholds" else super()._lk_config_value(name)

    def _lk_table_shape(self) -> tuple[int, ...]:
        return (len(self._lk_cuts), self._lk_columns) if self.multi_label else (len(self._lk_cuts),)

    def _lk_add_tables(self) -> None:
        super()._lk_add_tables()
        histogram.add_histogram(self, self._lk_columns)

    def _lk_wants_probabilities(self) -> bool:
        return bool(self._lk_cuts) and not self.from_logits

    def update(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        """Adds a batch."""
        batch = scored_batch(y_true, y_pred, sample_weight)
        labels = batch[1].shape[-1] if batch[1].ndim > 1 else 1
        columns = build_columns(self, labels if self.multi_label else 1)
        if self.label_weights is not None and len(self.label_weights) != labels:
            raise ShapeError(
                f"there are {len(self.label_weights)} label_weights for {labels} labels"
            )
        if len(batch) == 2 and (self.label_weights or not self._lk_cuts):
            batch.append(ops.ones_like(batch[1]))
        if self.label_weights and not self.multi_label:
            batch[2] *= self.label_weights
        if not self._lk_cuts:
            py_function(
                functools.partial(_keep, self),
                [ops.stop_gradient(ops.reshape(ops.stack(batch), (3, -1, columns)))],
            )
            return
        if self.from_logits or not self._lk_is_auto:
            check_from_logits(batch[1], self.from_logits, self)
        are_logits = self.from_logits and not is_activated(batch[1])
        histogram.count_scores(self, batch, are_logits)
        if are_logits:
            batch[1] = ops.sigmoid(batch[1])
        count_outcomes(self, _TABLES, batch, self._lk_cuts, columns)

    def result(self) -> Tensor:
        """The area so far."""
        if not self._lk_columns:
            return self._lk_finish(ops.zeros((), "float64"))
        if self._lk_cuts:
            tables, fine = [getattr(self, name) for name in _TABLES], self._lk_histogram
            areas = _area(self, *tables)
            if fine is not None:
                finer = _area(self, *histogram.outcomes_by_bin(fine))
                areas = ops.where(histogram.is_complete(fine, tables), finer, areas)
        else:
            areas = py_function(functools.partial(_exact_areas, self), [])
        if self.multi_label and self.label_weights:
            return self._lk_finish(
                ops.divide_no_nan(ops.sum(areas * self.label_weights), sum(self.label_weights))
            )
        return self._lk_finish(ops.mean(areas))

    def reset(self) -> None:
        """Forgets all batches."""
        super().reset()
        if not self._lk_cuts:
            py_function(lambda: self._lk_batches.clear(), [])

    def _lk_is_all_in_variables(self) -> bool:
        return bool(self._lk_cuts)

    def _lk_totals(self) -> list[NDArray[Any]]:
        if self._lk_cuts:
            return super()._lk_totals()
        if len(self._lk_batches) > 1:
            self._lk_batches = [np.concatenate(self._lk_batches, axis=1)]
        return list(self._lk_batches) or [np.zeros((3, 0, self._lk_columns))]

    def _lk_merged(self, states: Sequence[Sequence[NDArray[Any]]]) -> list[NDArray[Any]]:
        return (
            super()._lk_merged(states)
            if self._lk_cuts
            else [np.concatenate([state[0] for state in states], axis=1)]
        )

    def _lk_set_totals(self, state: Sequence[NDArray[Any]]) -> None:
        if self._lk_cuts:
            super()._lk_set_totals(state)
        else:
            self._lk_batches = [batch for batch in state if batch.size]

    def get_checkpoint_state(self) -> Any:
        """The histogram, all that was seen for an exact area, or else the number of columns."""
        if self._lk_histogram is not None:
            return {"histogram": histogram.histogram_state(self)}
        return super().get_checkpoint_state() if self._lk_cuts else self._lk_totals()[0]

    def set_checkpoint_state(self, state: Any) -> None:
        """Takes what `get_checkpoint_state` gave."""
        if isinstance(state, dict):
            super().set_checkpoint_state(state["histogram"].shape[-1])
            histogram.restore_histogram(self, state["histogram"])
            return
        if isinstance(state, np.ndarray) and not self._lk_cuts:
            self._lk_set_totals([state])
            state = state.shape[-1]
        super().set_checkpoint_state(state)


def _keep(metric: AUC, batch: Tensor) -> None:
    metric._lk_batches.append(batch.numpy())


def _area(metric: AUC, hits: Any, false_alarms: Any, rejections: Any, misses: Any) -> Tensor:
    """From counts at rising thresholds, along the first axis."""
    recall = share(hits, misses)
    if metric.curve == "ROC":
        across, height = share(false_alarms, rejections), recall
    elif metric.curve == "PRGAIN":
        # Gains over calling everything positive. With no hits, the curve is at its start (0, 1).
        odds = ops.divide_no_nan(hits + misses, rejections + false_alarms)
        across = ops.where(hits > 0, ops.maximum(1 - odds * misses / hits, 0), 0)
        height = 1 - odds * ops.divide_no_nan(false_alarms, hits)
    else:
        across, height = recall, share(hits, false_alarms)
        if metric.summation_method == "interpolation":
            if metric._lk_cuts:
                return _interpolated_pr_area(
                    as_tensor(hits), as_tensor(false_alarms), hits + misses
                )
            return ops.sum((across[:-1] - across[1:]) * height[:-1], 0)
    return ops.sum(
        (across[:-1] - across[1:]) * _HEIGHTS[metric.summation_method](height[:-1], height[1:]), 0
    )


def _exact_areas(metric: AUC) -> Tensor:
    (seen,) = metric._lk_totals()
    if not seen.size:
        return ops.zeros(metric._lk_columns, "float64")
    columns = ops.transpose(as_tensor(seen, "float64"), (2, 0, 1))
    return ops.stack([_area(metric, *_counts_at_each_score(*column)) for column in columns])
