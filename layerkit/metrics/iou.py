"""Intersection over union."""

from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_int
from layerkit.metrics.confusion import as_threshold
from layerkit.metrics.confusion_matrix import ClassPairs, configure_pairs


class IoU(ClassPairs):
    """The mean intersection over union of some classes.

    A class's intersection over union is `true positives / (true positives + false positives + false
    negatives)`.

    Args:
        num_classes: The number of classes.
        target_class_ids: The classes to average over. One that never occurs is left out.
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.
        ignore_class: Samples with this true label are left out.
        sparse_y_true: Whether the targets are labels, or else scores along `axis`.
        sparse_y_pred: Whether the predictions are labels, or else scores along `axis`.
        axis: The axis of the classes, for scores.

    Call arguments:
        y_true: Labels of any shape, or scores.
        y_pred: Labels of the same shape, or scores.
        sample_weight: A weight for each sample, or for each of its steps.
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
        configure_pairs(self, num_classes, ignore_class)
        self.target_class_ids = [as_int(label, "a class id") for label in target_class_ids]
        if not self.target_class_ids or not all(0 <= i < num_classes for i in target_class_ids):
            raise ArgumentError(
                f"target_class_ids must be some of [0, {num_classes}), got {target_class_ids}"
            )
        self.sparse_y_true, self.sparse_y_pred, self.axis = sparse_y_true, sparse_y_pred, axis

    def _lk_classes_of(self, y_true: Tensor, y_pred: Tensor) -> tuple[Tensor, Tensor]:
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
        return self._lk_finish(
            ops.divide_no_nan(ops.sum(ops.divide_no_nan(shared, unions)), present)
        )


class MeanIoU(IoU):
    """The mean intersection over union of all the classes that occur.

    A class's intersection over union is `true positives / (true positives + false positives + false
    negatives)`.

    Args:
        num_classes: The number of classes.
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.
        ignore_class: Samples with this true label are left out.
        sparse_y_true: Whether the targets are labels, or else scores along `axis`.
        sparse_y_pred: Whether the predictions are labels, or else scores along `axis`.
        axis: The axis of the classes, for scores.

    Call arguments:
        y_true: Labels of any shape, or scores.
        y_pred: Labels of the same shape, or scores.
        sample_weight: A weight for each sample, or for each of its steps.
    """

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
    """The mean intersection over union, for two classes and one score.

    A class's intersection over union is `true positives / (true positives + false positives + false
    negatives)`.

    Args:
        target_class_ids: The classes to average over. One that never occurs is left out.
        threshold: A score of this or more predicts class 1.
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        y_true: Labels of 0 and 1, of any shape.
        y_pred: Scores, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    def __init__(
        self,
        target_class_ids: Sequence[int] = (0, 1),
        threshold: float = 0.5,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(2, target_class_ids, name, dtype)
        self.threshold = as_threshold(threshold)

    def _lk_wants_probabilities(self) -> bool:
        return bool(0 < self.threshold < 1)

    def _lk_classes_of(self, y_true: Tensor, y_pred: Tensor) -> tuple[Tensor, Tensor]:
        return y_true, y_pred >= self.threshold


class OneHotIoU(IoU):
    """The mean intersection over union of some classes, for one-hot targets.

    A class's intersection over union is `true positives / (true positives + false positives + false
    negatives)`.

    Args:
        num_classes: The number of classes.
        target_class_ids: The classes to average over. One that never occurs is left out.
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.
        ignore_class: Samples with this true label are left out.
        sparse_y_pred: Whether the predictions are labels, or else scores along `axis`.
        axis: The axis of the classes, for scores.

    Call arguments:
        y_true: One-hot targets, of shape `(batch, ..., classes)`.
        y_pred: Scores of the same shape, or labels.
        sample_weight: A weight for each sample, or for each of its steps.
    """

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
    """The mean intersection over union of all the classes that occur, for one-hot targets.

    A class's intersection over union is `true positives / (true positives + false positives + false
    negatives)`.

    Args:
        num_classes: The number of classes.
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.
        ignore_class: Samples with this true label are left out.
        sparse_y_pred: Whether the predictions are labels, or else scores along `axis`.
        axis: The axis of the classes, for scores.

    Call arguments:
        y_true: One-hot targets, of shape `(batch, ..., classes)`.
        y_pred: Scores of the same shape, or labels.
        sample_weight: A weight for each sample, or for each of its steps.
    """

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
