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
from layerkit.losses.alignment import aligned, mean_of_last, per_sample, pointwise
from layerkit.losses.checks import require_binary_targets
from layerkit.losses.logits import check_from_logits, current, has_warned, in_users_function
from layerkit.losses.loss import MEAN, FunctionLoss, PlainLoss, configure_loss
from layerkit.ops.nn.crossentropy import (
    SPARSE,
    class_logits,
    clip_probabilities,
    encode_labels,
    labels_for,
    noted_logits,
)
from layerkit.ops.numpy.shapes import with_notes
from layerkit.ops.numpy.slopes import weigh

ONE_HOT_HINT = "This needs one-hot targets; for integer labels, use the 'sparse' version."


def _smoothed(y_true: Tensor, share: float, classes: Any) -> Tensor:
    if not 0 <= share <= 1:
        raise ArgumentError(f"label_smoothing must be from 0 to 1, got {share}")
    return y_true * (1 - share) + share / classes if share else y_true


def _binary_pair(
    y_true: Any, y_pred: Any, from_logits: bool, label_smoothing: float
) -> tuple[Tensor, Tensor]:
    y_true, y_pred = aligned(y_true, y_pred)
    check_from_logits(y_pred, from_logits)
    if not in_users_function():  # which may mark missing labels with -1, and mask them afterwards
        require_binary_targets(y_true)
    return _smoothed(y_true, label_smoothing, 2), y_pred


def _one_hot_pair(
    y_true: Any, y_pred: Any, from_logits: bool, label_smoothing: float, axis: int
) -> tuple[Tensor, Tensor]:
    y_true, y_pred = aligned(y_true, y_pred, ONE_HOT_HINT)
    check_from_logits(y_pred, from_logits, rescaled=True)
    classes = ops.shape(y_pred)[as_axis(axis, y_pred.ndim)]
    if classes == 1 and not has_warned(current.owner):
        warn("a categorical cross-entropy of one class is always 0; use binary_crossentropy")
        if current.owner is not None:
            current.owner._lk_has_warned = True
    return _smoothed(y_true, label_smoothing, classes), y_pred


def _log_probabilities(y_pred: Tensor, from_logits: bool, axis: int) -> Tensor:
    """Logits are used where they are known, since a clipped probability has no gradient."""
    logits = noted_logits(y_pred, axis)
    if from_logits or logits is not None:
        return ops.log_softmax(y_pred if logits is None else logits, axis)
    return ops.log(clip_probabilities(y_pred / ops.sum(y_pred, axis, keepdims=True)))


def _focus(missed: Tensor, gamma: float) -> Tensor:
    if gamma < 1:  # where the power's slope at zero is infinite
        missed = ops.maximum(missed, epsilon() ** 2)
    return missed**gamma


