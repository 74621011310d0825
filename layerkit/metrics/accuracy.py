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
    """The share along the last axis where y_true equals (y_pred > threshold)."""
    y_true, y_pred = aligned(y_true, y_pred)
    dtype = y_pred._spec.dtype
    return mean_of_last(as_tensor(y_true == as_tensor(y_pred > threshold, dtype), dtype))


def categorical_accuracy(y_true: Any, y_pred: Any) -> Tensor:
    """1 where the largest score is at the one-hot target's place."""
    y_true, y_pred = aligned(y_true, y_pred, ONE_HOT_HINT)
    return sparse_categorical_accuracy(ops.argmax(y_true, -1), y_pred)


def sparse_categorical_accuracy(y_true: Any, y_pred: Any) -> Tensor:
    """1 where the largest score, or the first of several, is at the integer label."""
    y_pred = as_float(y_pred)
    return apply(TOP_K_HITS, (y_pred, labels_for(y_true, y_pred)), (1, True))


def top_k_categorical_accuracy(y_true: Any, y_pred: Any, k: int = 5) -> Tensor:
    """1 where fewer than `k` scores are above that of the one-hot target."""
    y_true, y_pred = aligned(y_true, y_pred, ONE_HOT_HINT)
    return sparse_top_k_categorical_accuracy(ops.argmax(y_true, -1), y_pred, k)


def sparse_top_k_categorical_accuracy(
    y_true: Any, y_pred: Any, k: int = 5, from_sorted_ids: bool = False
) -> Tensor:
    """1 where fewer than `k` scores are above that of the integer label.

    With `from_sorted_ids`, `y_pred` holds labels, the best first.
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
    """How often predicted labels equal the true ones."""

    fn = staticmethod(_equality)

    def __init__(self, name: str | None = "accuracy", dtype: Any = None) -> None:
        configure_mean(self, name, dtype)


class BinaryAccuracy(_Accuracy):
    """The mean of `binary_accuracy`. For logits, the threshold should be 0."""

    fn = staticmethod(binary_accuracy)

    def __init__(
        self, name: str | None = "binary_accuracy", dtype: Any = None, threshold: float = 0.5
    ) -> None:
        configure_mean(self, name, dtype, threshold=as_threshold(threshold))


class CategoricalAccuracy(_Accuracy):
    """The mean of `categorical_accuracy`."""

    fn = staticmethod(categorical_accuracy)

    def __init__(self, name: str | None = "categorical_accuracy", dtype: Any = None) -> None:
        configure_mean(self, name, dtype)


class SparseCategoricalAccuracy(_Accuracy):
    """The mean of `sparse_categorical_accuracy`."""

    fn = staticmethod(sparse_categorical_accuracy)

    def __init__(self, name: str | None = "sparse_categorical_accuracy", dtype: Any = None) -> None:
        configure_mean(self, name, dtype)


class TopKCategoricalAccuracy(_Accuracy):
    """The mean of `top_k_categorical_accuracy`."""

    fn = staticmethod(top_k_categorical_accuracy)

    def __init__(
        self, k: int = 5, name: str | None = "top_k_categorical_accuracy", dtype: Any = None
    ) -> None:
        configure_mean(self, name, dtype, k=k)


class SparseTopKCategoricalAccuracy(_Accuracy):
    """The mean of `sparse_top_k_categorical_accuracy`."""

    fn = staticmethod(sparse_top_k_categorical_accuracy)

    def __init__(
        self,
        k: int = 5,
        name: str | None = "sparse_top_k_categorical_accuracy",
        dtype: Any = None,
        from_sorted_ids: bool = False,
    ) -> None:
        configure_mean(self, name, dtype, k=k, from_sorted_ids=from_sorted_ids)
