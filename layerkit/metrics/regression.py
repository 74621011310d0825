"""Errors, correlations and other measures of predicted numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError
from layerkit.core.settings import epsilon
from layerkit.core.tensor import Tensor
from layerkit.core.variable import Variable
from layerkit.losses import regression
from layerkit.losses.alignment import aligned, mask_of, without_unused
from layerkit.losses.regression import (
    log_cosh,
    mean_absolute_error,
    mean_absolute_percentage_error,
    mean_squared_error,
    mean_squared_logarithmic_error,
)
from layerkit.metrics.metric import PerColumn, add_accumulator, build_columns, full_weights
from layerkit.metrics.reduction import FunctionMean, MeanLoss, configure_mean


def _moments(y_true: Any, y_pred: Any, axis: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The product of the deviations, both variances, and the difference of the means."""
    pair = aligned(y_true, y_pred)
    means = [ops.mean(y, axis, keepdims=True) for y in pair]
    first, second = (y - mean for y, mean in zip(pair, means))
    variances = [ops.mean(ops.square(y), axis, keepdims=True) for y in (first, second)]
    return first * second, variances[0], variances[1], means[0] - means[1]


def pearson_correlation(y_true: Any, y_pred: Any, axis: int = -1) -> Tensor:
    """`covariance / sqrt(the product of the variances)`, which is NaN for a constant vector.

    Args:
        y_true: Targets, of shape `(batch, ..., features)`.
        y_pred: Predictions, of the same shape.
        axis: The axis along which the vectors lie.

    Returns:
        One value for each vector: the inputs' shape without `axis`.
    """
    products, true_variance, predicted_variance, _ = _moments(y_true, y_pred, axis)
    return ops.mean(products / ops.sqrt(true_variance * predicted_variance), axis)


def concordance_correlation(y_true: Any, y_pred: Any, axis: int = -1) -> Tensor:
    """`2 * covariance / (the sum of the variances + the squared difference of the means)`

    Args:
        y_true: Targets, of shape `(batch, ..., features)`.
        y_pred: Predictions, of the same shape.
        axis: The axis along which the vectors lie.

    Returns:
        One value for each vector: the inputs' shape without `axis`.
    """
    products, true_variance, predicted_variance, bias = _moments(y_true, y_pred, axis)
    spread = true_variance + predicted_variance + ops.square(bias) + epsilon()
    return ops.mean(2 * products / spread, axis)


class _AlongAxis(FunctionMean):
    _direction = "up"


class PearsonCorrelation(_AlongAxis):
    """The mean linear correlation between each vector of targets and its predictions.

    Args:
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.
        axis: The axis along which the vectors lie.

    Call arguments:
        y_true: Targets, of shape `(batch, ..., features)`.
        y_pred: Predictions, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(pearson_correlation)

    def __init__(
        self, name: str | None = "pearson_correlation", dtype: Any = None, axis: int = -1
    ) -> None:
        configure_mean(self, name, dtype, axis=axis)


class ConcordanceCorrelation(_AlongAxis):
    """The mean of `2 * covariance / (both variances + the squared difference of the means)`.

    Unlike a linear correlation, it is 1 only if the predictions equal the targets.

    Args:
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.
        axis: The axis along which the vectors lie.

    Call arguments:
        y_true: Targets, of shape `(batch, ..., features)`.
        y_pred: Predictions, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(concordance_correlation)

    def __init__(
        self, name: str | None = "concordance_correlation", dtype: Any = None, axis: int = -1
    ) -> None:
        configure_mean(self, name, dtype, axis=axis)


class CosineSimilarity(_AlongAxis):
    """The mean cosine of the angle between each vector of targets and its predictions.

    Args:
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.
        axis: The axis along which the vectors lie.

    Call arguments:
        y_true: Targets, of shape `(batch, ..., features)`.
        y_pred: Predictions, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(regression.cosine_similarity)

    def __init__(
        self, name: str | None = "cosine_similarity", dtype: Any = None, axis: int = -1
    ) -> None:
        configure_mean(self, name, dtype, axis=axis)

    def _lk_measure(self, y_true: Any, y_pred: Any) -> Tensor:
        return -super()._lk_measure(y_true, y_pred)


def _squared_errors(y_true: Any, y_pred: Any) -> Tensor:
    """The square of each error.

    Args:
        y_true: Targets.
        y_pred: Predictions of the same shape.
    """
    y_true, y_pred = aligned(y_true, y_pred)
    return ops.square(y_pred - y_true)


class RootMeanSquaredError(FunctionMean):
    """`sqrt(mean((y_pred - y_true)^2))`, with the mean over all batches.

    Args:
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: Targets, of shape `(batch, ..., features)`.
        y_pred: Predictions, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(_squared_errors)
    _direction = "down"

    def __init__(self, name: str | None = "root_mean_squared_error", dtype: Any = None) -> None:
        configure_mean(self, name, dtype)

    def result(self) -> Tensor:
        """The error so far."""
        return ops.sqrt(super().result())


