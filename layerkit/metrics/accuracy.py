"""Accuracies, as functions that give 1 for each hit and as metrics."""

from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.dispatch import apply
from layerkit.core.dtypes import floatx
from layerkit.core.errors import ArgumentError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_int
from layerkit.losses.alignment import aligned, mean_of_last, pointwise
from layerkit.losses.checks import refuse_if
from layerkit.losses.probabilistic import ONE_HOT_HINT
from layerkit.metrics.confusion import as_threshold
from layerkit.metrics.reduction import FunctionMean, configure_mean
from layerkit.ops.nn.crossentropy import TOP_K_HITS, labels_for


def _equality(y_true: Any, y_pred: Any) -> Tensor:
    """1 where the labels are equal, and otherwise 0.

    Args:
        y_true: Labels.
        y_pred: Labels of the same shape.
    """
    y_true, y_pred = aligned(y_true, as_tensor(y_pred, "float64"))
    refuse_if(
        ops.all(y_true == ops.floor(y_true)) & ops.any(y_pred > ops.floor(y_pred)),
        "Accuracy compares labels for equality, but the outputs are scores. Use BinaryAccuracy, "
        "CategoricalAccuracy or SparseCategoricalAccuracy, or the string 'accuracy', which "
        "chooses among them.",
    )
    return as_tensor(y_true == y_pred, floatx())


@pointwise
def binary_accuracy(y_true: Any, y_pred: Any, threshold: float = 0.5) -> Tensor:
    """The share along the last axis where `y_pred > threshold` equals the target.

    Args:
        y_true: Targets of 0 and 1, of shape `(batch, ..., labels)`.
        y_pred: Scores, of the same shape.
        threshold: A score above it predicts 1. For logits it should be 0.

    Returns:
        One value for each sample, of shape `(batch, ...)`.
    """
    y_true, y_pred = aligned(y_true, y_pred)
    dtype = y_pred._spec.dtype
    return mean_of_last(as_tensor(y_true == as_tensor(y_pred > threshold, dtype), dtype))


def categorical_accuracy(y_true: Any, y_pred: Any) -> Tensor:
    """1 where the largest score is at the one-hot target's place, and otherwise 0.

    Args:
        y_true: One-hot targets, of shape `(batch, ..., classes)`.
        y_pred: Scores, of the same shape.

    Returns:
        One value for each sample, of shape `(batch, ...)`.
    """
    y_true, y_pred = aligned(y_true, y_pred, ONE_HOT_HINT)
    return sparse_categorical_accuracy(ops.argmax(y_true, -1), y_pred)


def sparse_categorical_accuracy(y_true: Any, y_pred: Any) -> Tensor:
    """1 where the largest score, or the first of several, is at the integer label.

    Args:
        y_true: Integer labels, of shape `(batch, ...)` or `(batch, ..., 1)`.
        y_pred: Scores, of shape `(batch, ..., classes)`.

    Returns:
        One value for each sample, of shape `(batch, ...)`.
    """
    y_pred = as_float(y_pred)
    return apply(TOP_K_HITS, (y_pred, labels_for(y_true, y_pred)), (1, True))


def top_k_categorical_accuracy(y_true: Any, y_pred: Any, k: int = 5) -> Tensor:
    """1 where fewer than `k` scores are above that of the one-hot target.

    Args:
        y_true: One-hot targets, of shape `(batch, ..., classes)`.
        y_pred: Scores, of the same shape.
        k: How many of the best scores count.

    Returns:
        One value for each sample, of shape `(batch, ...)`.
    """
    y_true, y_pred = aligned(y_true, y_pred, ONE_HOT_HINT)
    return sparse_top_k_categorical_accuracy(ops.argmax(y_true, -1), y_pred, k)


