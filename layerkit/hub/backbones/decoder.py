"""What the backbones that generate text have in common."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.hub.backbones.backbone import Backbone, Head
from layerkit.hub.layers import parts
from layerkit.hub.layers.attention import Attend, BlockCache, CachedAttention, WholeAttention
from layerkit.hub.layers.packing import Tokens
from layerkit.hub.layers.positions import Rotation
from layerkit.hub.layers.transformer_block import TransformerBlock
from layerkit.layers.base.layer import Layer
from layerkit.layers.core.embedding import ReversibleEmbedding

SCORE_HEAD = Head("score", has_bias=False)


class DecoderBackbone(Backbone):
    """A transformer in which each token sees those up to itself."""

    vocabulary_size: int
    max_sequence_length: int
    tie_word_embeddings: bool
    sliding_window: int | None = None
    token_embedding: ReversibleEmbedding
    blocks: list[TransformerBlock]
    final_norm: Layer

    def _lk_embed(self, ids: Tensor, positions: Tensor) -> tuple[Tensor, Rotation | None]:
        """The first block's input, and any rotation for every block's queries and keys."""
        raise NotImplementedError

    def call(self, inputs: Any) -> Tensor:  # type: ignore[override]
        tokens = Tokens(inputs, self.max_sequence_length)
        attend = WholeAttention(tokens, causal=True, window=self.sliding_window)
        ids, positions = tokens.pack(tokens.ids), tokens.pack(tokens.positions())
        return tokens.as_output(_decode(self, ids, positions, itertools.repeat(attend)))


def token_embedding(backbone: DecoderBackbone) -> ReversibleEmbedding:
    sizes = backbone.vocabulary_size, backbone.hidden_dim
    options: dict[str, Any] = {"name": "token_embedding", "dtype": backbone.dtype}
    tied = backbone.tie_word_embeddings
    return parts.built(ReversibleEmbedding(*sizes, tied, parts.initializer(), **options))


def _decode(
    backbone: DecoderBackbone, ids: Tensor, positions: Tensor, attends: Iterable[Attend]
) -> Tensor:
    x, rotation = backbone._lk_embed(ids, positions)
    for block, attend in zip(backbone.blocks, attends):
        x = block(x, attend, rotation)
    return backbone.final_norm(x)


def decode_with_cache(
    backbone: DecoderBackbone, ids: Tensor, starts: Tensor, caches: Sequence[BlockCache]
) -> Tensor:
    """The outputs for `ids`, which go on from the first `starts` tokens in each row's cache."""
    positions = ops.expand_dims(starts, 1) + ops.arange(ids._spec.shape[1], dtype="int32")
    attends = [CachedAttention(cache, starts, backbone.sliding_window) for cache in caches]
    return _decode(backbone, ids, positions, attends)
