"""Losses from logits, one for each example unless they say otherwise."""

import math
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.dim import shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.ops.nn.crossentropy import BINARY
from layerkit.ops.numpy.slopes import weigh
from layerkit.tf_ops.publishing import published


def _pair(labels: Any, logits: Any) -> tuple[Tensor, Tensor]:
    logits = as_float(logits)
    labels = as_tensor(labels, logits._spec.dtype)
    if not shapes_agree(labels._spec.shape, logits._spec.shape):
        raise ShapeError(
            f"labels and logits must have one shape, got {labels.shape} and {logits.shape}"
        )
    return labels, logits


@published("nn.sigmoid_cross_entropy_with_logits")
def sigmoid_cross_entropy_with_logits(
    labels: Any = None, logits: Any = None, name: str | None = None
) -> Tensor:
    """-(labels log(p) + (1 - labels) log(1 - p)) at each place, where p is sigmoid(logits)."""
    return apply(BINARY, _pair(labels, logits))


@published("nn.weighted_cross_entropy_with_logits")
def weighted_cross_entropy_with_logits(
    labels: Any, logits: Any, pos_weight: Any, name: str | None = None
) -> Tensor:
    """`sigmoid_cross_entropy_with_logits`, with its first term times `pos_weight`."""
    labels, x = _pair(labels, logits)
    return labels * pos_weight * ops.softplus(-x) + (1 - labels) * ops.softplus(x)


@published("nn.softmax_cross_entropy_with_logits")
def softmax_cross_entropy_with_logits(
    labels: Any, logits: Any, axis: int = -1, name: str | None = None
) -> Tensor:
    """-sum(labels * log_softmax(logits)) along `axis`, for labels that are probabilities."""
    x, axis = as_float(logits), -1 if axis is None else axis
    labels = as_tensor(labels, x._spec.dtype)
    if labels.ndim != x.ndim and labels.size == x.size:
        labels = ops.reshape(labels, x._spec.shape)
    if not labels.ndim or not shapes_agree(
        ops.moveaxis(labels, axis, 0)._spec.shape[:1], (x._spec.shape[axis],)
    ):
        raise ShapeError(
            f"expected a label for each class of logits {x.shape}, got shape {labels.shape}. For "
            "class numbers, use sparse_softmax_cross_entropy_with_logits."
        )
    return -ops.sum(weigh(ops.log_softmax(x, axis), labels), axis)


@published("nn.sparse_softmax_cross_entropy_with_logits")
def sparse_softmax_cross_entropy_with_logits(
    labels: Any, logits: Any, name: str | None = None
) -> Tensor:
    """-log_softmax(logits) at each label, for logits (..., classes) and integer labels (...)."""
    labels, x = as_tensor(labels), as_float(logits)
    if not labels.dtype.is_integer:
        raise DTypeError(f"labels must be integers, got {labels.dtype}: use tf.cast")
    if not x.ndim or not shapes_agree(labels._spec.shape, x._spec.shape[:-1]):
        raise ShapeError(
            f"logits of shape {x.shape} need labels of shape {x.shape[:-1]}, got {labels.shape}"
        )
    rows = ops.reshape(x, (labels.size, x._spec.shape[-1]))
    losses = ops.sparse_categorical_crossentropy(ops.ravel(labels), rows, from_logits=True)
    return ops.reshape(losses, x._spec.shape[:-1])


@published("nn.log_poisson_loss")
def log_poisson_loss(
    targets: Any, log_input: Any, compute_full_loss: bool = False, name: str | None = None
) -> Tensor:
    """exp(log_input) - targets * log_input. The full loss adds Stirling's log(targets!)."""
    counts, x = _pair(targets, log_input)
    loss = ops.exp(x) - counts * x
    if not compute_full_loss:
        return loss
    stirling = counts * ops.log(counts) - counts + ops.log(2 * math.pi * counts) / 2
    return loss + ops.where((counts >= 0) & (counts <= 1), 0, stirling)


@published("nn.l2_loss")
def l2_loss(t: Any, name: str | None = None) -> Tensor:
    """sum(t ** 2) / 2, as one number."""
    return ops.sum(ops.square(as_float(t))) / 2


@published("nn.compute_average_loss")
def compute_average_loss(
    per_example_loss: Any, sample_weight: Any = None, global_batch_size: Any = None
) -> Tensor:
    """The sum of the weighted losses over `global_batch_size`, by default their number of rows."""
    losses = as_float(per_example_loss)
    if sample_weight is not None:
        weights = as_tensor(sample_weight, losses.dtype)
        if weights.ndim == losses.ndim + 1:
            weights = ops.squeeze(weights, -1)
        losses = losses * (weights[..., None] if 0 < weights.ndim == losses.ndim - 1 else weights)
    if global_batch_size is None:
        if not losses.ndim:
            raise ShapeError("compute_average_loss: expected a loss for each example, got a scalar")
        global_batch_size = losses._spec.shape[0]
    elif isinstance(global_batch_size, int | float) and global_batch_size < 0:
        raise ArgumentError(f"global_batch_size cannot be negative, got {global_batch_size}")
    return ops.divide_no_nan(ops.sum(losses), as_tensor(global_batch_size, losses.dtype))


@published("nn.scale_regularization_loss")
def scale_regularization_loss(regularization_loss: Any) -> Tensor:
    """The sum of the losses. A strategy has one replica, so nothing divides it."""
    return ops.sum(as_float(regularization_loss))