def _focal(target: Tensor, logs: Tensor, alpha: Any, gamma: float, axis: int) -> Tensor:
    alpha, axis = as_tensor(alpha, logs.dtype), as_axis(axis, logs.ndim)
    if alpha.ndim == 1:
        if logs.shape[axis] is not None and alpha.size not in (1, logs.shape[axis]):
            raise ShapeError(f"alpha has {alpha.size} values for {logs.shape[axis]} classes")
        alpha = ops.reshape(alpha, (-1,) + (1,) * (logs.ndim - axis - 1))
    return -ops.sum(weigh(alpha * _focus(-ops.expm1(logs), gamma) * logs, target), axis)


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
    """`mean(-y_true * log(p) - (1 - y_true) * log(1 - p))`, for yes-or-no labels.

    `p` is `y_pred`, or its sigmoid with `from_logits`.

    Args:
        y_true: Targets from 0 to 1, of shape `(batch, ..., labels)`.
        y_pred: Probabilities or logits, of the same shape.
        from_logits: Whether `y_pred` holds logits rather than probabilities.
        label_smoothing: The share of each target, from 0 to 1, that is spread evenly over the
            classes.
        axis: The axis to average over.

    Returns:
        One value for each sample, of shape `(batch, ...)`.
    """
    y_true, y_pred = _binary_pair(y_true, y_pred, from_logits, label_smoothing)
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
    """The binary cross-entropy times `(1 - p)^gamma`, where `p` is the chance given to the truth.

    Args:
        y_true: Targets from 0 to 1, of shape `(batch, ..., labels)`.
        y_pred: Probabilities or logits, of the same shape.
        apply_class_balancing: Whether class 1 weighs `alpha`, and class 0 weighs `1 - alpha`.
        alpha: The weight of class 1. It is used only with `apply_class_balancing`.
        gamma: How strongly the samples that are already well classified are played down.
        from_logits: Whether `y_pred` holds logits rather than probabilities.
        label_smoothing: The share of each target, from 0 to 1, that is spread evenly over the
            classes.
        axis: The axis to average over.

    Returns:
        One value for each sample, of shape `(batch, ...)`.
    """
    y_true, y_pred = _binary_pair(y_true, y_pred, from_logits, label_smoothing)
    p = ops.sigmoid(y_pred) if from_logits and noted_logits(y_pred) is None else y_pred
    missed = y_true * (1 - p) + (1 - y_true) * p
    values = _focus(missed, gamma) * ops.binary_crossentropy(y_true, y_pred, from_logits)
    if apply_class_balancing:
        values *= y_true * alpha + (1 - y_true) * (1 - alpha)
    return mean_of_last(values, axis)


@per_sample
def categorical_crossentropy(
    y_true: Any,
    y_pred: Any,
    from_logits: bool = False,
    label_smoothing: float = 0.0,
    axis: int = -1,
) -> Tensor:
    """`-sum(y_true * log(p))` over the classes, for one-hot or soft targets.

    `p` is `y_pred` scaled to sum to 1, or its softmax with `from_logits`.

    Args:
        y_true: One-hot or soft targets, of shape `(batch, ..., classes)`.
        y_pred: Probabilities or logits, of the same shape.
        from_logits: Whether `y_pred` holds logits rather than probabilities.
        label_smoothing: The share of each target, from 0 to 1, that is spread evenly over the
            classes.
        axis: The axis of the classes.

    Returns:
        One value for each sample, of shape `(batch, ...)`.
    """
    y_true, y_pred = _one_hot_pair(y_true, y_pred, from_logits, label_smoothing, axis)
    return ops.categorical_crossentropy(y_true, y_pred, from_logits, axis)


@per_sample
def categorical_focal_crossentropy(
    y_true: Any,
    y_pred: Any,
    alpha: Any = 0.25,
    gamma: float = 2.0,
    from_logits: bool = False,
    label_smoothing: float = 0.0,
    axis: int = -1,
) -> Tensor:
    """`-sum(alpha * (1 - p)^gamma * y_true * log(p))` over the classes.

    `p` is `y_pred` scaled to sum to 1, or its softmax with `from_logits`.

    Args:
        y_true: One-hot or soft targets, of shape `(batch, ..., classes)`.
        y_pred: Probabilities or logits, of the same shape.
        alpha: A factor for the loss, or a list with one for each class.
        gamma: How strongly the samples that are already well classified are played down.
        from_logits: Whether `y_pred` holds logits rather than probabilities.
        label_smoothing: The share of each target, from 0 to 1, that is spread evenly over the
            classes.
        axis: The axis of the classes.

    Returns:
        One value for each sample, of shape `(batch, ...)`.
    """
    y_true, y_pred = _one_hot_pair(y_true, y_pred, from_logits, label_smoothing, axis)
    return _focal(y_true, _log_probabilities(y_pred, from_logits, axis), alpha, gamma, axis)


