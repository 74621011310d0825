"""The means of the losses between distributions."""

from typing import Any

from layerkit.losses.probabilistic import (
    binary_crossentropy,
    categorical_crossentropy,
    kl_divergence,
    sparse_categorical_crossentropy,
)
from layerkit.losses.regression import poisson
from layerkit.metrics.reduction import MeanLoss, configure_mean


class Poisson(MeanLoss):
    """The mean of `y_pred - y_true * log(y_pred)`.

    Args:
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: Counts, of shape `(batch, ..., features)`.
        y_pred: Positive rates, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(poisson)


class KLDivergence(MeanLoss):
    """The mean of `sum(y_true * log(y_true / y_pred))`, with the sum over the last axis.

    Args:
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: Probabilities, of shape `(batch, ..., classes)`.
        y_pred: Probabilities, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(kl_divergence)


class BinaryCrossentropy(MeanLoss):
    """The mean of `-y_true * log(p) - (1 - y_true) * log(1 - p)`, for predicted chances `p`.

    Args:
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.
        from_logits: Whether `y_pred` holds logits rather than probabilities.
        label_smoothing: The share of each target, from 0 to 1, that is spread evenly over the
            classes.

    Call arguments:
        y_true: Targets of 0 and 1, of shape `(batch, ..., labels)`.
        y_pred: Probabilities or logits, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(binary_crossentropy)

    def __init__(
        self,
        name: str | None = "binary_crossentropy",
        dtype: Any = None,
        from_logits: bool = False,
        label_smoothing: float = 0,
    ) -> None:
        configure_mean(self, name, dtype, from_logits=from_logits, label_smoothing=label_smoothing)


class CategoricalCrossentropy(MeanLoss):
    """The mean of `-sum(y_true * log(p))`, for predicted chances `p`.

    Args:
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.
        from_logits: Whether `y_pred` holds logits rather than probabilities.
        label_smoothing: The share of each target, from 0 to 1, that is spread evenly over the
            classes.
        axis: The axis of the classes.

    Call arguments:
        y_true: One-hot targets, of shape `(batch, ..., classes)`.
        y_pred: Probabilities or logits, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(categorical_crossentropy)

    def __init__(
        self,
        name: str | None = "categorical_crossentropy",
        dtype: Any = None,
        from_logits: bool = False,
        label_smoothing: float = 0,
        axis: int = -1,
    ) -> None:
        configure_mean(
            self, name, dtype, from_logits=from_logits, label_smoothing=label_smoothing, axis=axis
        )


class SparseCategoricalCrossentropy(MeanLoss):
    """The mean of `-log(p[y_true])`, for predicted chances `p`.

    Args:
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.
        from_logits: Whether `y_pred` holds logits rather than probabilities.
        ignore_class: Samples with this true label are left out.
        axis: The axis of the classes.

    Call arguments:
        y_true: Integer labels, of shape `(batch, ...)` or `(batch, ..., 1)`.
        y_pred: Probabilities or logits, of shape `(batch, ..., classes)`.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(sparse_categorical_crossentropy)

    def __init__(
        self,
        name: str | None = "sparse_categorical_crossentropy",
        dtype: Any = None,
        from_logits: bool = False,
        ignore_class: int | None = None,
        axis: int = -1,
    ) -> None:
        configure_mean(
            self, name, dtype, from_logits=from_logits, ignore_class=ignore_class, axis=axis
        )
