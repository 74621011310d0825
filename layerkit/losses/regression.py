"""Losses between real numbers."""

import math
from typing import Any

from layerkit import ops
from layerkit.core.settings import epsilon
from layerkit.core.tensor import Tensor
from layerkit.losses.alignment import aligned, mean_of_last, per_sample, pointwise
from layerkit.losses.loss import MEAN, FunctionLoss, PlainLoss, configure_loss


def _errors(y_true: Any, y_pred: Any) -> Tensor:
    y_true, y_pred = aligned(y_true, y_pred)
    return y_pred - y_true


@pointwise
def mean_squared_error(y_true: Any, y_pred: Any) -> Tensor:
    """`mean((y_pred - y_true)^2)` over the last axis.

    Args:
        y_true: Targets, of shape `(batch, ..., features)`.
        y_pred: Predictions, of the same shape.

    Returns:
        One value for each sample, of shape `(batch, ...)`.
    """
    return mean_of_last(ops.square(_errors(y_true, y_pred)))


@pointwise
def mean_absolute_error(y_true: Any, y_pred: Any) -> Tensor:
    """`mean(|y_pred - y_true|)` over the last axis.

    Args:
        y_true: Targets, of shape `(batch, ..., features)`.
        y_pred: Predictions, of the same shape.

    Returns:
        One value for each sample, of shape `(batch, ...)`.
    """
    return mean_of_last(ops.abs(_errors(y_true, y_pred)))


@pointwise
def mean_absolute_percentage_error(y_true: Any, y_pred: Any) -> Tensor:
    """`100 * mean(|y_pred - y_true| / max(|y_true|, epsilon))` over the last axis.

    Args:
        y_true: Targets, of shape `(batch, ..., features)`.
        y_pred: Predictions, of the same shape.

    Returns:
        One value for each sample, of shape `(batch, ...)`.
    """
    y_true, y_pred = aligned(y_true, y_pred)
    return 100 * mean_of_last(ops.abs(y_pred - y_true) / ops.maximum(ops.abs(y_true), epsilon()))


@pointwise
def mean_squared_logarithmic_error(y_true: Any, y_pred: Any) -> Tensor:
    """`mean((log(1 + y_pred) - log(1 + y_true))^2)` over the last axis. Negatives count as 0.

    Args:
        y_true: Targets, of shape `(batch, ..., features)`.
        y_pred: Predictions, of the same shape.

    Returns:
        One value for each sample, of shape `(batch, ...)`.
    """
    true_log, predicted_log = (
        ops.log1p(ops.maximum(y, epsilon())) for y in aligned(y_true, y_pred)
    )
    return mean_of_last(ops.square(predicted_log - true_log))


@pointwise
def huber(y_true: Any, y_pred: Any, delta: float = 1.0) -> Tensor:
    """A loss that is quadratic for small errors and linear for large ones.

    With `e = |y_pred - y_true|`, it is `e^2 / 2` up to `delta` and `delta * (e - delta / 2)`
    beyond, averaged over the last axis.

    Args:
        y_true: Targets, of shape `(batch, ..., features)`.
        y_pred: Predictions, of the same shape.
        delta: The size of error at which the loss turns from quadratic to linear.

    Returns:
        One value for each sample, of shape `(batch, ...)`.
    """
    size = ops.abs(_errors(y_true, y_pred))
    return mean_of_last(
        ops.where(size <= delta, 0.5 * ops.square(size), delta * (size - 0.5 * delta))
    )


@pointwise
def log_cosh(y_true: Any, y_pred: Any) -> Tensor:
    """`mean(log(cosh(y_pred - y_true)))` over the last axis.

    Args:
        y_true: Targets, of shape `(batch, ..., features)`.
        y_pred: Predictions, of the same shape.

    Returns:
        One value for each sample, of shape `(batch, ...)`.
    """
    errors = _errors(y_true, y_pred)
    return mean_of_last(errors + ops.softplus(-2 * errors) - math.log(2))


@pointwise
def poisson(y_true: Any, y_pred: Any) -> Tensor:
    """`mean(y_pred - y_true * log(y_pred))` over the last axis, for counts.

    Args:
        y_true: Counts, of shape `(batch, ..., features)`.
        y_pred: Positive rates, of the same shape.

    Returns:
        One value for each sample, of shape `(batch, ...)`.
    """
    y_true, y_pred = aligned(y_true, y_pred)
    return mean_of_last(y_pred - y_true * ops.log(y_pred + epsilon()))


@per_sample
def cosine_similarity(y_true: Any, y_pred: Any, axis: int = -1) -> Tensor:
    """Minus the cosine of the angle between target and prediction, so that -1 is best.

    It is 0 where either vector is zero.

    Args:
        y_true: Targets, of shape `(batch, ..., features)`.
        y_pred: Predictions, of the same shape.
        axis: The axis along which the vectors lie.

    Returns:
        One value for each vector: the inputs' shape without `axis`.
    """
    first, second = (
        y * ops.rsqrt(ops.maximum(ops.sum(ops.square(y), axis, keepdims=True), epsilon() ** 2))
        for y in aligned(y_true, y_pred)
    )
    return -ops.sum(first * second, axis)


