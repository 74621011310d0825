"""Looking up the rows of a table, which may be split into a list of shards."""

import math
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import DTypeError, ShapeError
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.core.validation import one_of
from layerkit.ops.numpy.gather import flat_indices
from layerkit.ops.sparse.sparse_tensor import SparseTensor
from layerkit.tf_ops.arrays.indexing import gather
from layerkit.tf_ops.conversion import operand
from layerkit.tf_ops.math.clipping import clip_by_norm
from layerkit.tf_ops.publishing import published


@published("nn.embedding_lookup")
def embedding_lookup(params: Any, ids: Any, max_norm: Any = None, name: str | None = None) -> Any:
    """The row of `params` for each id, scaled down to `max_norm`. Shards follow each other."""
    if isinstance(params, list | tuple) and params and isinstance(params[0], TensorLike):
        params = params[0] if len(params) == 1 else ops.concatenate(params)
    rows = gather(params, ids)
    if max_norm is None:
        return rows
    return clip_by_norm(rows, max_norm, range(operand(ids).ndim, rows.ndim))


def _entries(ids: Any, weights: Any) -> tuple[Tensor, Tensor, Tensor]:
    """For each entry: its example, with the leading axes merged, its id and its weight."""
    if not isinstance(ids, SparseTensor) or not isinstance(weights, SparseTensor | None):
        raise DTypeError(f"ids and weights must be SparseTensors, got a {type(ids).__name__}")
    if ids.ndim < 2 or (weights is not None and weights.values.shape != ids.values.shape):
        raise ShapeError(f"expected ids (batch, ids) and a weight for each, got shape {ids.shape}")
    examples = flat_indices(ops.unstack(ids.indices, axis=1)[:-1], ids.shape[:-1])
    return examples, ids.values, ops.ones(ids.values.size) if weights is None else weights.values


def _combined(rows: Tensor, weights: Tensor, examples: Tensor, count: int, combiner: str) -> Tensor:
    weights = ops.reshape(as_tensor(weights, rows.dtype), (weights.size,) + (1,) * (rows.ndim - 1))
    total = ops.segment_sum(rows * weights, examples, count)
    if one_of("combiner", combiner, ("mean", "sqrtn", "sum")) == "sum":
        return total
    if combiner == "mean":
        return ops.divide_no_nan(total, ops.segment_sum(weights, examples, count))
    return ops.divide_no_nan(total, ops.sqrt(ops.segment_sum(weights * weights, examples, count)))


@published("nn.embedding_lookup_sparse")
def embedding_lookup_sparse(
    params: Any,
    sp_ids: Any,
    sp_weights: Any,
    combiner: str | None = None,
    max_norm: Any = None,
    name: str | None = None,
    allow_fast_lookup: bool = False,
) -> Tensor:
    """The weighted "mean", "sum" or "sqrtn" of each example's rows, up to the last with ids."""
    _, ids, weights = _entries(sp_ids, sp_weights)
    examples = sp_ids.indices[:, 0]
    count = int(ops.max(examples, initial=-1)) + 1
    return _combined(
        embedding_lookup(params, ids, max_norm), weights, examples, count, combiner or "mean"
    )


@published("nn.safe_embedding_lookup_sparse")
def safe_embedding_lookup_sparse(
    embedding_weights: Any,
    sparse_ids: Any,
    sparse_weights: Any = None,
    combiner: str = "mean",
    default_id: int | None = None,
    max_norm: Any = None,
    name: str | None = None,
    allow_fast_lookup: bool = False,
) -> Tensor:
    """`embedding_lookup_sparse` without negative ids, and but for "sum" without weights up to 0.

    An example with no ids left gets the row of `default_id`, or zeros.
    """
    examples, ids, weights = _entries(sparse_ids, sparse_weights)
    used, batch = (ids >= 0) & ((weights > 0) | (combiner == "sum")), tuple(sparse_ids.shape[:-1])
    rows, count = (
        embedding_lookup(embedding_weights, ops.maximum(ids, 0), max_norm),
        math.prod(batch),
    )
    y = _combined(rows, weights, ops.where(used, examples, -1), count, combiner)
    if default_id is not None:
        has_ids = ops.reshape(
            ops.segment_sum(used, examples, count), (count,) + (1,) * (y.ndim - 1)
        )
        y = ops.where(has_ids, y, embedding_lookup(embedding_weights, default_id, max_norm))
    return ops.reshape(y, batch + y.shape[1:])
