"""Metrics of true and false positives and negatives, at thresholds.

A score is positive if it is above the threshold, and a target if it is not zero. Integer labels
beside one score for each class stand for their one-hot rows.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.dim import shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError, OutOfRangeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_positive
from layerkit.core.variable import Variable
from layerkit.losses.alignment import aligned, mask_of, without_unused
from layerkit.losses.checks import refuse_if, require_probabilities
from layerkit.losses.logits import is_activated
from layerkit.metrics import histogram
from layerkit.metrics.kernels import COUNT_OUTCOMES, OUTCOMES
from layerkit.metrics.metric import Metric, add_accumulator, full_weights
from layerkit.ops.nn.crossentropy import encode_labels, labels_for

ALL_OUTCOMES = ("true_positives", "false_positives", "true_negatives", "false_negatives")
_LOWEST = -1e30


def has_integer_labels(y_true: Tensor, y_pred: Tensor) -> bool:
    *rows, classes = y_pred._spec.shape or (1,)
    given = y_true._spec.shape
    return (
        bool(rows)
        and classes != 1
        and any(shapes_agree(given, (*rows, *end)) for end in ((), (1,)))
    )


def _refuse_predicted_labels(truths: Tensor, scores: Tensor) -> None:
    """Taken for scores, the labels of three or more classes would give a wrong result quietly."""
    if scores.size and scores._spec.shape[1:] in ((), (1,)) and not is_activated(scores):
        refuse_if(
            (ops.minimum(ops.max(truths), ops.max(scores)) > 1)
            & ops.all(scores == ops.floor(scores)),
            "this metric needs a score for each class, but the predictions are labels of more "
            "than two classes. Pass the model's outputs, or ops.one_hot(labels, num_classes).",
        )


def scored_batch(y_true: Any, y_pred: Any, sample_weight: Any) -> list[Tensor]:
    """Truths, scores and any weights, all of one shape."""
    y_true = without_unused(as_tensor(y_true), sample_weight, mask_of(y_pred))
    scores = as_float(y_pred)
    if has_integer_labels(y_true, scores):
        y_true = encode_labels(labels_for(y_true, scores), ops.shape(scores)[-1], scores.dtype)
    truths, scores = aligned(y_true, scores)
    _refuse_predicted_labels(truths, scores)
    weights = full_weights(scores, sample_weight, mask_of(y_pred))
    return [truths, scores] if weights is None else [truths, scores, weights]


def only_top(scores: Tensor, k: int) -> Tensor:
    """The k best scores along the last axis, and far below any threshold elsewhere."""
    classes = ops.shape(scores)[-1]
    if k == 1:
        best = encode_labels(ops.argmax(scores, -1), classes, scores.dtype)
    else:
        best = ops.sum(encode_labels(ops.top_k(scores, k)[1], classes, scores.dtype), -2)
    return ops.where(best > 0, scores, _LOWEST)


def as_thresholds(thresholds: Any) -> tuple[float, ...]:
    values = np.ravel(thresholds)
    if (
        not values.size
        or values.dtype.kind not in "iuf"
        or not ((values >= 0) & (values <= 1)).all()
    ):
        raise ArgumentError(
            f"thresholds must be one or more numbers from 0 to 1, got {thresholds!r}"
        )
    return tuple(values.astype(float).tolist())


def as_threshold(threshold: Any) -> Any:
    """One that may also be for logits."""
    if isinstance(threshold, str | bytes | None):
        raise ArgumentError(f"threshold must be a number, got {threshold!r}")
    return threshold


def even_thresholds(count: int) -> tuple[float, ...]:
    return tuple(i / (count - 1) for i in range(count))


def count_outcomes(
    metric: Metric,
    names: Sequence[str],
    batch: Sequence[Tensor],
    cuts: tuple[float, ...],
    columns: int = 1,
) -> None:
    """Adds a batch to those of the metric's accumulators that are named after outcomes."""
    tables = [getattr(metric, name) for name in names]
    apply(COUNT_OUTCOMES, (*tables, *batch), (tuple(map(OUTCOMES.index, names)), cuts, columns))


