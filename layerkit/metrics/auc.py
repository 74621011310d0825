"""The area under the ROC or the precision-recall curve."""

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
from layerkit.losses.logits import check_from_logits
from layerkit.metrics.confusion import (
    as_thresholds,
    count_outcomes,
    even_thresholds,
    scored_batch,
    share,
)
from layerkit.metrics.metric import _PerColumn

__all__ = ["AUC"]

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


class AUC(_PerColumn):
    """The area under a curve, from counts at thresholds.

    Args:
        num_thresholds: How many, evenly spaced. None gives the exact area, and keeps every score.
        curve: "ROC" or "PR". The exact area under "PR" is the average precision.
        summation_method: "interpolation", or "minoring" or "majoring" for a bound.
        thresholds: Your own, in place of even ones.
        multi_label: Whether each column has its own area, and these are averaged.
        num_labels: With `multi_label`, the number of columns.
        label_weights: A weight for each column.
        from_logits: Whether the outputs are logits.
    """

    _direction = "up"
    _untracked = frozenset({"_batches"})

    def __init__(
        self,
        num_thresholds: int | None = 200,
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
        if self.curve not in ("ROC", "PR"):
            raise ArgumentError(f"curve must be 'ROC' or 'PR', got {curve!r}")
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
        self._own_thresholds = None if thresholds is None else sorted(as_thresholds(thresholds))
        self._batches: list[
            NDArray[Any]
        ] = []  # if exact: each [truth, score, weight; rows; columns]
        self._cuts: tuple[float, ...] = ()
        if thresholds is not None or num_thresholds is not None:
            if thresholds is None and not (num_thresholds or 0) > 1:
                raise ArgumentError(f"num_thresholds must be None or above 1, got {num_thresholds}")
            inner = self._own_thresholds or even_thresholds(num_thresholds or 2)[1:-1]
            self._cuts, self._per_column = (-epsilon(), *inner, 1 + epsilon()), _TABLES
        self.num_thresholds = len(self._cuts) or None
        if num_labels or not multi_label:
            self._build(num_labels or 1)

    @property
    def thresholds(self) -> list[float]:
        """The thresholds in use, from just under 0 to just over 1."""
        return list(self._cuts)

    def _config_value(self, name: str) -> Any:
        return self._own_thresholds if name == "thresholds" else super()._config_value(name)

    def _table_shape(self) -> tuple[int, ...]:
        return (len(self._cuts), self._columns) if self.multi_label else (len(self._cuts),)

    def update(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        """Adds a batch."""
        batch = scored_batch(y_true, y_pred, sample_weight)
        labels = batch[1].shape[-1] if batch[1].ndim > 1 else 1
        columns = self._build(labels if self.multi_label else 1)
        if self.label_weights is not None and len(self.label_weights) != labels:
            raise ShapeError(
                f"there are {len(self.label_weights)} label_weights for {labels} labels"
            )
        if len(batch) == 2 and (self.label_weights or not self._cuts):
            batch.append(ops.ones_like(batch[1]))
        if self.label_weights and not self.multi_label:
            batch[2] *= self.label_weights
        if not self._cuts:
            py_function(
                self._keep, [ops.stop_gradient(ops.reshape(ops.stack(batch), (3, -1, columns)))]
            )
            return
        check_from_logits(batch[1], self.from_logits, self)
        if self.from_logits:
            batch[1] = ops.sigmoid(batch[1])
        count_outcomes(self, _TABLES, batch, self._cuts, columns)

    def _keep(self, batch: Tensor) -> None:
        self._batches.append(batch.numpy())

    def _area(self, hits: Any, false_alarms: Any, rejections: Any, misses: Any) -> Tensor:
        """From counts at rising thresholds, along the first axis."""
        recall = share(hits, misses)
        if self.curve == "ROC":
            across, height = share(false_alarms, rejections), recall
        else:
            across, height = recall, share(hits, false_alarms)
            if self.summation_method == "interpolation":
                if self._cuts:
                    return _interpolated_pr_area(hits.value, false_alarms.value, hits + misses)
                return ops.sum((across[:-1] - across[1:]) * height[:-1], 0)
        return ops.sum(
            (across[:-1] - across[1:]) * _HEIGHTS[self.summation_method](height[:-1], height[1:]), 0
        )

    def _exact_areas(self) -> Tensor:
        (seen,) = self._state()
        if not seen.size:
            return ops.zeros(self._columns, "float64")
        columns = ops.transpose(as_tensor(seen, "float64"), (2, 0, 1))
        return ops.stack([self._area(*_counts_at_each_score(*column)) for column in columns])

    def result(self) -> Tensor:
        """The area so far."""
        if not self._columns:
            return self._finish(ops.zeros((), "float64"))
        if self._cuts:
            areas = self._area(*[getattr(self, name) for name in _TABLES])
        else:
            areas = py_function(self._exact_areas, [])
        if self.multi_label and self.label_weights:
            return self._finish(
                ops.divide_no_nan(ops.sum(areas * self.label_weights), sum(self.label_weights))
            )
        return self._finish(ops.mean(areas))

    def reset(self) -> None:
        """Forgets all batches."""
        super().reset()
        if not self._cuts:
            py_function(lambda: self._batches.clear(), [])

    def _state(self) -> list[NDArray[Any]]:
        if self._cuts:
            return super()._state()
        if len(self._batches) > 1:
            self._batches = [np.concatenate(self._batches, axis=1)]
        return list(self._batches) or [np.zeros((3, 0, self._columns))]

    def _merged(self, states: Sequence[Sequence[NDArray[Any]]]) -> list[NDArray[Any]]:
        return (
            super()._merged(states)
            if self._cuts
            else [np.concatenate([state[0] for state in states], axis=1)]
        )

    def _set_state(self, state: Sequence[NDArray[Any]]) -> None:
        if self._cuts:
            super()._set_state(state)
        else:
            self._batches = [batch for batch in state if batch.size]

    def get_checkpoint_state(self) -> Any:
        """The number of columns; or, for an exact area, all that was seen."""
        return super().get_checkpoint_state() if self._cuts else self._state()[0]

    def set_checkpoint_state(self, state: Any) -> None:
        """Takes what `get_checkpoint_state` gave."""
        if isinstance(state, np.ndarray) and not self._cuts:
            self._set_state([state])
            state = state.shape[-1]
        super().set_checkpoint_state(state)
