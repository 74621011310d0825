"""Losses between probabilities.

With `from_logits`, `y_pred` holds logits. `label_smoothing` is the share of each target that is
spread evenly over the classes. Samples whose label is `ignore_class` are masked out.
"""

from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError, ShapeError, warn
from layerkit.core.settings import epsilon
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axis, as_int
from layerkit.losses.alignment import aligned, mean_of_last, pointwise
from layerkit.losses.logits import check_from_logits, speaker
from layerkit.ops.nn.crossentropy import (
    SPARSE,
    class_logits,
    clip_probabilities,
    encode_labels,
    labels_for,
    noted_logits,
)
from layerkit.ops.numpy.shapes import with_notes

__all__ = [
    "binary_crossentropy",
    "binary_focal_crossentropy",
    "categorical_crossentropy",
    "categorical_focal_crossentropy",
    "categorical_generalized_cross_entropy",
    "kl_divergence",
    "sparse_categorical_crossentropy",
    "sparse_categorical_focal_crossentropy",
]

ONE_HOT_HINT = "This needs one-hot targets; for integer labels, use the 'sparse' version."


def _smoothed(y_true: Tensor, share: float, classes: Any) -> Tensor:
    if not 0 <= share <= 1:
        raise ArgumentError(f"label_smoothing must be from 0 to 1, got {share}")
    return y_true * (1 - share) + share / classes if share else y_true


def _one_hot_pair(
    y_true: Any, y_pred: Any, from_logits: bool, label_smoothing: float, axis: int
) -> tuple[Tensor, Tensor]:
    y_true, y_pred = aligned(y_true, y_pred, ONE_HOT_HINT)
    check_from_logits(y_pred, from_logits)
    classes = ops.shape(y_pred)[as_axis(axis, y_pred.ndim)]
    if classes == 1 and not getattr(speaker.loss, "_has_warned", False):
        warn("a categorical cross-entropy of one class is always 0; use binary_crossentropy")
        if speaker.loss is not None:
            speaker.loss._has_warned = True
    return _smoothed(y_true, label_smoothing, classes), y_pred


def _probabilities(y_pred: Tensor, from_logits: bool, axis: int) -> Tensor:
    if from_logits and noted_logits(y_pred, axis) is None:
        y_pred = ops.softmax(y_pred, axis)
    return clip_probabilities(y_pred / ops.sum(y_pred, axis, keepdims=True))


def _focal(target: Tensor, p: Tensor, alpha: Any, gamma: float, axis: int) -> Tensor:
    alpha, axis = as_tensor(alpha, p.dtype), as_axis(axis, p.ndim)
    if alpha.ndim == 1:
        if p.shape[axis] is not None and alpha.size not in (1, p.shape[axis]):
            raise ShapeError(f"alpha has {alpha.size} values for {p.shape[axis]} classes")
        alpha = ops.reshape(alpha, (-1,) + (1,) * (p.ndim - axis - 1))
    return -ops.sum(alpha * (1 - p) ** gamma * target * ops.log(p), axis)


def _ignoring(values: Tensor, labels: Tensor, ignored: int | None) -> Tensor:
    if ignored is None:
        return values
    wide = labels if labels.dtype not in ("bool", "uint8") else as_tensor(labels, "int32")
    return with_notes(values, mask=wide != ignored)


@pointwise
def binary_crossentropy(
    y_true: Any,
    y_pred: Any,
    from_logits: bool = False,
    label_smoothing: float = 0.0,
    axis: int = -1,
) -> Tensor:
    """mean(-y_true * log(p) - (1 - y_true) * log(1 - p)) along `axis`."""
    y_true, y_pred = aligned(y_true, y_pred)
    check_from_logits(y_pred, from_logits)
    y_true = _smoothed(y_true, label_smoothing, 2)
    return mean_of_last(ops.binary_crossentropy(y_true, y_pred, from_logits), axis)