@per_sample
def sparse_categorical_crossentropy(
    y_true: Any,
    y_pred: Any,
    from_logits: bool = False,
    ignore_class: int | None = None,
    axis: int = -1,
    label_smoothing: float = 0.0,
) -> Tensor:
    """`-log(p[y_true])`, the cross-entropy for integer labels.

    `p` is `y_pred`, or its softmax with `from_logits`. A label that is out of range is an error.

    Args:
        y_true: Integer labels from 0, of shape `(batch, ...)` or `(batch, ..., 1)`.
        y_pred: Probabilities or logits, of shape `(batch, ..., classes)`.
        from_logits: Whether `y_pred` holds logits rather than probabilities.
        ignore_class: A label, such as -1 for padding, whose samples are masked out.
        axis: The axis of the classes.
        label_smoothing: The share of each target, from 0 to 1, that is spread evenly over the
            classes.

    Returns:
        One value for each sample, of shape `(batch, ...)`.
    """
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


@per_sample
def sparse_categorical_focal_crossentropy(
    y_true: Any,
    y_pred: Any,
    alpha: Any = 0.25,
    gamma: float = 2.0,
    from_logits: bool = False,
    ignore_class: int | None = None,
    axis: int = -1,
) -> Tensor:
    """`-alpha * (1 - p)^gamma * log(p)`, where `p` is the chance given to the integer label.

    Args:
        y_true: Integer labels from 0, of shape `(batch, ...)` or `(batch, ..., 1)`.
        y_pred: Probabilities or logits, of shape `(batch, ..., classes)`.
        alpha: A factor for the loss, or a list with one for each class.
        gamma: How strongly the samples that are already well classified are played down.
        from_logits: Whether `y_pred` holds logits rather than probabilities.
        ignore_class: A label, such as -1 for padding, whose samples are masked out.
        axis: The axis of the classes.

    Returns:
        One value for each sample, of shape `(batch, ...)`.
    """
    y_pred = as_float(y_pred)
    labels = labels_for(y_true, y_pred, axis)
    check_from_logits(y_pred, from_logits, rescaled=True)
    logs = ops.moveaxis(_log_probabilities(y_pred, from_logits, axis), axis, -1)
    ignored = None if ignore_class is None else as_int(ignore_class, "ignore_class")
    target = encode_labels(labels, ops.shape(logs)[-1], logs.dtype, ignored)
    return _ignoring(_focal(target, logs, alpha, gamma, -1), labels, ignored)


@per_sample
def categorical_generalized_cross_entropy(y_true: Any, y_pred: Any, q: float) -> Tensor:
    """`(1 - p^q) / q`, where `p` is the chance given to the integer label. It suits noisy labels.

    Args:
        y_true: Integer labels from 0, of shape `(batch, ...)` or `(batch, ..., 1)`.
        y_pred: Probabilities, of shape `(batch, ..., classes)`.
        q: From 0 to 1, exclusive. Near 0 it is the cross-entropy; near 1 it is less swayed by wrong
            labels.

    Returns:
        One value for each sample, of shape `(batch, ...)`.
    """
    y_pred = as_float(y_pred)
    target = encode_labels(labels_for(y_true, y_pred), ops.shape(y_pred)[-1], y_pred.dtype)
    check_from_logits(y_pred, False)
    chance = ops.maximum(ops.sum(target * y_pred, -1), epsilon() ** 4)  # the slope at 0 is infinite
    return (1 - chance**q) / q


@per_sample
def kl_divergence(y_true: Any, y_pred: Any) -> Tensor:
    """`sum(y_true * log(y_true / y_pred))` over the last axis, both clipped to `[epsilon, 1]`.

    Args:
        y_true: Probabilities, of shape `(batch, ..., classes)`.
        y_pred: Probabilities, of the same shape.

    Returns:
        One value for each sample, of shape `(batch, ...)`.
    """
    y_true, y_pred = aligned(y_true, y_pred)
    check_from_logits(y_pred, False)
    y_true, y_pred = (ops.clip(y, epsilon(), 1) for y in (y_true, y_pred))
    return ops.sum(y_true * ops.log(y_true / y_pred), -1)


