"""Losses for segmentation. `axis` gives the axes to sum over, and is by default all of them."""

from typing import Any

from layerkit import ops
from layerkit.core.settings import epsilon
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axes
from layerkit.distribution.group import active
from layerkit.losses.alignment import aligned
from layerkit.losses.loss import MEAN, FunctionLoss, configure_loss


def _total(x: Tensor, axis: Any) -> Tensor:
    """A sum over the batch takes in every rank's share of it."""
    total, group = ops.sum(x, axis), active()
    if group is None or not group.has_share() or 0 not in as_axes(axis, x.ndim):
        return total
    return group.sum(total, "an overlap loss")


def dice(y_true: Any, y_pred: Any, axis: Any = None) -> Tensor:
    """1 - 2 * sum(y_true * y_pred) / (sum(y_true) + sum(y_pred))"""
    y_true, y_pred = aligned(y_true, y_pred)
    return 1 - 2 * _total(y_true * y_pred, axis) / (_total(y_true + y_pred, axis) + epsilon())


def tversky(
    y_true: Any, y_pred: Any, alpha: float = 0.5, beta: float = 0.5, axis: Any = None
) -> Tensor:
    """1 - hits / (hits + alpha * false positives + beta * false negatives), all of them soft."""
    y_true, y_pred = aligned(y_true, y_pred)
    hits = _total(y_true * y_pred, axis)
    false_positives = _total((1 - y_true) * y_pred, axis)
    false_negatives = _total(y_true * (1 - y_pred), axis)
    return 1 - hits / (hits + alpha * false_positives + beta * false_negatives + epsilon())


class Dice(FunctionLoss):
    """`dice` with weights and a reduction."""

    fn = staticmethod(dice)

    def __init__(
        self,
        reduction: str | None = MEAN,
        name: str | None = "dice",
        axis: Any = None,
        dtype: Any = None,
    ) -> None:
        configure_loss(self, reduction, name, dtype, axis=axis)


class Tversky(FunctionLoss):
    """`tversky` with weights and a reduction."""

    fn = staticmethod(tversky)

    def __init__(
        self,
        alpha: float = 0.5,
        beta: float = 0.5,
        reduction: str | None = MEAN,
        name: str | None = "tversky",
        axis: Any = None,
        dtype: Any = None,
    ) -> None:
        configure_loss(self, reduction, name, dtype, alpha=alpha, beta=beta, axis=axis)
