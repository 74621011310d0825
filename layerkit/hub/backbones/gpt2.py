"""GPT-2."""

from collections.abc import Collection
from typing import Any

from layerkit.core.tensor import Tensor
from layerkit.hub.backbones.backbone import (
    FAMILIES,
    LANGUAGE_HEAD,
    Family,
    finish_building,
    keep_arguments,
)
from layerkit.hub.backbones.decoder import SCORE_HEAD, DecoderBackbone, token_embedding
from layerkit.hub.layers import parts
from layerkit.hub.layers.transformer_block import stack_of_blocks
from layerkit.hub.presets.config import Config
from layerkit.hub.presets.weights import Names, Source
from layerkit.layers.regularization.dropout import Dropout


class GPT2Backbone(DecoderBackbone):
    """GPT-2: a transformer in which each token sees those up to itself, with learned positions.

    Args:
        vocabulary_size: The number of token ids.
        num_layers: The number of blocks.
        num_heads: The heads of attention in each.
        hidden_dim: The size of each token's vector.
        intermediate_dim: Its size within a block's feed-forward network.
        dropout: The rate after each half of a block.
        max_sequence_length: The most tokens in a text.
        activation: The feed-forward network's, by name.
        attention_dropout: The rate for the weights of attention. By default `dropout`.
        embedding_dropout: The rate after the embeddings. By default `dropout`.
        layer_norm_epsilon: Added to each variance.
        tie_word_embeddings: Whether the table of tokens also turns the outputs into logits.

    Input shape:
        A dict of "token_ids" and "padding_mask", each (batch, length).

    Output shape:
        (batch, length, hidden_dim), with zeros for padding.
    """

    def __init__(
        self,
        vocabulary_size: int,
        num_layers: int,
        num_heads: int,
        hidden_dim: int,
        intermediate_dim: int,
        dropout: float = 0.1,
        max_sequence_length: int = 1024,
        *,
        activation: str = "gelu_approximate",
        attention_dropout: float | None = None,
        embedding_dropout: float | None = None,
        layer_norm_epsilon: float = 1e-5,
        tie_word_embeddings: bool = True,
        **kwargs: Any,
    ) -> None:
        keep_arguments(self, GPT2Backbone, locals())
        size, epsilon, length = hidden_dim, layer_norm_epsilon, max_sequence_length
        self.token_embedding = token_embedding(self)
        self.position_embedding = parts.embedding(self, "position_embedding", length, size)
        first, within = (
            dropout if x is None else x for x in (embedding_dropout, attention_dropout)
        )
        self.embeddings_dropout = Dropout(first, name="embeddings_dropout", dtype=self.dtype)
        rates = dropout, within
        self.blocks = stack_of_blocks(
            self, num_layers, size, intermediate_dim, num_heads, activation, epsilon, *rates, True
        )
        self.final_norm = parts.normalization(self, "final_norm", size, epsilon)
        finish_building(self)

    def _lk_embed(self, ids: Tensor, positions: Tensor) -> tuple[Tensor, None]:
        x = self.token_embedding(ids) + self.position_embedding(positions)
        return self.embeddings_dropout(x), None


def _arguments(config: Config, wanted: Collection[str]) -> dict[str, Any]:
    config.require(
        scale_attn_weights=True, scale_attn_by_inverse_layer_idx=False, add_cross_attention=False
    )
    size, is_tied = config.whole("n_embd", 768), config.flag("tie_word_embeddings", True)
    return {
        "vocabulary_size": config.whole("vocab_size"),
        "num_layers": config.whole("n_layer", 12),
        "num_heads": config.whole("n_head", 12),
        "hidden_dim": size,
        "intermediate_dim": config.whole("n_inner", 4 * size),
        "dropout": config.number("resid_pdrop", 0.1),
        "max_sequence_length": config.whole("n_positions", 1024),
        "activation": config.choice("activation_function", parts.ACTIVATIONS, "gelu_new"),
        "attention_dropout": config.number("attn_pdrop", 0.1),
        "embedding_dropout": config.number("embd_pdrop", 0.1),
        "layer_norm_epsilon": config.number("layer_norm_epsilon", 1e-5),
        "tie_word_embeddings": is_tied or LANGUAGE_HEAD not in wanted,
    }


_NAMES: Names = {
    "token_embedding": "wte",
    "token_embedding.reverse_embeddings": LANGUAGE_HEAD,
    "position_embedding": "wpe",
    "blocks.{}.attention_norm": "h.{}.ln_1",
    "blocks.{}.query": Source("h.{}.attn.c_attn", 0, 3, inputs_first=True),
    "blocks.{}.key": Source("h.{}.attn.c_attn", 1, 3, inputs_first=True),
    "blocks.{}.value": Source("h.{}.attn.c_attn", 2, 3, inputs_first=True),
    "blocks.{}.attention_output": Source("h.{}.attn.c_proj", inputs_first=True),
    "blocks.{}.mlp_norm": "h.{}.ln_2",
    "blocks.{}.up": Source("h.{}.mlp.c_fc", inputs_first=True),
    "blocks.{}.down": Source("h.{}.mlp.c_proj", inputs_first=True),
    "final_norm": "ln_f",
}
_SPARE = r"h\.\d+\.attn\.(masked_)?bias|lm_head\.weight|(multiple_choice_head|classifier)\..*"

FAMILIES["gpt2"] = Family(GPT2Backbone, _arguments, _NAMES, "transformer.", _SPARE, SCORE_HEAD)