class R2Score(PerColumn):
    """1 - the squared error / the targets' squared deviation from their mean.

    Args:
        class_aggregation: How the outputs' scores are joined: "uniform_average",
            "variance_weighted_average", or None for one score each.
        num_regressors: The number of inputs, for the adjusted score.
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: Targets, of shape `(batch,)` or `(batch, outputs)`.
        y_pred: Predictions, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    _direction = "up"
    _lk_per_column = ("squared_sum", "sum", "residual", "count", "origin")
    squared_sum: Variable  # this and `sum` are of the targets less `origin`, to keep their digits
    sum: Variable
    residual: Variable
    count: Variable
    origin: Variable
    num_samples: Variable

    def __init__(
        self,
        class_aggregation: str | None = "uniform_average",
        num_regressors: int = 0,
        name: str | None = "r2_score",
        dtype: Any = None,
    ) -> None:
        if class_aggregation not in (
            ways := (None, "uniform_average", "variance_weighted_average")
        ):
            raise ArgumentError(
                f"class_aggregation must be one of {ways}, got {class_aggregation!r}"
            )
        if num_regressors < 0:
            raise ArgumentError(f"num_regressors cannot be negative, got {num_regressors}")
        super().__init__(dtype, name)
        self.class_aggregation, self.num_regressors = class_aggregation, num_regressors
        add_accumulator(self, "num_samples")

    def update(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        """Adds a batch. The last axis holds the outputs, unless it is the only one."""
        pair = aligned(y_true, as_tensor(y_pred, "float64"))
        weights = full_weights(pair[1], sample_weight, mask_of(y_pred))
        pair = without_unused(pair[0], weights), pair[1]
        columns = build_columns(self, pair[1].shape[-1] if pair[1].ndim > 1 else 1)
        y_true, y_pred = (ops.reshape(y, (-1, columns)) for y in pair)
        if y_true.shape[0] == 0:
            return
        weights = ops.ones_like(y_true) if weights is None else ops.reshape(weights, (-1, columns))
        self.origin.assign(ops.where(self.num_samples == 0, y_true[0], self.origin))
        offsets = y_true - self.origin
        self.squared_sum.assign_add(ops.sum(weights * ops.square(offsets), 0))
        self.sum.assign_add(ops.sum(weights * offsets, 0))
        self.residual.assign_add(ops.sum(weights * ops.square(y_true - y_pred), 0))
        self.count.assign_add(ops.sum(weights, 0))
        self.num_samples.assign_add(ops.sum(as_tensor(ops.any(weights != 0, -1), "float64")))

    def result(self) -> Tensor:
        """The score so far. An output whose targets are all equal scores 1 if exact, or else 0."""
        if not self._lk_columns:
            return self._lk_finish(ops.zeros((), "float64"))
        spread = self.squared_sum - ops.divide_no_nan(ops.square(self.sum), self.count)
        exact = as_tensor((self.residual == 0) & (self.count != 0), "float64")
        scores = ops.where(spread > 0, 1 - self.residual / spread, exact)
        if self.class_aggregation == "uniform_average":
            scores = ops.mean(scores)
        elif self.class_aggregation:
            weighted = ops.sum(scores * spread) / ops.sum(spread)
            scores = ops.where(ops.sum(spread) > 0, weighted, ops.mean(scores))
        if self.num_regressors:
            freedom = self.num_samples - self.num_regressors - 1
            adjusted = 1 - (1 - scores) * (self.num_samples - 1) / freedom
            scores = ops.where(freedom > 0, adjusted, scores)
        return self._lk_finish(scores)

    def _lk_merged(self, states: Sequence[Sequence[NDArray[Any]]]) -> list[NDArray[Any]]:
        if not self._lk_columns:
            return super()._lk_merged(states)
        origin = next((state[-1] for state in states if state[0]), states[0][-1])
        moved = []
        for samples, squares, total, residual, count, own in states:
            shift = own - origin
            squares = squares + shift * (2 * total + shift * count)
            moved.append(
                [samples, squares, total + shift * count, residual, count, np.zeros_like(own)]
            )
        return [*super()._lk_merged(moved)[:-1], origin]


class MeanSquaredError(MeanLoss):
    """The mean of `(y_pred - y_true)^2`.

    Args:
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: Targets, of shape `(batch, ..., features)`.
        y_pred: Predictions, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(mean_squared_error)


class MeanAbsoluteError(MeanLoss):
    """The mean of `|y_pred - y_true|`.

    Args:
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: Targets, of shape `(batch, ..., features)`.
        y_pred: Predictions, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(mean_absolute_error)


class MeanAbsolutePercentageError(MeanLoss):
    """The mean of `100 * |y_pred - y_true| / max(|y_true|, epsilon)`.

    Args:
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: Targets, of shape `(batch, ..., features)`.
        y_pred: Predictions, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(mean_absolute_percentage_error)


class MeanSquaredLogarithmicError(MeanLoss):
    """The mean of `(log(1 + y_pred) - log(1 + y_true))^2`.

    Args:
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: Targets, of shape `(batch, ..., features)`.
        y_pred: Predictions, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(mean_squared_logarithmic_error)


class LogCoshError(MeanLoss):
    """The mean of `log(cosh(y_pred - y_true))`.

    Args:
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: Targets, of shape `(batch, ..., features)`.
        y_pred: Predictions, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(log_cosh)

    def __init__(self, name: str | None = "logcosh", dtype: Any = None) -> None:
        configure_mean(self, name, dtype)
