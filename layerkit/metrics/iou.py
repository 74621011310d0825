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
        self.threshold = as_threshold(threshold)

    def _lk_wants_probabilities(self) -> bool:
        return bool(0 < self.threshold < 1)

    def _lk_classes_of(self, y_true: Tensor, y_pred: Tensor) -> tuple[Tensor, Tensor]:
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