def share(part: Any, rest: Any) -> Tensor:
    return ops.divide_no_nan(part, part + rest)


class _Counts(Metric):
    _lk_cuts: tuple[float, ...]
    _lk_outcomes: tuple[str, ...]
    top_k: int | None = None
    class_id: int | None = None
    true_positives: Variable
    false_positives: Variable
    true_negatives: Variable
    false_negatives: Variable

    def update(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        """Adds a batch."""
        batch = scored_batch(y_true, y_pred, sample_weight)
        if self.top_k is not None:
            batch[1] = only_top(batch[1], self.top_k)
        if self.class_id is not None:
            classes = batch[1].shape[-1] if batch[1].ndim > 1 else 0
            if not 0 <= self.class_id < classes:
                raise OutOfRangeError(
                    f"class_id={self.class_id} is not a column of shape {batch[1].shape}"
                )
            batch = [x[..., self.class_id] for x in batch]
        self._lk_count(batch)

    def _lk_count(self, batch: list[Tensor]) -> None:
        count_outcomes(self, self._lk_outcomes, batch, self._lk_cuts)

    def _lk_wants_probabilities(self) -> bool:
        return any(0 < cut < 1 for cut in self._lk_cuts)

    def _lk_finish(self, value: Any) -> Tensor:
        return super()._lk_finish(ops.reshape(value, ()) if len(self._lk_cuts) == 1 else value)


def _start(metric: _Counts, cuts: tuple[float, ...]) -> None:
    metric._lk_cuts = cuts
    for name in metric._lk_outcomes:
        add_accumulator(metric, name, len(cuts))


class _Count(_Counts):
    def __init__(self, thresholds: Any = None, name: str | None = None, dtype: Any = None) -> None:
        super().__init__(dtype, name)
        self.thresholds = thresholds
        _start(self, as_thresholds(0.5 if thresholds is None else thresholds))

    def result(self) -> Tensor:
        """The weighted count at each threshold."""
        return self._lk_finish(getattr(self, self._lk_outcomes[0]))


class TruePositives(_Count):
    """The weighted count of the positives that score above a threshold.

    Args:
        thresholds: A number from 0 to 1, by default 0.5; or a list, for a result at each.
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: Targets, positive unless 0, in the shape of `y_pred`; or integer labels of its last
            axis.
        y_pred: Scores, of shape `(batch, ...)`.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    _lk_outcomes, _direction = ("true_positives",), "up"


class FalsePositives(_Count):
    """The weighted count of the negatives that score above a threshold.

    Args:
        thresholds: A number from 0 to 1, by default 0.5; or a list, for a result at each.
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: Targets, positive unless 0, in the shape of `y_pred`; or integer labels of its last
            axis.
        y_pred: Scores, of shape `(batch, ...)`.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    _lk_outcomes, _direction = ("false_positives",), "down"


class TrueNegatives(_Count):
    """The weighted count of the negatives that score no more than a threshold.

    Args:
        thresholds: A number from 0 to 1, by default 0.5; or a list, for a result at each.
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: Targets, positive unless 0, in the shape of `y_pred`; or integer labels of its last
            axis.
        y_pred: Scores, of shape `(batch, ...)`.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    _lk_outcomes, _direction = ("true_negatives",), "up"


class FalseNegatives(_Count):
    """The weighted count of the positives that score no more than a threshold.

    Args:
        thresholds: A number from 0 to 1, by default 0.5; or a list, for a result at each.
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: Targets, positive unless 0, in the shape of `y_pred`; or integer labels of its last
            axis.
        y_pred: Scores, of shape `(batch, ...)`.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    _lk_outcomes, _direction = ("false_negatives",), "down"


class _Ratio(_Counts):
    _direction = "up"

    def __init__(
        self,
        thresholds: Any = None,
        top_k: int | None = None,
        class_id: int | None = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(dtype, name)
        top_k = None if top_k is None else as_positive(top_k, "top_k")
        self.thresholds, self.top_k, self.class_id = thresholds, top_k, class_id
        default = 0.5 if top_k is None else _LOWEST
        _start(self, (default,) if thresholds is None else as_thresholds(thresholds))

    def result(self) -> Tensor:
        """The ratio at each threshold."""
        return self._lk_finish(share(*[getattr(self, name) for name in self._lk_outcomes]))


class Precision(_Ratio):
    """`true positives / (true positives + false positives)`: how much of what is flagged is right.

    Args:
        thresholds: A score above it is positive: a number from 0 to 1, or a list for a result at
            each. By default 0.5, or none with `top_k`.
        top_k: Only this many of each sample's best scores can be positive.
        class_id: The one column of the last axis that counts; by default, all do.
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: Targets, positive unless 0, in the shape of `y_pred`; or integer labels of its last
            axis.
        y_pred: Scores, of shape `(batch, ...)`.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    _lk_outcomes = ("true_positives", "false_positives")


class Recall(_Ratio):
    """`true positives / (true positives + false negatives)`: how many positives are found.

    Args:
        thresholds: A score above it is positive: a number from 0 to 1, or a list for a result at
            each. By default 0.5, or none with `top_k`.
        top_k: Only this many of each sample's best scores can be positive.
        class_id: The one column of the last axis that counts; by default, all do.
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: Targets, positive unless 0, in the shape of `y_pred`; or integer labels of its last
            axis.
        y_pred: Scores, of shape `(batch, ...)`.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    _lk_outcomes = ("true_positives", "false_negatives")


class _BestUnderConstraint(_Counts, histogram.CurveMetric):
    """The largest rate `_best`, over the thresholds at which the rate `_bound` is high enough.

    With a number for `num_thresholds` they are evenly spaced, and by default as fine as AUC's.
    """

    _lk_outcomes, _direction = ALL_OUTCOMES, "up"
    _lk_best: str
    _lk_bound: str

    def _lk_count(self, batch: list[Tensor]) -> None:
        if not (self._lk_is_auto or is_activated(batch[1])):
            require_probabilities(batch[1])
        super()._lk_count(batch)
        histogram.count_scores(self, batch)

    def result(self) -> Tensor:
        """The best rate, or 0 if no threshold meets the bound."""
        tables, fine = [getattr(self, name) for name in ALL_OUTCOMES], self._lk_histogram
        best = _best_rate(self, *tables)
        if fine is not None:
            finer = _best_rate(self, *histogram.outcomes_by_bin(fine))
            best = ops.where(histogram.is_complete(fine, tables), finer, best)
        return self._lk_finish(best)

    def get_checkpoint_state(self) -> Any:
        """The histogram of the scores, if there is one."""
        return histogram.histogram_state(self)

    def set_checkpoint_state(self, state: Any) -> None:
        """Takes what `get_checkpoint_state` gave."""
        histogram.restore_histogram(self, state)


def _setup(
    metric: _BestUnderConstraint,
    least: float,
    count: Any,
    class_id: int | None,
    name: str | None,
    dtype: Any,
) -> None:
    Metric.__init__(metric, dtype, name)
    count = histogram.read_threshold_count(metric, count)
    if not 0 <= least <= 1 or count < 1:
        raise ArgumentError(
            f"expected a {metric._lk_bound} from 0 to 1 and some thresholds, got {least} and "
            f"{count}"
        )
    setattr(metric, metric._lk_bound, least)
    metric.num_thresholds, metric.class_id = count, class_id
    _start(metric, (0.5,) if count == 1 else even_thresholds(count))
    histogram.add_histogram(metric, 1)


def _best_rate(
    metric: _BestUnderConstraint, hits: Any, false_alarms: Any, rejections: Any, misses: Any
) -> Tensor:
    def rate(name: str) -> Tensor:
        if name == "specificity":
            return share(rejections, false_alarms)
        return share(hits, false_alarms if name == "precision" else misses)

    allowed = rate(metric._lk_bound) >= getattr(metric, metric._lk_bound)
    return ops.max(ops.where(allowed, rate(metric._lk_best), 0))


class PrecisionAtRecall(_BestUnderConstraint):
    """The best precision among the thresholds at which the recall is high enough.

    If no threshold is, the result is 0.

    Args:
        recall: The least recall, from 0 to 1.
        num_thresholds: "auto" takes thousands, as `AUC` does. A number takes that many, evenly
            spaced.
        class_id: The one column of the last axis that counts; by default, all do.
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: Targets, positive unless 0, in the shape of `y_pred`; or integer labels of its last
            axis.
        y_pred: Probabilities, of shape `(batch, ...)`.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    _lk_best, _lk_bound = "precision", "recall"

    def __init__(
        self,
        recall: float,
        num_thresholds: int | str = histogram.AUTO,
        class_id: int | None = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        _setup(self, recall, num_thresholds, class_id, name, dtype)


class RecallAtPrecision(_BestUnderConstraint):
    """The best recall among the thresholds at which the precision is high enough.

    If no threshold is, the result is 0.

    Args:
        precision: The least precision, from 0 to 1.
        num_thresholds: "auto" takes thousands, as `AUC` does. A number takes that many, evenly
            spaced.
        class_id: The one column of the last axis that counts; by default, all do.
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: Targets, positive unless 0, in the shape of `y_pred`; or integer labels of its last
            axis.
        y_pred: Probabilities, of shape `(batch, ...)`.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    _lk_best, _lk_bound = "recall", "precision"

    def __init__(
        self,
        precision: float,
        num_thresholds: int | str = histogram.AUTO,
        class_id: int | None = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        _setup(self, precision, num_thresholds, class_id, name, dtype)


class SensitivityAtSpecificity(_BestUnderConstraint):
    """The best sensitivity among the thresholds at which the specificity is high enough.

    Sensitivity is the share of the positives that are found, and specificity the share of the
    negatives that are passed over. If no threshold is, the result is 0.

    Args:
        specificity: The least specificity, from 0 to 1.
        num_thresholds: "auto" takes thousands, as `AUC` does. A number takes that many, evenly
            spaced.
        class_id: The one column of the last axis that counts; by default, all do.
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: Targets, positive unless 0, in the shape of `y_pred`; or integer labels of its last
            axis.
        y_pred: Probabilities, of shape `(batch, ...)`.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    _lk_best, _lk_bound = "sensitivity", "specificity"

    def __init__(
        self,
        specificity: float,
        num_thresholds: int | str = histogram.AUTO,
        class_id: int | None = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        _setup(self, specificity, num_thresholds, class_id, name, dtype)


class SpecificityAtSensitivity(_BestUnderConstraint):
    """The best specificity among the thresholds at which the sensitivity is high enough.

    Sensitivity is the share of the positives that are found, and specificity the share of the
    negatives that are passed over. If no threshold is, the result is 0.

    Args:
        sensitivity: The least sensitivity, from 0 to 1.
        num_thresholds: "auto" takes thousands, as `AUC` does. A number takes that many, evenly
            spaced.
        class_id: The one column of the last axis that counts; by default, all do.
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: Targets, positive unless 0, in the shape of `y_pred`; or integer labels of its last
            axis.
        y_pred: Probabilities, of shape `(batch, ...)`.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    _lk_best, _lk_bound = "specificity", "sensitivity"

    def __init__(
        self,
        sensitivity: float,
        num_thresholds: int | str = histogram.AUTO,
        class_id: int | None = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        _setup(self, sensitivity, num_thresholds, class_id, name, dtype)
