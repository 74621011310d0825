"""The counts of each pair of a true and a predicted class."""

from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.dim import shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_int
from layerkit.core.variable import Variable
from layerkit.losses.alignment import mask_of, match_ranks, without_unused
from layerkit.metrics.confusion import as_threshold, has_integer_labels
from layerkit.metrics.kernels import COUNT_PAIRS
from layerkit.metrics.metric import Metric, add_accumulator, full_weights


class ClassPairs(Metric):
    num_classes: int
    ignore_class: int | None
    total_cm: Variable

    def _lk_classes_of(self, y_true: Tensor, y_pred: Tensor) -> tuple[Tensor, Tensor]:
        raise NotImplementedError

    def update(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        """Adds a batch. A label that is out of range is an error."""
        y_true, mask, y_pred = as_tensor(y_true), mask_of(y_pred), as_tensor(y_pred)
        batch = match_ranks(*self._lk_classes_of(y_true, y_pred))
        if not shapes_agree(*map(ops.shape, batch)):
            raise ShapeError(
                f"{self.name} cannot pair targets of shape {y_true.shape} with outputs of shape "
                f"{y_pred.shape}. An IoU needs sparse_y_pred=False for one score for each class."
            )
        weights = []
        if sample_weight is not None or mask is not None:
            weights.append(full_weights(ops.zeros_like(batch[0], "float64"), sample_weight, mask))
            batch = without_unused(batch[0], weights[0]), batch[1]
        apply(COUNT_PAIRS, (self.total_cm, *batch, *weights), (self.ignore_class,))


def configure_pairs(metric: ClassPairs, num_classes: int, ignore_class: int | None) -> None:
    if as_int(num_classes, "num_classes") < 1:
        raise ArgumentError(f"num_classes must be at least 1, got {num_classes}")
    metric.num_classes = num_classes
    metric.ignore_class = None if ignore_class is None else as_int(ignore_class, "ignore_class")
    add_accumulator(metric, "total_cm", num_classes, num_classes)


class ConfusionMatrix(ClassPairs):
    """Weighted counts, with a row for each true class and a column for each predicted one.

    Targets and outputs may each be labels, or one score for each class along the last axis. With
    two classes, outputs may also be the score of class 1.

    Args:
        num_classes: The number of classes.
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.
        ignore_class: Samples with this true label are left out.
        threshold: A lone score above it predicts class 1.
    """

    def __init__(
        self,
        num_classes: int,
        name: str | None = "confusion_matrix",
        dtype: Any = None,
        ignore_class: int | None = None,
        threshold: float = 0.5,
    ) -> None:
        super().__init__(dtype, name)
        configure_pairs(self, num_classes, ignore_class)
        self.threshold = as_threshold(threshold)

    def _lk_wants_probabilities(self) -> bool:
        return self.num_classes == 2 and 0 < self.threshold < 1

    def _lk_classes_of(self, y_true: Tensor, y_pred: Tensor) -> tuple[Tensor, Tensor]:
        def per_class(y: Tensor) -> bool:
            return y.ndim > 1 and y.shape[-1] == self.num_classes > 1

        if per_class(y_pred) and has_integer_labels(y_true, y_pred):
            return y_true, ops.argmax(y_pred, -1)
        if per_class(y_true) and has_integer_labels(y_pred, y_true):
            return ops.argmax(y_true, -1), y_pred
        if per_class(y_pred) and y_pred._spec.is_float:
            return ops.argmax(y_true, -1), ops.argmax(y_pred, -1)
        binary = self.num_classes == 2 and y_pred._spec.is_float
        return y_true, y_pred > self.threshold if binary else y_pred

    def result(self) -> Tensor:
        """The matrix so far."""
        return self._lk_finish(self.total_cm)
