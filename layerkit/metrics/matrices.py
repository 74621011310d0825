"""The confusion matrix, and the intersections over unions that follow from it."""

from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.dim import shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_int
from layerkit.core.variable import Variable
from layerkit.losses.alignment import mask_of, match_ranks
from layerkit.metrics.confusion import has_integer_labels
from layerkit.metrics.metric import Metric, full_weights
from layerkit.metrics.tallies import COUNT_PAIRS

__all__ = ["BinaryIoU", "ConfusionMatrix", "IoU", "MeanIoU", "OneHotIoU", "OneHotMeanIoU"]


class _Pairs(Metric):
    total_cm: Variable

    def _start(self, num_classes: int, ignore_class: int | None) -> None:
        if as_int(num_classes, "num_classes") < 1:
            raise ArgumentError(f"num_classes must be at least 1, got {num_classes}")
        self.num_classes = num_classes
        self.ignore_class = None if ignore_class is None else as_int(ignore_class, "ignore_class")
        self._accumulator("total_cm", num_classes, num_classes)

    def _labels(self, y_true: Tensor, y_pred: Tensor) -> tuple[Tensor, Tensor]:
        raise NotImplementedError

    def update(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        """Adds a batch. A label that is out of range is an error."""
        y_true, mask, y_pred = as_tensor(y_true), mask_of(y_pred), as_tensor(y_pred)
        batch = match_ranks(*self._labels(y_true, y_pred))
        if not shapes_agree(*map(ops.shape, batch)):
            raise ShapeError(
                f"{self.name} cannot pair targets of shape {y_true.shape} with outputs of shape "
                f"{y_pred.shape}. An IoU needs sparse_y_pred=False for one score for each class."
            )
        weights = []
        if sample_weight is not None or mask is not None:
            weights.append(full_weights(ops.zeros_like(batch[0], "float64"), sample_weight, mask))
        apply(COUNT_PAIRS, (self.total_cm, *batch, *weights), (self.ignore_class,))


class ConfusionMatrix(_Pairs):
    """Weighted counts, with a row for each true class and a column for each predicted one.

    Targets and outputs may each be labels, or one score for each class along the last axis. With
    two classes, outputs may also be the score of class 1.

    Args:
        num_classes: The number of classes.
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
        self._start(num_classes, ignore_class)
        self.threshold = threshold

    def _labels(self, y_true: Tensor, y_pred: Tensor) -> tuple[Tensor, Tensor]:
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
        return self._finish(self.total_cm)


class IoU(_Pairs):
    """true positives / (true positives + false positives + false negatives), averaged over classes.

    Args:
        num_classes: The number of classes.
        target_class_ids: Those to average over. One that never occurs is left out.
        ignore_class: Samples with this true label are left out.
        sparse_y_true, sparse_y_pred: Whether these are labels, or else scores along `axis`.
    """

    _direction = "up"

    def __init__(
        self,
        num_classes: int,
        target_class_ids: Sequence[int],
        name: str | None = None,
        dtype: Any = None,
        ignore_class: int | None = None,
        sparse_y_true: bool = True,
        sparse_y_pred: bool = True,
        axis: int = -1,
    ) -> None:
        super().__init__(dtype, name)
        self._start(num_classes, ignore_class)
        self.target_class_ids = [as_int(label, "a class id") for label in target_class_ids]
        if not self.target_class_ids or not all(0 <= i < num_classes for i in target_class_ids):
            raise ArgumentError(
                f"target_class_ids must be some of [0, {num_classes}), got {target_class_ids}"
            )
        self.sparse_y_true, self.sparse_y_pred, self.axis = sparse_y_true, sparse_y_pred, axis

    def _labels(self, y_true: Tensor, y_pred: Tensor) -> tuple[Tensor, Tensor]:
        return (
            y_true if self.sparse_y_true else ops.argmax(y_true, self.axis),
            y_pred if self.sparse_y_pred else ops.argmax(y_pred, self.axis),
        )

    def result(self) -> Tensor:
        """The mean so far."""
        matrix, ids = self.total_cm.value, as_tensor(self.target_class_ids)
        shared = ops.take(ops.ravel(matrix), ids * (self.num_classes + 1))
        unions = ops.take(ops.sum(matrix, 0) + ops.sum(matrix, 1), ids) - shared
        present = ops.sum(as_tensor(unions > 0, "float64"))
        return self._finish(ops.divide_no_nan(ops.sum(ops.divide_no_nan(shared, unions)), present))


class MeanIoU(IoU):
    """`IoU` over all the classes."""

    def __init__(
        self,
        num_classes: int,
        name: str | None = None,
        dtype: Any = None,
        ignore_class: int | None = None,
        sparse_y_true: bool = True,
        sparse_y_pred: bool = True,
        axis: int = -1,
    ) -> None:
        ids = range(as_int(num_classes, "num_classes"))
        super().__init__(
            num_classes, ids, name, dtype, ignore_class, sparse_y_true, sparse_y_pred, axis
        )


class BinaryIoU(IoU):
    """`IoU` for two classes, where a score of `threshold` or more predicts class 1."""

    def __init__(
        self,
        target_class_ids: Sequence[int] = (0, 1),
        threshold: float = 0.5,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(2, target_class_ids, name, dtype)
        self.threshold = threshold

    def _labels(self, y_true: Tensor, y_pred: Tensor) -> tuple[Tensor, Tensor]:
        return y_true, y_pred >= self.threshold


class OneHotIoU(IoU):
    """`IoU` for one-hot targets."""

    def __init__(
        self,
        num_classes: int,
        target_class_ids: Sequence[int],
        name: str | None = None,
        dtype: Any = None,
        ignore_class: int | None = None,
        sparse_y_pred: bool = False,
        axis: int = -1,
    ) -> None:
        super().__init__(
            num_classes, target_class_ids, name, dtype, ignore_class, False, sparse_y_pred, axis
        )


class OneHotMeanIoU(MeanIoU):
    """`MeanIoU` for one-hot targets."""

    def __init__(
        self,
        num_classes: int,
        name: str | None = None,
        dtype: Any = None,
        ignore_class: int | None = None,
        sparse_y_pred: bool = False,
        axis: int = -1,
    ) -> None:
        super().__init__(num_classes, name, dtype, ignore_class, False, sparse_y_pred, axis)