@pointwise
def binary_focal_crossentropy(
    y_true: Any,
    y_pred: Any,
    apply_class_balancing: bool = False,
    alpha: float = 0.25,
    gamma: float = 2.0,
    from_logits: bool = False,
    label_smoothing: float = 0.0,
    axis: int = -1,
) -> Tensor:
    """The binary cross-entropy times (1 - p)^gamma, where p is the chance given to the truth.

    With `apply_class_balancing`, class 1 weighs `alpha` and class 0 weighs 1 - alpha.
    """
    y_true, y_pred = aligned(y_true, y_pred)
    check_from_logits(y_pred, from_logits)
    y_true = _smoothed(y_true, label_smoothing, 2)
    p = ops.sigmoid(y_pred) if from_logits and noted_logits(y_pred) is None else y_pred
    missed = y_true * (1 - p) + (1 - y_true) * p
    if gamma < 1:  # where the power's slope at zero is infinite
        missed = ops.maximum(missed, epsilon() ** 2)
    values = missed**gamma * ops.binary_crossentropy(y_true, y_pred, from_logits)
    if apply_class_balancing:
        values *= y_true * alpha + (1 - y_true) * (1 - alpha)
    return mean_of_last(values, axis)


def categorical_crossentropy(
    y_true: Any,
    y_pred: Any,
    from_logits: bool = False,
    label_smoothing: float = 0.0,
    axis: int = -1,
) -> Tensor:
    """-sum(y_true * log(p)) along `axis`, for one-hot or soft targets."""
    y_true, y_pred = _one_hot_pair(y_true, y_pred, from_logits, label_smoothing, axis)
    return ops.categorical_crossentropy(y_true, y_pred, from_logits, axis)


def categorical_focal_crossentropy(
    y_true: Any,
    y_pred: Any,
    alpha: Any = 0.25,
    gamma: float = 2.0,
    from_logits: bool = False,
    label_smoothing: float = 0.0,
    axis: int = -1,
) -> Tensor:
    """-sum(alpha * (1 - p)^gamma * y_true * log(p)) along `axis`. `alpha` may be one per class."""
    y_true, y_pred = _one_hot_pair(y_true, y_pred, from_logits, label_smoothing, axis)
    return _focal(y_true, _probabilities(y_pred, from_logits, axis), alpha, gamma, axis)


def sparse_categorical_crossentropy(
    y_true: Any,
    y_pred: Any,
    from_logits: bool = False,
    ignore_class: int | None = None,
    axis: int = -1,
    label_smoothing: float = 0.0,
) -> Tensor:
    """-log(p[y_true]) along `axis`, for integer labels. One that is out of range is an error."""
    y_pred = as_float(y_pred)
    labels = labels_for(y_true, y_pred, axis)
    check_from_logits(y_pred, from_logits)
    ignored = None if ignore_class is None else as_int(ignore_class, "ignore_class")
    logits = class_logits(y_pred, from_logits, axis)
    if not label_smoothing:
        return _ignoring(apply(SPARSE, (logits, labels), (ignored,)), labels, ignored)
    classes = ops.shape(logits)[-1]
    target = encode_labels(labels, classes, logits.dtype, ignored)
    target = _smoothed(target, label_smoothing, classes) * ops.sum(target, -1, keepdims=True)
    return _ignoring(-ops.sum(target * ops.log_softmax(logits), -1), labels, ignored)


def sparse_categorical_focal_crossentropy(
    y_true: Any,
    y_pred: Any,
    alpha: Any = 0.25,
    gamma: float = 2.0,
    from_logits: bool = False,
    ignore_class: int | None = None,
    axis: int = -1,
) -> Tensor:
    """-alpha * (1 - p)^gamma * log(p), where p is the chance given to the integer label."""
    y_pred = as_float(y_pred)
    labels = labels_for(y_true, y_pred, axis)
    check_from_logits(y_pred, from_logits)
    p = ops.moveaxis(_probabilities(y_pred, from_logits, axis), axis, -1)
    ignored = None if ignore_class is None else as_int(ignore_class, "ignore_class")
    target = encode_labels(labels, ops.shape(p)[-1], p.dtype, ignored)
    return _ignoring(_focal(target, p, alpha, gamma, -1), labels, ignored)


def categorical_generalized_cross_entropy(y_true: Any, y_pred: Any, q: float) -> Tensor:
    """(1 - p^q) / q, where p is the chance given to the integer label. It bears noisy labels."""
    y_pred = as_float(y_pred)
    target = encode_labels(labels_for(y_true, y_pred), ops.shape(y_pred)[-1], y_pred.dtype)
    return (1 - ops.sum(target * y_pred, -1) ** q) / q


def kl_divergence(y_true: Any, y_pred: Any) -> Tensor:
    """sum(y_true * log(y_true / y_pred)) over the last axis."""
    y_true, y_pred = (ops.clip(y, epsilon(), 1) for y in aligned(y_true, y_pred))
    return ops.sum(y_true * ops.log(y_true / y_pred), -1)
