"""The means of the hinge losses."""

from layerkit.losses.hinge_losses import categorical_hinge, hinge, squared_hinge
from layerkit.metrics.reduction import MeanLoss


class Hinge(MeanLoss):
    """The mean of `max(1 - y_true * y_pred, 0)`.

    Args:
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: Targets of -1 and 1, or of 0 and 1, of shape `(batch, ..., features)`.
        y_pred: Scores, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(hinge)


class SquaredHinge(MeanLoss):
    """The mean of `max(1 - y_true * y_pred, 0)^2`.

    Args:
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: Targets of -1 and 1, or of 0 and 1, of shape `(batch, ..., features)`.
        y_pred: Scores, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(squared_hinge)


class CategoricalHinge(MeanLoss):
    """The mean of `max(1 + max((1 - y_true) * y_pred) - sum(y_true * y_pred), 0)`.

    Args:
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: One-hot targets, of shape `(batch, ..., classes)`.
        y_pred: Scores, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(categorical_hinge)