class MeanSquaredError(PlainLoss):
    """`mean((y_pred - y_true)^2)` over the last axis.

    Args:
        reduction: "sum_over_batch_size" or "mean" averages the weighted values,
            "mean_with_sample_weight" divides their sum by that of the weights, "sum" adds them, and
            None keeps them.
        name: The loss's name.
        dtype: The dtype of the arithmetic; by default, that of `y_pred`.

    Call arguments:
        y_true: Targets, of shape `(batch, ..., features)`.
        y_pred: Predictions, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.

    Example:
        ```python
        import layerkit as keras

        loss = keras.losses.MeanSquaredError()
        assert float(loss([[0.0], [1.0]], [[2.0], [1.0]])) == 2.0
        ```
    """

    fn = staticmethod(mean_squared_error)


class MeanAbsoluteError(PlainLoss):
    """`mean(|y_pred - y_true|)` over the last axis.

    Args:
        reduction: "sum_over_batch_size" or "mean" averages the weighted values,
            "mean_with_sample_weight" divides their sum by that of the weights, "sum" adds them, and
            None keeps them.
        name: The loss's name.
        dtype: The dtype of the arithmetic; by default, that of `y_pred`.

    Call arguments:
        y_true: Targets, of shape `(batch, ..., features)`.
        y_pred: Predictions, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(mean_absolute_error)


class MeanAbsolutePercentageError(PlainLoss):
    """`100 * mean(|y_pred - y_true| / max(|y_true|, epsilon))` over the last axis.

    Args:
        reduction: "sum_over_batch_size" or "mean" averages the weighted values,
            "mean_with_sample_weight" divides their sum by that of the weights, "sum" adds them, and
            None keeps them.
        name: The loss's name.
        dtype: The dtype of the arithmetic; by default, that of `y_pred`.

    Call arguments:
        y_true: Targets, of shape `(batch, ..., features)`.
        y_pred: Predictions, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(mean_absolute_percentage_error)


class MeanSquaredLogarithmicError(PlainLoss):
    """`mean((log(1 + y_pred) - log(1 + y_true))^2)` over the last axis. Negatives count as 0.

    Args:
        reduction: "sum_over_batch_size" or "mean" averages the weighted values,
            "mean_with_sample_weight" divides their sum by that of the weights, "sum" adds them, and
            None keeps them.
        name: The loss's name.
        dtype: The dtype of the arithmetic; by default, that of `y_pred`.

    Call arguments:
        y_true: Targets, of shape `(batch, ..., features)`.
        y_pred: Predictions, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(mean_squared_logarithmic_error)


class Huber(FunctionLoss):
    """A loss that is quadratic for small errors and linear for large ones.

    With `e = |y_pred - y_true|`, it is `e^2 / 2` up to `delta` and `delta * (e - delta / 2)`
    beyond, averaged over the last axis.

    Args:
        delta: The size of error at which the loss turns from quadratic to linear.
        reduction: "sum_over_batch_size" or "mean" averages the weighted values,
            "mean_with_sample_weight" divides their sum by that of the weights, "sum" adds them, and
            None keeps them.
        name: The loss's name.
        dtype: The dtype of the arithmetic; by default, that of `y_pred`.

    Call arguments:
        y_true: Targets, of shape `(batch, ..., features)`.
        y_pred: Predictions, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(huber)

    def __init__(
        self,
        delta: float = 1.0,
        reduction: str | None = MEAN,
        name: str | None = "huber_loss",
        dtype: Any = None,
    ) -> None:
        configure_loss(self, reduction, name, dtype, delta=delta)


class LogCosh(PlainLoss):
    """`mean(log(cosh(y_pred - y_true)))` over the last axis.

    Args:
        reduction: "sum_over_batch_size" or "mean" averages the weighted values,
            "mean_with_sample_weight" divides their sum by that of the weights, "sum" adds them, and
            None keeps them.
        name: The loss's name.
        dtype: The dtype of the arithmetic; by default, that of `y_pred`.

    Call arguments:
        y_true: Targets, of shape `(batch, ..., features)`.
        y_pred: Predictions, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(log_cosh)


class Poisson(PlainLoss):
    """`mean(y_pred - y_true * log(y_pred))` over the last axis, for counts.

    Args:
        reduction: "sum_over_batch_size" or "mean" averages the weighted values,
            "mean_with_sample_weight" divides their sum by that of the weights, "sum" adds them, and
            None keeps them.
        name: The loss's name.
        dtype: The dtype of the arithmetic; by default, that of `y_pred`.

    Call arguments:
        y_true: Counts, of shape `(batch, ..., features)`.
        y_pred: Positive rates, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(poisson)


class CosineSimilarity(FunctionLoss):
    """Minus the cosine of the angle between target and prediction, so that -1 is best.

    It is 0 where either vector is zero.

    Args:
        axis: The axis along which the vectors lie.
        reduction: "sum_over_batch_size" or "mean" averages the weighted values,
            "mean_with_sample_weight" divides their sum by that of the weights, "sum" adds them, and
            None keeps them.
        name: The loss's name.
        dtype: The dtype of the arithmetic; by default, that of `y_pred`.

    Call arguments:
        y_true: Targets, of shape `(batch, ..., features)`.
        y_pred: Predictions, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(cosine_similarity)

    def __init__(
        self,
        axis: int = -1,
        reduction: str | None = MEAN,
        name: str | None = "cosine_similarity",
        dtype: Any = None,
    ) -> None:
        configure_loss(self, reduction, name, dtype, axis=axis)
