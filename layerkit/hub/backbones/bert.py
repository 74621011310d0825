"""BERT, and the encoders that differ from it only in their embeddings."""

from collections.abc import Collection
from typing import Any

from layerkit import ops
from layerkit.core.serialization import named_parameters
from layerkit.core.tensor import Tensor
from layerkit.hub.backbones.backbone import (
    FAMILIES,
    POOLER,
    Backbone,
    Family,
    Head,
    finish_building,
    keep_arguments,
)
from layerkit.hub.layers import parts
from layerkit.hub.layers.attention import WholeAttention
from layerkit.hub.layers.packing import Tokens
from layerkit.hub.layers.positions import bucket_table, distance_buckets
from layerkit.hub.layers.transformer_block import stack_of_blocks
from layerkit.hub.presets.config import Config
from layerkit.layers.regularization.dropout import Dropout


class BertBackbone(Backbone):
    """BERT: a transformer in which each token sees the whole text.

    Args:
        vocabulary_size: The number of token ids.
        num_layers: The number of blocks.
        num_heads: The heads of attention in each.
        hidden_dim: The size of each token's vector.
        intermediate_dim: Its size within a block's feed-forward network.
        dropout: The rate after the embeddings and each half of a block.
        max_sequence_length: The most tokens in a text.
        num_segments: How many texts of a pair "segment_ids" tells apart. With 0 or 1 it is unused.
        activation: The feed-forward network's, by name.
        attention_dropout: The rate for the weights of attention. By default `dropout`.
        layer_norm_epsilon: Added to each variance.
        use_pooler: Whether the first token's vector also gives a "pooled_output".
        padding_id: If given, tokens with this id have it as their position, and the others are
            counted from the next one, as in RoBERTa.
        relative_buckets: If not 0, attention has a bias for this many ranges of distance.

    Input shape:
        A dict of "token_ids", "padding_mask" and perhaps "segment_ids", each (batch, length).

    Output shape:
        A dict of "sequence_output", as (batch, length, hidden_dim) with zeros for padding, and
        "pooled_output", as (batch, hidden_dim). The subclasses give only the first, in no dict.

    Example:
        ```python
        import layerkit as keras

        backbone = keras.hub.BertBackbone(100, 2, 4, hidden_dim=32, intermediate_dim=64)
        ids = keras.ops.ones((3, 10), "int32")
        outputs = backbone({"token_ids": ids, "padding_mask": ids > 0})
        assert outputs["sequence_output"].shape == (3, 10, 32)
        ```
    """

    _lk_gives_dict = True
    max_sequence_length: int
    padding_id: int | None

    def __init__(
        self,
        vocabulary_size: int,
        num_layers: int,
        num_heads: int,
        hidden_dim: int,
        intermediate_dim: int,
        dropout: float = 0.1,
        max_sequence_length: int = 512,
        num_segments: int = 2,
        *,
        activation: str = "gelu",
        attention_dropout: float | None = None,
        layer_norm_epsilon: float = 1e-12,
        use_pooler: bool = True,
        padding_id: int | None = None,
        relative_buckets: int = 0,
        **kwargs: Any,
    ) -> None:
        keep_arguments(self, BertBackbone, locals())
        size, epsilon = hidden_dim, layer_norm_epsilon
        positions = max_sequence_length + (0 if padding_id is None else padding_id + 1)
        self.token_embedding = parts.embedding(self, "token_embedding", vocabulary_size, size)
        self.position_embedding = parts.embedding(self, "position_embedding", positions, size)
        self.segment_embedding = self.relative_bias = self.pooled_dense = None
        if num_segments:
            self.segment_embedding = parts.embedding(self, "segment_embedding", num_segments, size)
        if relative_buckets:
            self.relative_bias = parts.embedding(self, "relative_bias", relative_buckets, num_heads)
        self.embeddings_norm = parts.normalization(self, "embeddings_norm", size, epsilon)
        self.embeddings_dropout = Dropout(dropout, name="embeddings_dropout", dtype=self.dtype)
        rates = dropout, dropout if attention_dropout is None else attention_dropout
        self.blocks = stack_of_blocks(
            self, num_layers, size, intermediate_dim, num_heads, activation, epsilon, *rates, False
        )
        if use_pooler and self._lk_gives_dict:
            self.pooled_dense = parts.dense(self, "pooled_dense", size, size, "tanh")
        finish_building(self)

    def call(self, inputs: Any) -> Any:  # type: ignore[override]
        tokens = Tokens(inputs, self.max_sequence_length)
        x = self.embeddings_dropout(self.embeddings_norm(_embed(self, tokens, inputs)))
        attend = WholeAttention(tokens, bias=_distance_bias(self, tokens))
        for block in self.blocks:
            x = block(x, attend)
        outputs = {"sequence_output": (sequences := tokens.as_output(x))}
        if self.pooled_dense is not None:
            outputs["pooled_output"] = self.pooled_dense(sequences[:, 0])
        return outputs if self._lk_gives_dict else sequences

    def _lk_common_config(self) -> dict[str, Any]:
        """The subclasses here name only the arguments whose defaults they change."""
        own = {name: vars(self)[name] for name in named_parameters(BertBackbone)}
        return super()._lk_common_config() | own