def sparse_top_k_categorical_accuracy(
    y_true: Any, y_pred: Any, k: int = 5, from_sorted_ids: bool = False
) -> Tensor:
    """1 where fewer than `k` scores are above that of the integer label.

    Args:
        y_true: Integer labels, of shape `(batch, ...)` or `(batch, ..., 1)`.
        y_pred: Scores, of shape `(batch, ..., classes)`.
        k: How many of the best scores count.
        from_sorted_ids: Whether `y_pred` holds labels, the best first, in place of scores.

    Returns:
        One value for each sample, of shape `(batch, ...)`.
    """
    if (k := as_int(k, "k")) < 1:
        raise ArgumentError(f"k must be at least 1, got {k}")
    if from_sorted_ids:
        ids = as_tensor(y_pred)
        return as_tensor(ops.any(ids[..., :k] == labels_for(y_true, ids)[..., None], -1), floatx())
    y_pred = as_float(y_pred)
    return apply(TOP_K_HITS, (y_pred, labels_for(y_true, y_pred)), (k, False))


class _Accuracy(FunctionMean):
    _direction = "up"


class Accuracy(_Accuracy):
    """How often predicted labels equal the true ones.

    Args:
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: Labels, of any shape.
        y_pred: Labels, of the same shape. For scores, use one of the other accuracies.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(_equality)

    def __init__(self, name: str | None = "accuracy", dtype: Any = None) -> None:
        configure_mean(self, name, dtype)


class BinaryAccuracy(_Accuracy):
    """How often `y_pred > threshold` equals the target.

    Args:
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.
        threshold: A score above it predicts 1. For logits it should be 0.

    Call arguments:
        y_true: Targets of 0 and 1, of shape `(batch, ..., labels)`.
        y_pred: Scores, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(binary_accuracy)

    def __init__(
        self, name: str | None = "binary_accuracy", dtype: Any = None, threshold: float = 0.5
    ) -> None:
        configure_mean(self, name, dtype, threshold=as_threshold(threshold))


class CategoricalAccuracy(_Accuracy):
    """How often the largest score is at the one-hot target's place.

    Args:
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: One-hot targets, of shape `(batch, ..., classes)`.
        y_pred: Scores, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(categorical_accuracy)

    def __init__(self, name: str | None = "categorical_accuracy", dtype: Any = None) -> None:
        configure_mean(self, name, dtype)


class SparseCategoricalAccuracy(_Accuracy):
    """How often the largest score, or the first of several, is at the integer label.

    Args:
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: Integer labels, of shape `(batch, ...)` or `(batch, ..., 1)`.
        y_pred: Scores, of shape `(batch, ..., classes)`.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(sparse_categorical_accuracy)

    def __init__(self, name: str | None = "sparse_categorical_accuracy", dtype: Any = None) -> None:
        configure_mean(self, name, dtype)


class TopKCategoricalAccuracy(_Accuracy):
    """How often fewer than `k` scores are above that of the one-hot target.

    Args:
        k: How many of the best scores count.
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: One-hot targets, of shape `(batch, ..., classes)`.
        y_pred: Scores, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(top_k_categorical_accuracy)

    def __init__(
        self, k: int = 5, name: str | None = "top_k_categorical_accuracy", dtype: Any = None
    ) -> None:
        configure_mean(self, name, dtype, k=k)


class SparseTopKCategoricalAccuracy(_Accuracy):
    """How often fewer than `k` scores are above that of the integer label.

    Args:
        k: How many of the best scores count.
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.
        from_sorted_ids: Whether `y_pred` holds labels, the best first, in place of scores.

    Call arguments:
        y_true: Integer labels, of shape `(batch, ...)` or `(batch, ..., 1)`.
        y_pred: Scores, of shape `(batch, ..., classes)`.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(sparse_top_k_categorical_accuracy)

    def __init__(
        self,
        k: int = 5,
        name: str | None = "sparse_top_k_categorical_accuracy",
        dtype: Any = None,
        from_sorted_ids: bool = False,
    ) -> None:
        configure_mean(self, name, dtype, k=k, from_sorted_ids=from_sorted_ids)
