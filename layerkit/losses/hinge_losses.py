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
    """mean(max(1 - y_true * y_pred, 0)) over the last axis. Targets are -1 and 1, or 0 and 1."""
    return mean_of_last(_shortfalls(y_true, y_pred))


@pointwise
def squared_hinge(y_true: Any, y_pred: Any) -> Tensor:
    """mean(max(1 - y_true * y_pred, 0)^2) over the last axis."""
    return mean_of_last(ops.square(_shortfalls(y_true, y_pred)))


@per_sample
def categorical_hinge(y_true: Any, y_pred: Any) -> Tensor:
    """max(1 + the best wrong score - the right score, 0), for one-hot targets."""
    y_true, y_pred = aligned(y_true, y_pred)
    right, wrong = ops.sum(y_true * y_pred, -1), ops.max((1 - y_true) * y_pred, -1)
    return ops.maximum(wrong - right + 1, 0)


class Hinge(PlainLoss):
    """`hinge` with weights and a reduction."""

    fn = staticmethod(hinge)


class SquaredHinge(PlainLoss):
    """`squared_hinge` with weights and a reduction."""

    fn = staticmethod(squared_hinge)


class CategoricalHinge(PlainLoss):
    """`categorical_hinge` with weights and a reduction."""

    fn = staticmethod(categorical_hinge)
