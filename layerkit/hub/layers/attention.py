"""The two ways in which a block's tokens see each other: as whole texts, or through a cache."""

from collections.abc import Callable
from typing import NamedTuple

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.core.variable import Variable
from layerkit.hub.layers.packing import Tokens
from layerkit.ops.nn import attention
from layerkit.ops.nn.cached_attention import cached_attention

Drop = Callable[[Tensor], Tensor] | None
# Takes queries, keys and values as (..., heads, size), and dropout for the weights.
Attend = Callable[[Tensor, Tensor, Tensor, Drop], Tensor]


def _scale_for(query: Tensor) -> float:
    return float(query._spec.shape[-1] ** -0.5)


class WholeAttention:
    """Attention within each sequence of a batch.

    Args:
        tokens: Says which are padding, and how they are packed. None for images.
        causal: Whether a token sees only those up to itself.
        window: How many of those it sees.
        bias: Added to the scores, as (heads, length, length).
    """

    def __init__(
        self,
        tokens: Tokens | None = None,
        causal: bool = False,
        window: int | None = None,
        bias: Tensor | None = None,
    ) -> None:
        self._tokens, self._causal, self._bias = tokens, causal, bias
        self._mask = None if tokens is None else ops.expand_dims(tokens.mask, (1, 2))
        if tokens is not None and window is not None:
            length = ops.shape(tokens.mask)[1]
            is_near = attention.query_minus_key(length, length) < window
            self._mask = ops.logical_and(self._mask, is_near)

    def __call__(self, query: Tensor, key: Tensor, value: Tensor, drop: Drop) -> Tensor:
        if self._tokens is not None:
            query, key, value = map(self._tokens.unpack, (query, key, value))
        (batch, length, heads, _), scale = ops.shape(query), _scale_for(query)
        if self._bias is None:
            kept = drop(ops.ones((batch, heads, length, length), query.dtype)) if drop else None
            mixed = attention.attend(
                query, key, value, scale, self._mask, self._causal, dropout=kept
            )
        else:
            scores = attention.attention_scores(query, key, scale) + self._bias
            weights = attention.attention_weights(scores, self._mask, self._causal, spreads=True)
            mixed = attention.weighted_values(drop(weights) if drop else weights, value)
        return mixed if self._tokens is None else self._tokens.pack(mixed)


class BlockCache(NamedTuple):
    """One block's keys and values so far, as `cached_attention` keeps them."""

    keys: Variable
    values: Variable


class CachedAttention:
    """Causal attention for new tokens, which begin in each sequence at its place in `starts`."""

    def __init__(self, cache: BlockCache, starts: Tensor, window: int | None) -> None:
        self._cache, self._starts, self._window = cache, starts, window

    def __call__(self, query: Tensor, key: Tensor, value: Tensor, drop: Drop) -> Tensor:
        scale = _scale_for(query)
        return cached_attention(self._cache, query, key, value, self._starts, scale, self._window)
