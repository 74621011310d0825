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
    """mean((y_pred - y_true)^2) over the last axis."""
    return mean_of_last(ops.square(_errors(y_true, y_pred)))


@pointwise
def mean_absolute_error(y_true: Any, y_pred: Any) -> Tensor:
    """mean(|y_pred - y_true|) over the last axis."""
    return mean_of_last(ops.abs(_errors(y_true, y_pred)))


@pointwise
def mean_absolute_percentage_error(y_true: Any, y_pred: Any) -> Tensor:
    """100 * mean(|y_pred - y_true| / |y_true|) over the last axis."""
    y_true, y_pred = aligned(y_true, y_pred)
    return 100 * mean_of_last(ops.abs(y_pred - y_true) / ops.maximum(ops.abs(y_true), epsilon()))


@pointwise
def mean_squared_logarithmic_error(y_true: Any, y_pred: Any) -> Tensor:
    """mean((log(1 + y_pred) - log(1 + y_true))^2) over the last axis. Negatives count as 0."""
    true_log, predicted_log = (
        ops.log1p(ops.maximum(y, epsilon())) for y in aligned(y_true, y_pred)
    )
    return mean_of_last(ops.square(predicted_log - true_log))


@pointwise
def huber(y_true: Any, y_pred: Any, delta: float = 1.0) -> Tensor:
    """The mean over the last axis of e^2 / 2 for errors up to `delta`, and linear beyond."""
    size = ops.abs(_errors(y_true, y_pred))
    return mean_of_last(
        ops.where(size <= delta, 0.5 * ops.square(size), delta * (size - 0.5 * delta))
    )


@pointwise
def log_cosh(y_true: Any, y_pred: Any) -> Tensor:
    """mean(log(cosh(y_pred - y_true))) over the last axis."""
    errors = _errors(y_true, y_pred)
    return mean_of_last(errors + ops.softplus(-2 * errors) - math.log(2))


@pointwise
def poisson(y_true: Any, y_pred: Any) -> Tensor:
    """mean(y_pred - y_true * log(y_pred)) over the last axis."""
    y_true, y_pred = aligned(y_true, y_pred)
    return mean_of_last(y_pred - y_true * ops.log(y_pred + epsilon()))


@per_sample
def cosine_similarity(y_true: Any, y_pred: Any, axis: int = -1) -> Tensor:
    """Minus the cosine of the angle between vectors along `axis`, so that lower is better."""
    first, second = (
        y * ops.rsqrt(ops.maximum(ops.sum(ops.square(y), axis, keepdims=True), epsilon() ** 2))
        for y in aligned(y_true, y_pred)
    )
    return -ops.sum(first * second, axis)


class MeanSquaredError(PlainLoss):
    """`mean_squared_error` with weights and a reduction."""

    fn = staticmethod(mean_squared_error)


class MeanAbsoluteError(PlainLoss):
    """`mean_absolute_error` with weights and a reduction."""

    fn = staticmethod(mean_absolute_error)


class MeanAbsolutePercentageError(PlainLoss):
    """`mean_absolute_percentage_error` with weights and a reduction."""

    fn = staticmethod(mean_absolute_percentage_error)


class MeanSquaredLogarithmicError(PlainLoss):
    """`mean_squared_logarithmic_error` with weights and a reduction."""

    fn = staticmethod(mean_squared_logarithmic_error)


class Huber(FunctionLoss):
    """`huber` with weights and a reduction."""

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
    """`log_cosh` with weights and a reduction."""

    fn = staticmethod(log_cosh)


class Poisson(PlainLoss):
    """`poisson` with weights and a reduction."""

    fn = staticmethod(poisson)


class CosineSimilarity(FunctionLoss):
    """`cosine_similarity` with weights and a reduction."""

    fn = staticmethod(cosine_similarity)

    def __init__(
        self,
        axis: int = -1,
        reduction: str | None = MEAN,
        name: str | None = "cosine_similarity",
        dtype: Any = None,
    ) -> None:
        configure_loss(self, reduction, name, dtype, axis=axis)
