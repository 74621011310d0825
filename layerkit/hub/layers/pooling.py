"""One vector for a text, from those of its tokens."""

from layerkit import ops
from layerkit.core.tensor import Tensor

POOLING_MODES = ("cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken")


def pool(mode: str, vectors: Tensor, mask: Tensor) -> Tensor:
    """From (batch, length, size) to (batch, size), over the tokens at which `mask` is true."""
    if mode == "max":
        highest = ops.max(ops.where(ops.expand_dims(mask, -1), vectors, -float("inf")), 1)
        return ops.where(ops.any(mask, 1, keepdims=True), highest, 0)
    weights = ops.cast(mask, vectors.dtype)
    if mode in ("cls", "lasttoken"):
        counts = ops.cumsum(weights, 1)
        weights = ops.where(counts == (1 if mode == "cls" else counts[:, -1:]), weights, 0)
    elif mode == "weightedmean":
        weights = weights * (ops.arange(ops.shape(mask)[1], dtype=vectors.dtype) + 1)
    # As a product, whose bits do not depend on how many zeros follow.
    totals = ops.matmul(ops.expand_dims(weights, 1), vectors)[:, 0]
    total_weight = ops.maximum(ops.sum(weights, 1, keepdims=True), 1)
    return totals / (ops.sqrt(total_weight) if mode == "mean_sqrt_len_tokens" else total_weight)