class BinaryCrossentropy(FunctionLoss):
    """`mean(-y_true * log(p) - (1 - y_true) * log(1 - p))`, for yes-or-no labels.

    `p` is `y_pred`, or its sigmoid with `from_logits`.

    Args:
        from_logits: Whether `y_pred` holds logits rather than probabilities.
        label_smoothing: The share of each target, from 0 to 1, that is spread evenly over the
            classes.
        axis: The axis to average over.
        reduction: "sum_over_batch_size" or "mean" averages the weighted values,
            "mean_with_sample_weight" divides their sum by that of the weights, "sum" adds them, and
            None keeps them.
        name: The loss's name.
        dtype: The dtype of the arithmetic; by default, that of `y_pred`.

    Call arguments:
        y_true: Targets from 0 to 1, of shape `(batch, ..., labels)`.
        y_pred: Probabilities or logits, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.

    Example:
        ```python
        import layerkit as keras

        loss = keras.losses.BinaryCrossentropy(from_logits=True)
        print(loss([[1.0], [0.0]], [[2.0], [-1.0]]))  # 0.220
        ```
    """

    fn = staticmethod(binary_crossentropy)

    def __init__(
        self,
        from_logits: bool = False,
        label_smoothing: float = 0.0,
        axis: int = -1,
        reduction: str | None = MEAN,
        name: str | None = "binary_crossentropy",
        dtype: Any = None,
    ) -> None:
        configure_loss(
            self,
            reduction,
            name,
            dtype,
            from_logits=from_logits,
            label_smoothing=label_smoothing,
            axis=axis,
        )


