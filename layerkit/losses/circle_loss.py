"""The circle loss, for embeddings."""

from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.losses.loss import MEAN, FunctionLoss, configure_loss
from layerkit.ops.numpy.shapes import with_notes

_LEFT_OUT = -1e30  # minus infinity would make the gradient of a row with no pairs NaN


def circle(
    y_true: Any,
    y_pred: Any,
    ref_labels: Any = None,
    ref_embeddings: Any = None,
    remove_diagonal: bool = True,
    gamma: float = 80,
    margin: float = 0.4,
) -> Tensor:
    """Pulls the embeddings of one class together, and pushes those of other classes away.

    With `d = 1 - cosine` and `m = margin`, a pair of one class scores `gamma * (d + m) * (d - m)`,
    and any other `gamma * max(1 + m - d, 0) * (1 - m - d)`. The loss is the softplus of the sum of
    the two kinds' log-sum-exps. A sample that lacks either kind of pair is masked out.

    Args:
        y_true: Integer labels, of shape `(batch,)`.
        y_pred: Embeddings of unit length, of shape `(batch, features)`.
        ref_labels: The labels of `ref_embeddings`, of shape `(references,)`.
        ref_embeddings: What each embedding is compared with, of shape `(references, features)`; by
            default, the batch itself.
        remove_diagonal: Whether an embedding's pair with the reference of its own index is skipped.
        gamma: The scale of the scores.
        margin: How far a cosine may be from 1 within a class, and from 0 between classes.

    Returns:
        One value for each sample, of shape `(batch,)`.
    """
    if (ref_labels is None) != (ref_embeddings is None):
        raise ArgumentError("give both ref_labels and ref_embeddings, or neither")
    y_pred, labels = as_float(y_pred), ops.ravel(y_true)
    others = y_pred if ref_embeddings is None else as_tensor(ref_embeddings, y_pred.dtype)
    other_labels = labels if ref_labels is None else ops.ravel(ref_labels)
    for embeddings, their_labels in ((y_pred, labels), (others, other_labels)):
        if embeddings.ndim != 2 or embeddings.shape[:1] != their_labels.shape:
            raise ShapeError(
                f"expected one label for each embedding, got shapes {their_labels.shape} and "
                f"{embeddings.shape}"
            )
    distances = ops.maximum(1 - y_pred @ ops.transpose(others), 0)
    alike = labels[:, None] == other_labels[None, :]
    unlike = ~alike
    if remove_diagonal:
        rows, columns = ops.shape(alike)
        alike &= ops.arange(rows)[:, None] != ops.arange(columns)[None, :]
    pulls = gamma * (distances + margin) * (distances - margin)
    pushes = gamma * ops.maximum(1 + margin - distances, 0) * (1 - margin - distances)
    values = ops.softplus(
        ops.logsumexp(ops.where(alike, pulls, _LEFT_OUT), 1)
        + ops.logsumexp(ops.where(unlike, pushes, _LEFT_OUT), 1)
    )
    return with_notes(values, mask=values > 0)


class Circle(FunctionLoss):
    """Pulls the embeddings of one class together, and pushes those of other classes away.

    With `d = 1 - cosine` and `m = margin`, a pair of one class scores `gamma * (d + m) * (d - m)`,
    and any other `gamma * max(1 + m - d, 0) * (1 - m - d)`. The loss is the softplus of the sum of
    the two kinds' log-sum-exps. A sample that lacks either kind of pair is masked out.

    Args:
        gamma: The scale of the scores.
        margin: How far a cosine may be from 1 within a class, and from 0 between classes.
        remove_diagonal: Whether an embedding's pair with the reference of its own index is skipped.
        reduction: "sum_over_batch_size" or "mean" averages the weighted values,
            "mean_with_sample_weight" divides their sum by that of the weights, "sum" adds them, and
            None keeps them.
        name: The loss's name.
        dtype: The dtype of the arithmetic; by default, that of `y_pred`.

    Call arguments:
        y_true: Integer labels, of shape `(batch,)`.
        y_pred: Embeddings of unit length, of shape `(batch, features)`.
        sample_weight: A weight for each sample, or for each of its steps.
    """

    fn = staticmethod(circle)

    def __init__(
        self,
        gamma: float = 80.0,
        margin: float = 0.4,
        remove_diagonal: bool = True,
        reduction: str | None = MEAN,
        name: str | None = "circle",
        dtype: Any = None,
    ) -> None:
        configure_loss(
            self,
            reduction,
            name,
            dtype,
            gamma=gamma,
            margin=margin,
            remove_diagonal=remove_diagonal,
        )
