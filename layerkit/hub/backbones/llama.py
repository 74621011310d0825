"""Llama, and the models that differ from it only in options: Mistral, Qwen2 and Qwen3."""

import math
from collections.abc import Collection
from typing import Any

from layerkit import ops
from layerkit.core.errors import ArgumentError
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
from layerkit.hub.layers.positions import Rotation, rotary_frequencies, rotation_at
from layerkit.hub.layers.transformer_block import stack_of_blocks
from layerkit.hub.presets.config import Config


class LlamaBackbone(DecoderBackbone):
    """Llama: a causal transformer with rotary positions, grouped queries and gated networks.

    Args:
        vocabulary_size: The number of token ids.
        num_layers: The number of blocks.
        num_query_heads: The heads of attention in each.
        hidden_dim: The size of each token's vector.
        intermediate_dim: Its size within a block's feed-forward network.
        num_key_value_heads: The heads of keys and values, each shared by some heads of queries.
        rope_max_wavelength: The base of the rotary frequencies.
        layer_norm_epsilon: Added to each mean square.
        dropout: The rate for the weights of attention.
        tie_word_embeddings: Whether the table of tokens also turns the outputs into logits.
        max_sequence_length: The most tokens in a text.
        head_dim: The size of a head. By default `hidden_dim / num_query_heads`.
        activation: The gate's, by name.
        rope_scaling: A dict that slows the rotation by its "factor". Its "type" is "linear", or
            "llama3" or "yarn", which take an "original_length", and the "slow_turns" and
            "fast_turns" over it between which the slowing fades. "yarn" also takes a "gain".
        sliding_window: How many tokens each one sees, itself included. All by default.
        query_key_norm: Whether each head's queries and keys are normalised.
        qkv_bias: Whether queries, keys and values have a bias.
        output_bias: Whether attention's output has one.
        mlp_bias: Whether the feed-forward network has them.

    Input shape:
        A dict of "token_ids" and "padding_mask", each (batch, length).

    Output shape:
        (batch, length, hidden_dim), with zeros for padding.
    """

    rope_max_wavelength: float
    rope_scaling: dict[str, Any] | None

    def __init__(
        self,
        vocabulary_size: int,
        num_layers: int,
        num_query_heads: int,
        hidden_dim: int,
        intermediate_dim: int,
        num_key_value_heads: int,
        *,
        rope_max_wavelength: float = 10000,
        layer_norm_epsilon: float = 1e-6,
        dropout: float = 0,
        tie_word_embeddings: bool = False,
        max_sequence_length: int = 2048,
        head_dim: int | None = None,
        activation: str = "silu",
        rope_scaling: dict[str, Any] | None = None,
        sliding_window: int | None = None,
        query_key_norm: bool = False,
        qkv_bias: bool = False,
        output_bias: bool = False,
        mlp_bias: bool = False,
        **kwargs: Any,
    ) -> None:
        keep_arguments(self, LlamaBackbone, locals())
        epsilon = layer_norm_epsilon
        self.token_embedding = token_embedding(self)
        self.blocks = stack_of_blocks(
            *(self, num_layers, hidden_dim, intermediate_dim, num_query_heads, activation, epsilon),
            dropout=0,
            attention_dropout=dropout,
            normalize_first=True,
            num_key_value_heads=num_key_value_heads,
            head_dim=head_dim,
            gated=True,
            rms=True,
            query_key_norm=query_key_norm,
            qkv_bias=qkv_bias,
            output_bias=output_bias,
            mlp_bias=mlp_bias,
        )
        if (size := self.blocks[0].head_dim) % 2:
            raise ArgumentError(f"rotary positions need heads of an even size, got {size}")
        self.final_norm = parts.normalization(self, "final_norm", hidden_dim, epsilon, rms=True)
        finish_building(self)

    def _lk_embed(self, ids: Tensor, positions: Tensor) -> tuple[Tensor, Rotation]:
        size = self.blocks[0].head_dim
        frequencies, gain = rotary_frequencies(size, self.rope_max_wavelength, self.rope_scaling)
        rotation = rotation_at(positions, ops.convert_to_tensor(frequencies, self.dtype), gain)
        return self.token_embedding(ids), rotation