def _embed(backbone: BertBackbone, tokens: Tokens, inputs: Any) -> Tensor:
    if (padding := backbone.padding_id) is None:
        positions = tokens.positions()
    else:
        counted = tokens.mask & (tokens.ids != padding)
        positions = ops.where(counted, tokens.positions(counted) + padding + 1, padding)
    x = backbone.token_embedding(ids := tokens.pack(tokens.ids))
    if (table := backbone.segment_embedding) is not None:
        segments = inputs.get("segment_ids") if table.input_dim > 1 else None
        x = x + table(ops.zeros_like(ids) if segments is None else tokens.pack(segments))
    return x + backbone.position_embedding(tokens.pack(positions))


def _distance_bias(backbone: BertBackbone, tokens: Tokens) -> Tensor | None:
    if (table := backbone.relative_bias) is None:
        return None
    buckets = distance_buckets(bucket_table(table.input_dim), ops.shape(tokens.ids)[1])
    return ops.transpose(table(buckets), (2, 0, 1))


class DistilBertBackbone(BertBackbone):
    """DistilBERT: BERT with no segments and no pooler. It takes `BertBackbone`'s arguments.

    Args:
        num_segments: 0, for none.
    """

    _lk_gives_dict = False

    def __init__(self, *args: Any, num_segments: int = 0, **kwargs: Any) -> None:
        kwargs.update(num_segments=num_segments)
        super().__init__(*args, **kwargs)


class RobertaBackbone(BertBackbone):
    """RoBERTa and XLM-RoBERTa: BERT with no pooler. It takes `BertBackbone`'s arguments.

    Args:
        num_segments: 1, since a pair's texts are told apart by their separators alone.
        padding_id: Positions are counted from the one after this.
    """

    _lk_gives_dict = False

    def __init__(
        self, *args: Any, num_segments: int = 1, padding_id: int | None = 1, **kwargs: Any
    ) -> None:
        kwargs.update(num_segments=num_segments, padding_id=padding_id)
        super().__init__(*args, **kwargs)


class MPNetBackbone(RobertaBackbone):
    """MPNet: RoBERTa with a bias by distance in attention. It takes `BertBackbone`'s arguments.

    Args:
        num_segments: 0, for none.
        relative_buckets: The number of ranges of distance, for both sides together.
    """

    def __init__(
        self, *args: Any, num_segments: int = 0, relative_buckets: int = 32, **kwargs: Any
    ) -> None:
        kwargs.update(num_segments=num_segments, relative_buckets=relative_buckets)
        super().__init__(*args, **kwargs)


def encoder_arguments(config: Config, dropout: float) -> dict[str, Any]:
    """The options that BERT's config and ViT's have in common."""
    return {
        "num_layers": config.whole("num_hidden_layers", 12),
        "num_heads": config.whole("num_attention_heads", 12),
        "hidden_dim": config.whole("hidden_size", 768),
        "activation": config.choice("hidden_act", parts.ACTIVATIONS, "gelu"),
        "attention_dropout": config.number("attention_probs_dropout_prob", dropout),
        "layer_norm_epsilon": config.number("layer_norm_eps", 1e-12),
    }


def _bert(config: Config, wanted: Collection[str]) -> dict[str, Any]:
    config.require(position_embedding_type="absolute", is_decoder=False, add_cross_attention=False)
    return encoder_arguments(config, 0.1) | {
        "vocabulary_size": config.whole("vocab_size"),
        "intermediate_dim": config.whole("intermediate_size", 3072),
        "dropout": config.number("hidden_dropout_prob", 0.1),
        "max_sequence_length": config.whole("max_position_embeddings", 512),
        "num_segments": config.whole("type_vocab_size", 2),
        "use_pooler": POOLER in wanted,
    }


def _roberta(config: Config, wanted: Collection[str]) -> dict[str, Any]:
    padding = config.whole("pad_token_id", 1, least=0)
    length = config.whole("max_position_embeddings", 512, least=padding + 2) - padding - 1
    return _bert(config, ()) | {"padding_id": padding, "max_sequence_length": length}


