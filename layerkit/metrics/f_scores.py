"""F-scores."""

import numbers
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError
from layerkit.core.tensor import Tensor
from layerkit.core.variable import Variable
from layerkit.metrics.confusion import count_outcomes, scored_batch
from layerkit.metrics.metric import PerColumn, build_columns
from layerkit.ops.nn.crossentropy import encode_labels


class FBetaScore(PerColumn):
    """`(1 + beta^2) * precision * recall / (beta^2 * precision + recall)`

    Args:
        average: None for one score for each class. "micro" pools the classes' counts, "macro"
            averages their scores, and "weighted" does so by their numbers of positives.
        beta: How many times as much recall matters as precision.
        threshold: A score above it is positive. By default the best of each sample's scores is, or
            for a single output one above 0.5.
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: Integer labels, or rows of 0 and 1.
        y_pred: Scores, of shape `(batch, classes)`. A single output is the score of class 1.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    _direction = "up"
    _lk_per_column = ("true_positives", "false_positives", "false_negatives")
    true_positives: Variable
    false_positives: Variable
    false_negatives: Variable
    average: str | None
    beta: float
    threshold: float | None

    def __init__(
        self,
        average: str | None = None,
        beta: float = 1.0,
        threshold: float | None = None,
        name: str | None = "fbeta_score",
        dtype: Any = None,
    ) -> None:
        if average not in (ways := (None, "micro", "macro", "weighted")):
            raise ArgumentError(f"average must be one of {ways}, got {average!r}")
        if not (isinstance(beta, numbers.Real) and beta > 0):
            raise ArgumentError(f"beta must be a positive number, got {beta!r}")
        if threshold is not None and not (
            isinstance(threshold, numbers.Real) and 0 <= threshold <= 1
        ):
            raise ArgumentError(
                f"threshold must be None or a number from 0 to 1, got {threshold!r}"
            )
        super().__init__(dtype, name)
        self.average, self.beta, self.threshold = average, beta, threshold

    def _lk_wants_probabilities(self) -> bool:
        return self.threshold != 0

    def update(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        """Adds a batch."""
        batch = scored_batch(y_true, y_pred, sample_weight)
        columns = build_columns(self, batch[1].shape[-1] if batch[1].ndim > 1 else 1)
        cut = 0.5 if self.threshold is None else float(self.threshold)
        if self.threshold is None and columns > 1:
            batch[1] = encode_labels(ops.argmax(batch[1], -1), columns, batch[1].dtype)
        count_outcomes(self, self._lk_per_column, batch, (cut,), columns)

    def result(self) -> Tensor:
        """The score so far. A class with no positives, true or predicted, scores 0."""
        if not self._lk_columns:
            return self._lk_finish(ops.zeros((), "float64"))
        counts = [as_tensor(getattr(self, name)) for name in self._lk_per_column]
        hits, false_alarms, misses = map(ops.sum, counts) if self.average == "micro" else counts
        gain = (1 + self.beta**2) * hits
        scores = ops.divide_no_nan(gain, gain + self.beta**2 * misses + false_alarms)
        if self.average == "weighted":
            scores = ops.divide_no_nan(ops.sum(scores * (hits + misses)), ops.sum(hits + misses))
        return self._lk_finish(scores if self.average is None else ops.mean(scores))


class F1Score(FBetaScore):
    """`2 * precision * recall / (precision + recall)`, their harmonic mean.

    Args:
        average: None for one score for each class. "micro" pools the classes' counts, "macro"
            averages their scores, and "weighted" does so by their numbers of positives.
        threshold: A score above it is positive. By default the best of each sample's scores is, or
            for a single output one above 0.5.
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: Integer labels, or rows of 0 and 1.
        y_pred: Scores, of shape `(batch, classes)`. A single output is the score of class 1.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    def __init__(
        self,
        average: str | None = None,
        threshold: float | None = None,
        name: str | None = "f1_score",
        dtype: Any = None,
    ) -> None:
        super().__init__(average, 1.0, threshold, name, dtype)
