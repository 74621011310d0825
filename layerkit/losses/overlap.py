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
    """`1 - 2 * sum(y_true * y_pred) / (sum(y_true) + sum(y_pred))`, for segmentation.

    Args:
        y_true: Masks from 0 to 1, of any shape.
        y_pred: Probabilities, of the same shape.
        axis: The axes to sum over, such as `(1, 2, 3)` for a value for each image. None is all.

    Returns:
        The inputs' shape without `axis`: by default, a scalar.
    """
    y_true, y_pred = aligned(y_true, y_pred)
    return 1 - 2 * _total(y_true * y_pred, axis) / (_total(y_true + y_pred, axis) + epsilon())


def tversky(
    y_true: Any, y_pred: Any, alpha: float = 0.5, beta: float = 0.5, axis: Any = None
) -> Tensor:
    """`1 - tp / (tp + alpha * fp + beta * fn)`, for segmentation.

    The counts are soft: `tp = sum(y_true * y_pred)`, `fp = sum((1 - y_true) * y_pred)` and
    `fn = sum(y_true * (1 - y_pred))`. With the default weights it is the Dice loss.

    Args:
        y_true: Masks from 0 to 1, of any shape.
        y_pred: Probabilities, of the same shape.
        alpha: The weight of false positives.
        beta: The weight of false negatives.
        axis: The axes to sum over, such as `(1, 2, 3)` for a value for each image. None is all.

    Returns:
        The inputs' shape without `axis`: by default, a scalar.
    """
    y_true, y_pred = aligned(y_true, y_pred)
    hits = _total(y_true * y_pred, axis)
    false_positives = _total((1 - y_true) * y_pred, axis)
    false_negatives = _total(y_true * (1 - y_pred), axis)
    return 1 - hits / (hits + alpha * false_positives + beta * false_negatives + epsilon())


class Dice(FunctionLoss):
    """`1 - 2 * sum(y_true * y_pred) / (sum(y_true) + sum(y_pred))`, for segmentation.

    Args:
        reduction: "sum_over_batch_size" or "mean" averages the weighted values,
            "mean_with_sample_weight" divides their sum by that of the weights, "sum" adds them, and
            None keeps them.
        name: The loss's name.
        axis: The axes to sum over, such as `(1, 2, 3)` for a value for each image. None is all.
        dtype: The dtype of the arithmetic; by default, that of `y_pred`.

    Call arguments:
        y_true: Masks from 0 to 1, of any shape.
        y_pred: Probabilities, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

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
    """`1 - tp / (tp + alpha * fp + beta * fn)`, for segmentation.

    The counts are soft: `tp = sum(y_true * y_pred)`, `fp = sum((1 - y_true) * y_pred)` and
    `fn = sum(y_true * (1 - y_pred))`. With the default weights it is the Dice loss.

    Args:
        alpha: The weight of false positives.
        beta: The weight of false negatives.
        reduction: "sum_over_batch_size" or "mean" averages the weighted values,
            "mean_with_sample_weight" divides their sum by that of the weights, "sum" adds them, and
            None keeps them.
        name: The loss's name.
        axis: The axes to sum over, such as `(1, 2, 3)` for a value for each image. None is all.
        dtype: The dtype of the arithmetic; by default, that of `y_pred`.

    Call arguments:
        y_true: Masks from 0 to 1, of any shape.
        y_pred: Probabilities, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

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