def _rope_scaling(rope: Config, length: int) -> dict[str, Any] | None:
    # "dynamic" changes nothing up to the greatest length, past which no text is taken.
    kinds = {"default": None, "dynamic": None, **{x: x for x in ("linear", "llama3", "yarn")}}
    if not (kind := rope.choice("rope_type" if "rope_type" in rope else "type", kinds, "default")):
        return None
    original = rope.whole("original_max_position_embeddings", length)
    factor = rope.number("factor", length / original if kind == "yarn" else None)
    if not factor:
        raise rope.invalid("factor", "above 0")
    scaling: dict[str, Any] = {"type": kind, "factor": factor, "original_length": original}
    if kind == "llama3":
        slow, fast = rope.number("low_freq_factor"), rope.number("high_freq_factor")
        scaling.update(slow_turns=slow, fast_turns=fast)
    elif kind == "yarn":
        rope.require(truncate=True, mscale=0, mscale_all_dim=0)
        slow, fast = rope.number("beta_slow", 0) or 1, rope.number("beta_fast", 0) or 32
        gain = rope.number("attention_factor", 1 + math.log(max(factor, 1)) / 10)
        scaling.update(slow_turns=slow, fast_turns=fast, gain=gain)
    return scaling


def _llama(config: Config, wanted: Collection[str]) -> dict[str, Any]:
    rope = config.section("rope_scaling" if "rope_scaling" in config else "rope_parameters")
    for options in (config, rope):
        options.require(partial_rotary_factor=1, rope_interleaved=False, use_sliding_window=False)
    heads = config.whole("num_attention_heads", 32)
    length, biased = (
        config.whole("max_position_embeddings", 2048),
        config.flag("attention_bias", False),
    )
    is_tied = config.flag("tie_word_embeddings", False)
    return {
        "vocabulary_size": config.whole("vocab_size"),
        "num_layers": config.whole("num_hidden_layers", 32),
        "num_query_heads": heads,
        "hidden_dim": config.whole("hidden_size", 4096),
        "intermediate_dim": config.whole("intermediate_size", 11008),
        "num_key_value_heads": config.whole("num_key_value_heads", heads),
        "rope_max_wavelength": rope.number("rope_theta", config.number("rope_theta", 10000)),
        "layer_norm_epsilon": config.number("rms_norm_eps", 1e-6),
        "dropout": config.number("attention_dropout", 0),
        "tie_word_embeddings": is_tied or LANGUAGE_HEAD not in wanted,
        "max_sequence_length": length,
        "head_dim": config.whole("head_dim", 0, least=0) or None,
        "activation": config.choice("hidden_act", parts.ACTIVATIONS, "silu"),
        "rope_scaling": _rope_scaling(rope, length),
        "qkv_bias": biased,
        "output_bias": biased,
        "mlp_bias": config.flag("mlp_bias", False),
    }


def _mistral(config: Config, wanted: Collection[str]) -> dict[str, Any]:
    window = None if "sliding_window" in config.nulls else config.whole("sliding_window", 4096)
    return _llama(config, wanted) | {"sliding_window": window}


def _qwen2(config: Config, wanted: Collection[str]) -> dict[str, Any]:
    return _llama(config, wanted) | {"qkv_bias": True, "output_bias": False}


def _qwen3(config: Config, wanted: Collection[str]) -> dict[str, Any]:
    size = config.whole("head_dim", 128)
    return _llama(config, wanted) | {"query_key_norm": True, "head_dim": size}


_NAMES = {
    "token_embedding": "embed_tokens",
    "token_embedding.reverse_embeddings": LANGUAGE_HEAD,
    "blocks.{}.attention_norm": "layers.{}.input_layernorm",
    "blocks.{}.query": "layers.{}.self_attn.q_proj",
    "blocks.{}.key": "layers.{}.self_attn.k_proj",
    "blocks.{}.value": "layers.{}.self_attn.v_proj",
    "blocks.{}.query_norm": "layers.{}.self_attn.q_norm",
    "blocks.{}.key_norm": "layers.{}.self_attn.k_norm",
    "blocks.{}.attention_output": "layers.{}.self_attn.o_proj",
    "blocks.{}.mlp_norm": "layers.{}.post_attention_layernorm",
    "blocks.{}.gate": "layers.{}.mlp.gate_proj",
    "blocks.{}.up": "layers.{}.mlp.up_proj",
    "blocks.{}.down": "layers.{}.mlp.down_proj",
    "final_norm": "norm",
}
_SPARE = r".*rotary_emb\.inv_freq|lm_head\.weight"

for _kind, _read in {
    "llama": _llama,
    "mistral": _mistral,
    "qwen2": _qwen2,
    "qwen3": _qwen3,
}.items():
    FAMILIES[_kind] = Family(LlamaBackbone, _read, _NAMES, "model.", _SPARE, SCORE_HEAD)