class BinaryFocalCrossentropy(FunctionLoss):
    """The binary cross-entropy times `(1 - p)^gamma`, where `p` is the chance given to the truth.

    Args:
        apply_class_balancing: Whether class 1 weighs `alpha`, and class 0 weighs `1 - alpha`.
        alpha: The weight of class 1. It is used only with `apply_class_balancing`.
        gamma: How strongly the samples that are already well classified are played down.
        from_logits: Whether `y_pred` holds logits rather than probabilities.
        label_smoothing: The share of each target, from 0 to 1, that is spread evenly over the
            classes.
        axis: The axis to average over.
        reduction: "sum_over_batch_size" or "mean" averages the weighted values,
            "mean_with_sample_weight" divides their sum by that of the weights, "sum" adds them, and
            None keeps them.
        name: The loss's name.
        dtype: The dtype of the arithmetic; by default, that of `y_pred`.

    Call arguments:
        y_true: Targets from 0 to 1, of shape `(batch, ..., labels)`.
        y_pred: Probabilities or logits, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(binary_focal_crossentropy)

    def __init__(
        self,
        apply_class_balancing: bool = False,
        alpha: float = 0.25,
        gamma: float = 2.0,
        from_logits: bool = False,
        label_smoothing: float = 0.0,
        axis: int = -1,
        reduction: str | None = MEAN,
        name: str | None = "binary_focal_crossentropy",
        dtype: Any = None,
    ) -> None:
        configure_loss(
            self,
            reduction,
            name,
            dtype,
            apply_class_balancing=apply_class_balancing,
            alpha=alpha,
            gamma=gamma,
            from_logits=from_logits,
            label_smoothing=label_smoothing,
            axis=axis,
        )


class CategoricalCrossentropy(FunctionLoss):
    """`-sum(y_true * log(p))` over the classes, for one-hot or soft targets.

    `p` is `y_pred` scaled to sum to 1, or its softmax with `from_logits`.

    Args:
        from_logits: Whether `y_pred` holds logits rather than probabilities.
        label_smoothing: The share of each target, from 0 to 1, that is spread evenly over the
            classes.
        axis: The axis of the classes.
        reduction: "sum_over_batch_size" or "mean" averages the weighted values,
            "mean_with_sample_weight" divides their sum by that of the weights, "sum" adds them, and
            None keeps them.
        name: The loss's name.
        dtype: The dtype of the arithmetic; by default, that of `y_pred`.

    Call arguments:
        y_true: One-hot or soft targets, of shape `(batch, ..., classes)`.
        y_pred: Probabilities or logits, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.

    Example:
        ```python
        import layerkit as keras

        loss = keras.losses.CategoricalCrossentropy()
        print(loss([[0, 1, 0]], [[0.1, 0.8, 0.1]]))  # -log(0.8)
        ```
    """

    fn = staticmethod(categorical_crossentropy)

    def __init__(
        self,
        from_logits: bool = False,
        label_smoothing: float = 0.0,
        axis: int = -1,
        reduction: str | None = MEAN,
        name: str | None = "categorical_crossentropy",
        dtype: Any = None,
    ) -> None:
        configure_loss(
            self,
            reduction,
            name,
            dtype,
            from_logits=from_logits,
            label_smoothing=label_smoothing,
            axis=axis,
        )


class CategoricalFocalCrossentropy(FunctionLoss):
    """`-sum(alpha * (1 - p)^gamma * y_true * log(p))` over the classes.

    `p` is `y_pred` scaled to sum to 1, or its softmax with `from_logits`.

    Args:
        alpha: A factor for the loss, or a list with one for each class.
        gamma: How strongly the samples that are already well classified are played down.
        from_logits: Whether `y_pred` holds logits rather than probabilities.
        label_smoothing: The share of each target, from 0 to 1, that is spread evenly over the
            classes.
        axis: The axis of the classes.
        reduction: "sum_over_batch_size" or "mean" averages the weighted values,
            "mean_with_sample_weight" divides their sum by that of the weights, "sum" adds them, and
            None keeps them.
        name: The loss's name.
        dtype: The dtype of the arithmetic; by default, that of `y_pred`.

    Call arguments:
        y_true: One-hot or soft targets, of shape `(batch, ..., classes)`.
        y_pred: Probabilities or logits, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(categorical_focal_crossentropy)

    def __init__(
        self,
        alpha: Any = 0.25,
        gamma: float = 2.0,
        from_logits: bool = False,
        label_smoothing: float = 0.0,
        axis: int = -1,
        reduction: str | None = MEAN,
        name: str | None = "categorical_focal_crossentropy",
        dtype: Any = None,
    ) -> None:
        configure_loss(
            self,
            reduction,
            name,
            dtype,
            alpha=alpha,
            gamma=gamma,
            from_logits=from_logits,
            label_smoothing=label_smoothing,
            axis=axis,
        )


class SparseCategoricalCrossentropy(FunctionLoss):
    """`-log(p[y_true])`, the cross-entropy for integer labels.

    `p` is `y_pred`, or its softmax with `from_logits`. A label that is out of range is an error.

    Args:
        from_logits: Whether `y_pred` holds logits rather than probabilities.
        ignore_class: A label, such as -1 for padding, whose samples are masked out.
        reduction: "sum_over_batch_size" or "mean" averages the weighted values,
            "mean_with_sample_weight" divides their sum by that of the weights, "sum" adds them, and
            None keeps them.
        axis: The axis of the classes.
        label_smoothing: The share of each target, from 0 to 1, that is spread evenly over the
            classes.
        name: The loss's name.
        dtype: The dtype of the arithmetic; by default, that of `y_pred`.

    Call arguments:
        y_true: Integer labels from 0, of shape `(batch, ...)` or `(batch, ..., 1)`.
        y_pred: Probabilities or logits, of shape `(batch, ..., classes)`.
        sample_weight: A weight for each sample, or for each of its steps.

    Example:
        ```python
        import layerkit as keras

        loss = keras.losses.SparseCategoricalCrossentropy()
        print(loss([1], [[0.1, 0.8, 0.1]]))  # -log(0.8)
        ```
    """

    fn = staticmethod(sparse_categorical_crossentropy)

    def __init__(
        self,
        from_logits: bool = False,
        ignore_class: int | None = None,
        reduction: str | None = MEAN,
        axis: int = -1,
        label_smoothing: float = 0.0,
        name: str | None = "sparse_categorical_crossentropy",
        dtype: Any = None,
    ) -> None:
        configure_loss(
            self,
            reduction,
            name,
            dtype,
            from_logits=from_logits,
            ignore_class=ignore_class,
            axis=axis,
            label_smoothing=label_smoothing,
        )


