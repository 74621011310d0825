"""Losses for outputs that should clear a margin."""

from typing import Any

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.losses.alignment import aligned, mean_of_last, per_sample, pointwise
from layerkit.losses.loss import PlainLoss


def _shortfalls(y_true: Any, y_pred: Any) -> Tensor:
    y_true, y_pred = aligned(y_true, y_pred)
    signs = ops.where(ops.all((y_true == 0) | (y_true == 1)), 2 * y_true - 1, y_true)
    return ops.maximum(1 - signs * y_pred, 0)


@pointwise
def hinge(y_true: Any, y_pred: Any) -> Tensor:
    """`mean(max(1 - y_true * y_pred, 0))` over the last axis.

    Args:
        y_true: Targets of -1 and 1, of shape `(batch, ..., features)`. If all are 0 or 1, then 0 is
            read as -1.
        y_pred: Scores, of the same shape.

    Returns:
        One value for each sample, of shape `(batch, ...)`.
    """
    return mean_of_last(_shortfalls(y_true, y_pred))


@pointwise
def squared_hinge(y_true: Any, y_pred: Any) -> Tensor:
    """`mean(max(1 - y_true * y_pred, 0)^2)` over the last axis.

    Args:
        y_true: Targets of -1 and 1, of shape `(batch, ..., features)`. If all are 0 or 1, then 0 is
            read as -1.
        y_pred: Scores, of the same shape.

    Returns:
        One value for each sample, of shape `(batch, ...)`.
    """
    return mean_of_last(ops.square(_shortfalls(y_true, y_pred)))


@per_sample
def categorical_hinge(y_true: Any, y_pred: Any) -> Tensor:
    """`max(1 + max((1 - y_true) * y_pred) - sum(y_true * y_pred), 0)` over the last axis.

    It is 0 once the right class leads by 1.

    Args:
        y_true: One-hot targets, of shape `(batch, ..., classes)`.
        y_pred: Scores, of the same shape.

    Returns:
        One value for each sample, of shape `(batch, ...)`.
    """
    y_true, y_pred = aligned(y_true, y_pred)
    right, wrong = ops.sum(y_true * y_pred, -1), ops.max((1 - y_true) * y_pred, -1)
    return ops.maximum(wrong - right + 1, 0)


class Hinge(PlainLoss):
    """`mean(max(1 - y_true * y_pred, 0))` over the last axis.

    Args:
        reduction: "sum_over_batch_size" or "mean" averages the weighted values,
            "mean_with_sample_weight" divides their sum by that of the weights, "sum" adds them, and
            None keeps them.
        name: The loss's name.
        dtype: The dtype of the arithmetic; by default, that of `y_pred`.

    Call arguments:
        y_true: Targets of -1 and 1, of shape `(batch, ..., features)`. If all are 0 or 1, then 0 is
            read as -1.
        y_pred: Scores, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(hinge)


class SquaredHinge(PlainLoss):
    """`mean(max(1 - y_true * y_pred, 0)^2)` over the last axis.

    Args:
        reduction: "sum_over_batch_size" or "mean" averages the weighted values,
            "mean_with_sample_weight" divides their sum by that of the weights, "sum" adds them, and
            None keeps them.
        name: The loss's name.
        dtype: The dtype of the arithmetic; by default, that of `y_pred`.

    Call arguments:
        y_true: Targets of -1 and 1, of shape `(batch, ..., features)`. If all are 0 or 1, then 0 is
            read as -1.
        y_pred: Scores, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(squared_hinge)


class CategoricalHinge(PlainLoss):
    """`max(1 + max((1 - y_true) * y_pred) - sum(y_true * y_pred), 0)` over the last axis.

    It is 0 once the right class leads by 1.

    Args:
        reduction: "sum_over_batch_size" or "mean" averages the weighted values,
            "mean_with_sample_weight" divides their sum by that of the weights, "sum" adds them, and
            None keeps them.
        name: The loss's name.
        dtype: The dtype of the arithmetic; by default, that of `y_pred`.

    Call arguments:
        y_true: One-hot targets, of shape `(batch, ..., classes)`.
        y_pred: Scores, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(categorical_hinge)
