"""A fine histogram of scores, for the metrics that trace a curve over all thresholds.

Even thresholds cannot tell apart the scores of a rare class, which may all lie below the first.
The bins here are cut on the logit, and are narrowest near a probability of one half.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError
from layerkit.core.tensor import Tensor
from layerkit.core.variable import Variable
from layerkit.metrics.kernels import COUNT_PLACES
from layerkit.metrics.metric import Metric

AUTO = "auto"
EVEN_THRESHOLDS = 200
_MOST_BINS, _FEWEST_BINS, _BINS_OF_ALL_COLUMNS = 4096, 512, 2**20
_LARGEST_LOGIT, _LARGEST_SCORE = 100.0, 1e6
_KNEE = 0.25  # beyond this logit, a bin's width grows in step with it


class CurveMetric(Metric):
    """With `num_thresholds="auto"` it keeps the histogram, beside counts at even thresholds."""

    # Checkpoints hold it as state, so that one without it still fits.
    _lk_untracked = frozenset({"_lk_histogram"})
    _lk_histogram: Variable | None = None  # [bins, 2, columns]: the negatives and the positives
    _lk_is_auto = False

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments. "auto" is left out, since Keras would not know it."""
        config = super().get_config()
        if self._lk_is_auto:
            config.pop("num_thresholds", None)
        return config


def read_threshold_count(metric: CurveMetric, given: Any) -> Any:
    if not isinstance(given, str):
        return given
    if given != AUTO:
        raise ArgumentError(f"num_thresholds must be a number or {AUTO!r}, got {given!r}")
    metric._lk_is_auto = True
    return EVEN_THRESHOLDS


def add_histogram(metric: CurveMetric, columns: int) -> None:
    if metric._lk_is_auto and metric._lk_histogram is None:
        bins = max(_FEWEST_BINS, min(_MOST_BINS, _BINS_OF_ALL_COLUMNS // columns))
        metric._lk_histogram = Variable(
            "zeros", (bins, 2, columns), "float64", trainable=False, name="histogram"
        )


def _squashed(x: Tensor, largest: float, reach: float) -> Tensor:
    """Rises from `-reach` to `reach`, in step with x near 0 and with its logarithm far from it."""
    size = ops.log1p(ops.minimum(ops.abs(x), largest) / _KNEE)
    return ops.sign(x) * size * (reach / math.log1p(largest / _KNEE))


def count_scores(metric: CurveMetric, batch: list[Tensor], are_logits: bool = False) -> None:
    """Adds truths, scores and any weights. NaN counts as the lowest score."""
    if (histogram := metric._lk_histogram) is None:
        return
    (truths, scores, *weights), (bins, _, columns) = batch, histogram.shape
    if are_logits:
        rank = _squashed(scores, _LARGEST_SCORE, (bins - 1) / 2)
    else:  # a score outside 0 to 1 still has a rank, among the bins at each end
        inside, at_each_end = ops.clip(scores, 0, 1), bins // 6
        logits = ops.log(inside / (1 - inside))
        rank = _squashed(logits, _LARGEST_LOGIT, (bins - 1) / 2 - at_each_end)
        rank += _squashed(scores - inside, _LARGEST_SCORE, at_each_end)
    rank += bins / 2
    places = 2 * as_tensor(rank, "int32") + as_tensor(truths != 0, "int32")
    if columns > 1:
        places = places * columns + ops.arange(columns, dtype="int32")
    apply(COUNT_PLACES, (histogram, places, *weights))


def outcomes_by_bin(histogram: Variable) -> list[Tensor]:
    """True and false positives, then true and false negatives, each [thresholds, columns]."""
    below = ops.cumsum(ops.pad(histogram, ((1, 0), (0, 0), (0, 0))), 0)
    above = below[-1] - below
    return [above[:, 1], above[:, 0], below[:, 0], below[:, 1]]


def is_complete(histogram: Variable, tables: list[Variable]) -> Tensor:
    """False after restoring the counts at even thresholds alone, from a file that has no more."""
    counted = sum(ops.sum(table[0]) for table in tables)
    return ops.abs(ops.sum(histogram) - counted) <= 1e-6 * ops.abs(counted)


def histogram_state(metric: CurveMetric) -> NDArray[Any] | None:
    return None if metric._lk_histogram is None else metric._lk_histogram.numpy()


def restore_histogram(metric: CurveMetric, state: Any) -> None:
    histogram = metric._lk_histogram
    if histogram is not None and isinstance(state, np.ndarray) and state.shape == histogram.shape:
        histogram.assign(state)
