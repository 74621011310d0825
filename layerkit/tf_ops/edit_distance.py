"""The Levenshtein distance between sequences."""

import math
from typing import Any

from layerkit import ops
from layerkit.core.errors import DTypeError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.ops.numpy.gather import flat_indices
from layerkit.ops.sparse.ragged_tensor import RaggedTensor
from layerkit.ops.sparse.sparse_tensor import SparseTensor
from layerkit.tf_ops.publishing import published


def _padded(x: SparseTensor, batch: tuple[int, ...]) -> tuple[Any, Tensor]:
    """A row for each sequence, and the sequences' lengths."""
    numbers = flat_indices(ops.unstack(x.indices, axis=1)[:-1], batch)
    rows = RaggedTensor.from_value_rowids(x.values, numbers, math.prod(batch))
    return rows.to_tensor(), ops.cast(rows.row_lengths(), "int32")


def _with_insertions(costs: Tensor) -> Tensor:
    """Lowers each cost to that of an earlier column plus the gap, by doubling the reach."""
    reach = 1
    while reach < costs.shape[1]:
        later = ops.minimum(costs[:, reach:], costs[:, :-reach] + reach)
        costs, reach = ops.concatenate([costs[:, :reach], later], 1), 2 * reach
    return costs


@published("edit_distance")
def edit_distance(
    hypothesis: SparseTensor,
    truth: SparseTensor,
    normalize: bool = True,
    name: str | None = "edit_distance",
) -> Tensor:
    """The fewest insertions, deletions and replacements that turn each sequence into another.

    Args:
        hypothesis, truth: SparseTensors of shape (..., length), with their indices in order.
        normalize: Whether to divide by the length of the true sequence.
        name: A label.

    Returns:
        float32, of shape (...).
    """
    if not (isinstance(hypothesis, SparseTensor) and isinstance(truth, SparseTensor)):
        raise DTypeError("edit_distance takes two SparseTensors: use tf.sparse.from_dense")
    if not 2 <= hypothesis.ndim == truth.ndim:
        raise ShapeError(
            f"expected the same rank, of 2 or more; got shapes {hypothesis.shape} and {truth.shape}"
        )
    batch = tuple(map(max, hypothesis.shape[:-1], truth.shape[:-1]))
    (found, found_lengths), (wanted, lengths) = _padded(hypothesis, batch), _padded(truth, batch)
    count, width = wanted.shape
    costs = ops.broadcast_to(ops.arange(width + 1, dtype="int32"), (count, width + 1))
    for at in range(found.shape[1]):
        replaced = costs[:, :-1] + ops.cast(found[:, at : at + 1] != wanted, "int32")
        stepped = ops.concatenate([costs[:, :1] + 1, ops.minimum(replaced, costs[:, 1:] + 1)], 1)
        costs = ops.where((at < found_lengths)[:, None], _with_insertions(stepped), costs)
    distances = ops.cast(ops.take_along_axis(costs, lengths[:, None], 1)[:, 0], "float32")
    if normalize:
        distances = ops.where(distances == 0, distances, distances / ops.cast(lengths, "float32"))
    return ops.reshape(distances, batch)