def _mpnet(config: Config, wanted: Collection[str]) -> dict[str, Any]:
    config.require(pad_token_id=1, relative_attention_num_buckets=32)
    return _roberta(config, ()) | {"num_segments": 0}


def _distilbert(config: Config, wanted: Collection[str]) -> dict[str, Any]:
    return {
        "vocabulary_size": config.whole("vocab_size"),
        "num_layers": config.whole("n_layers", 6),
        "num_heads": config.whole("n_heads", 12),
        "hidden_dim": config.whole("dim", 768),
        "intermediate_dim": config.whole("hidden_dim", 3072),
        "dropout": config.number("dropout", 0.1),
        "max_sequence_length": config.whole("max_position_embeddings", 512),
        "activation": config.choice("activation", parts.ACTIVATIONS, "gelu"),
        "attention_dropout": config.number("attention_dropout", 0.1),
    }


_EMBEDDINGS = {
    "token_embedding": "embeddings.word_embeddings",
    "position_embedding": "embeddings.position_embeddings",
    "segment_embedding": "embeddings.token_type_embeddings",
    "embeddings_norm": "embeddings.LayerNorm",
}
_BERT = _EMBEDDINGS | {
    "blocks.{}.query": "encoder.layer.{}.attention.self.query",
    "blocks.{}.key": "encoder.layer.{}.attention.self.key",
    "blocks.{}.value": "encoder.layer.{}.attention.self.value",
    "blocks.{}.attention_output": "encoder.layer.{}.attention.output.dense",
    "blocks.{}.attention_norm": "encoder.layer.{}.attention.output.LayerNorm",
    "blocks.{}.up": "encoder.layer.{}.intermediate.dense",
    "blocks.{}.down": "encoder.layer.{}.output.dense",
    "blocks.{}.mlp_norm": "encoder.layer.{}.output.LayerNorm",
    "pooled_dense": "pooler.dense",
}
_MPNET = _BERT | {
    "relative_bias": "encoder.relative_attention_bias",
    "blocks.{}.query": "encoder.layer.{}.attention.attn.q",
    "blocks.{}.key": "encoder.layer.{}.attention.attn.k",
    "blocks.{}.value": "encoder.layer.{}.attention.attn.v",
    "blocks.{}.attention_output": "encoder.layer.{}.attention.attn.o",
    "blocks.{}.attention_norm": "encoder.layer.{}.attention.LayerNorm",
}
_DISTILBERT = _EMBEDDINGS | {
    "blocks.{}.query": "transformer.layer.{}.attention.q_lin",
    "blocks.{}.key": "transformer.layer.{}.attention.k_lin",
    "blocks.{}.value": "transformer.layer.{}.attention.v_lin",
    "blocks.{}.attention_output": "transformer.layer.{}.attention.out_lin",
    "blocks.{}.attention_norm": "transformer.layer.{}.sa_layer_norm",
    "blocks.{}.up": "transformer.layer.{}.ffn.lin1",
    "blocks.{}.down": "transformer.layer.{}.ffn.lin2",
    "blocks.{}.mlp_norm": "transformer.layer.{}.output_layer_norm",
}
_SPARE = (
    r"embeddings\.(position|token_type)_ids|"
    r"(cls|classifier|lm_head|pooler|qa_outputs|vocab_(layer_norm|projector|transform))\..*"
)
_RATES = ("classifier_dropout", "hidden_dropout_prob")
_BERT_HEAD = Head("classifier", "pooler.dense", "tanh", _RATES)
_ROBERTA_HEAD = Head("classifier.out_proj", "classifier.dense", "tanh", _RATES)
_DISTILBERT_HEAD = Head("classifier", "pre_classifier", "relu", ("seq_classif_dropout",))
_ROBERTA = Family(RobertaBackbone, _roberta, _BERT, "roberta.", _SPARE, _ROBERTA_HEAD)

FAMILIES.update(
    {
        "bert": Family(BertBackbone, _bert, _BERT, "bert.", _SPARE, _BERT_HEAD),
        "distilbert": Family(
            DistilBertBackbone, _distilbert, _DISTILBERT, "distilbert.", _SPARE, _DISTILBERT_HEAD
        ),
        "mpnet": Family(MPNetBackbone, _mpnet, _MPNET, "mpnet.", _SPARE, _ROBERTA_HEAD),
        **dict.fromkeys(("roberta", "xlm-roberta", "camembert"), _ROBERTA),
    }
)