class SparseCategoricalFocalCrossentropy(FunctionLoss):
    """`-alpha * (1 - p)^gamma * log(p)`, where `p` is the chance given to the integer label.

    Args:
        alpha: A factor for the loss, or a list with one for each class.
        gamma: How strongly the samples that are already well classified are played down.
        from_logits: Whether `y_pred` holds logits rather than probabilities.
        ignore_class: A label, such as -1 for padding, whose samples are masked out.
        axis: The axis of the classes.
        reduction: "sum_over_batch_size" or "mean" averages the weighted values,
            "mean_with_sample_weight" divides their sum by that of the weights, "sum" adds them, and
            None keeps them.
        name: The loss's name.
        dtype: The dtype of the arithmetic; by default, that of `y_pred`.

    Call arguments:
        y_true: Integer labels from 0, of shape `(batch, ...)` or `(batch, ..., 1)`.
        y_pred: Probabilities or logits, of shape `(batch, ..., classes)`.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(sparse_categorical_focal_crossentropy)

    def __init__(
        self,
        alpha: Any = 0.25,
        gamma: float = 2.0,
        from_logits: bool = False,
        ignore_class: int | None = None,
        axis: int = -1,
        reduction: str | None = MEAN,
        name: str | None = "sparse_categorical_focal_crossentropy",
        dtype: Any = None,
    ) -> None:
        configure_loss(
            self,
            reduction,
            name,
            dtype,
            alpha=alpha,
            gamma=gamma,
            from_logits=from_logits,
            ignore_class=ignore_class,
            axis=axis,
        )


class CategoricalGeneralizedCrossEntropy(FunctionLoss):
    """`(1 - p^q) / q`, where `p` is the chance given to the integer label. It suits noisy labels.

    Args:
        q: From 0 to 1, exclusive. Near 0 it is the cross-entropy; near 1 it is less swayed by wrong
            labels.
        reduction: "sum_over_batch_size" or "mean" averages the weighted values,
            "mean_with_sample_weight" divides their sum by that of the weights, "sum" adds them, and
            None keeps them.
        name: The loss's name.
        dtype: The dtype of the arithmetic; by default, that of `y_pred`.

    Call arguments:
        y_true: Integer labels from 0, of shape `(batch, ...)` or `(batch, ..., 1)`.
        y_pred: Probabilities, of shape `(batch, ..., classes)`.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(categorical_generalized_cross_entropy)

    def __init__(
        self,
        q: float = 0.5,
        reduction: str | None = MEAN,
        name: str | None = "categorical_generalized_cross_entropy",
        dtype: Any = None,
    ) -> None:
        if not 0 < q < 1:
            raise ArgumentError(f"q must be between 0 and 1, got {q}")
        configure_loss(self, reduction, name, dtype, q=q)


class KLDivergence(PlainLoss):
    """`sum(y_true * log(y_true / y_pred))` over the last axis, both clipped to `[epsilon, 1]`.

    Args:
        reduction: "sum_over_batch_size" or "mean" averages the weighted values,
            "mean_with_sample_weight" divides their sum by that of the weights, "sum" adds them, and
            None keeps them.
        name: The loss's name.
        dtype: The dtype of the arithmetic; by default, that of `y_pred`.

    Call arguments:
        y_true: Probabilities, of shape `(batch, ..., classes)`.
        y_pred: Probabilities, of the same shape.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(kl_divergence)
