"""Connectionist temporal classification."""

from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.losses.loss import PlainLoss
from layerkit.ops.nn.crossentropy import encode_labels

_IMPOSSIBLE = -1e5  # a log-probability; a finite one keeps gradients finite


def _shifted(states: Tensor, by: int) -> Tensor:
    blocked = ops.full((ops.shape(states)[0], by), _IMPOSSIBLE, states.dtype)
    return ops.concatenate([blocked, states], 1)[:, :-by]


def ctc(y_true: Any, y_pred: Any) -> Tensor:
    """Minus the log of the chance of all alignments that spell the labels.

    Args:
        y_true: Labels of shape `(batch, length)`, padded at the end with 0, which is also the
            blank.
        y_pred: Logits of shape `(batch, steps, classes)`.

    Returns:
        One value for each sample, of shape `(batch,)`.
    """
    logits, labels = as_float(y_pred), as_tensor(y_true, "int32")
    if labels.ndim != 2 or logits.ndim != 3 or labels.shape[0] != logits.shape[0]:
        raise ShapeError(
            "ctc expects labels (batch, length) and logits (batch, steps, classes), got "
            f"{labels.shape} and {logits.shape}"
        )
    (batch, length), dtype = ops.shape(labels), logits.dtype
    # The states are the labels, with a blank before, between and after them.
    pairs = ops.reshape(ops.stack([ops.zeros_like(labels), labels], 2), (batch, 2 * length))
    states = ops.concatenate([pairs, ops.zeros((batch, 1), "int32")], 1)
    chosen = encode_labels(states, ops.shape(logits)[2], dtype)
    emissions = ops.log_softmax(logits) @ ops.transpose(chosen, (0, 2, 1))
    symbols = as_tensor(states, dtype)
    skip_cost = ops.where(symbols != _shifted(symbols, 2), ops.zeros_like(symbols), _IMPOSSIBLE)
    places = ops.arange(2 * length + 1)
    paths = ops.where(places < 2, emissions[:, 0], _IMPOSSIBLE)
    for step in range(1, logits.shape[1]):
        ways = ops.stack([paths, _shifted(paths, 1), _shifted(paths, 2) + skip_cost])
        paths = ops.logsumexp(ways, 0) + emissions[:, step]
    last = 2 * ops.sum(labels != 0, 1, keepdims=True)
    finished = (places == last) | (places == last - 1)
    return -ops.logsumexp(ops.where(finished, paths, 2 * _IMPOSSIBLE), 1)


class CTC(PlainLoss):
    """Minus the log of the chance of all alignments that spell the labels.

    Args:
        reduction: "sum_over_batch_size" or "mean" averages the weighted values,
            "mean_with_sample_weight" divides their sum by that of the weights, "sum" adds them, and
            None keeps them.
        name: The loss's name.
        dtype: The dtype of the arithmetic; by default, that of `y_pred`.

    Call arguments:
        y_true: Labels of shape `(batch, length)`, padded at the end with 0, which is also the
            blank.
        y_pred: Logits of shape `(batch, steps, classes)`.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(ctc)
