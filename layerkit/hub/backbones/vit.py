"""The Vision Transformer, as transformers and timm publish it."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from layerkit import ops
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import per_axis
from layerkit.hub.backbones.backbone import (
    FAMILIES,
    TIMM_FAMILIES,
    Backbone,
    Family,
    Head,
    finish_building,
    keep_arguments,
)
from layerkit.hub.backbones.bert import encoder_arguments
from layerkit.hub.layers import parts
from layerkit.hub.layers.attention import WholeAttention
from layerkit.hub.layers.transformer_block import stack_of_blocks
from layerkit.hub.presets.config import Config
from layerkit.hub.presets.weights import Names, Source
from layerkit.layers.convolutional.conv import Conv2D
from layerkit.layers.regularization.dropout import Dropout


class ViTBackbone(Backbone):
    """A transformer over an image's patches, with a class token before them.

    Args:
        image_shape: (height, width, channels).
        patch_size: A patch's height and width, as one number or two.
        num_layers: The number of blocks.
        num_heads: The heads of attention in each.
        hidden_dim: The size of each patch's vector.
        mlp_dim: Its size within a block's feed-forward network.
        dropout_rate: The rate after the embeddings and each half of a block.
        attention_dropout: The rate for the weights of attention.
        layer_norm_epsilon: Added to each variance.
        activation: The feed-forward network's, by name.
        qkv_bias: Whether queries, keys and values have a bias.

    Input shape:
        (batch, *image_shape), already normalised.

    Output shape:
        (batch, 1 + patches, hidden_dim), with the class token first.
    """

    _lk_reads_text = False

    def __init__(
        self,
        image_shape: Sequence[int],
        patch_size: int | Sequence[int],
        num_layers: int,
        num_heads: int,
        hidden_dim: int,
        mlp_dim: int,
        dropout_rate: float = 0,
        attention_dropout: float = 0,
        layer_norm_epsilon: float = 1e-6,
        *,
        activation: str = "gelu",
        qkv_bias: bool = True,
        **kwargs: Any,
    ) -> None:
        keep_arguments(self, ViTBackbone, locals())
        shape, patch = (
            per_axis(image_shape, 3, "image_shape"),
            per_axis(patch_size, 2, "patch_size"),
        )
        size, epsilon = hidden_dim, layer_norm_epsilon
        options: dict[str, Any] = {"data_format": "channels_last", "dtype": self.dtype}
        patches = Conv2D(size, patch, patch, name="patch_embedding", **options)
        self.patch_embedding = parts.built(patches, *shape)
        length = 1 + (shape[0] // patch[0]) * (shape[1] // patch[1])
        self.class_token = self.add_weight((1, 1, size), parts.initializer(), name="class_token")
        self.positions = self.add_weight((1, length, size), parts.initializer(), name="positions")
        self.embeddings_dropout = Dropout(dropout_rate, name="embeddings_dropout", dtype=self.dtype)
        self.blocks = stack_of_blocks(
            *(self, num_layers, size, mlp_dim, num_heads, activation, epsilon),
            *(dropout_rate, attention_dropout),
            normalize_first=True,
            qkv_bias=qkv_bias,
        )
        self.final_norm = parts.normalization(self, "final_norm", size, epsilon)
        finish_building(self)

    def call(self, inputs: Any) -> Tensor:  # type: ignore[override]
        if tuple(inputs.shape[1:]) != (shape := tuple(self.image_shape)):
            raise ShapeError(f"expected a batch of images of shape {shape}, got {inputs.shape}")
        batch, (_, length, size) = ops.shape(inputs)[0], self.positions._spec.shape
        patches = self.patch_embedding(ops.cast(inputs, self.dtype))
        first = ops.broadcast_to(self.class_token, (batch, 1, size))
        x = ops.concatenate([first, ops.reshape(patches, (batch, length - 1, size))], 1)
        x, attend = self.embeddings_dropout(x + self.positions), WholeAttention()
        for block in self.blocks:
            x = block(x, attend)
        return self.final_norm(x)


def _arguments(config: Config, wanted: Collection[str]) -> dict[str, Any]:
    size = per_axis(config.numbers("image_size", 224, int), 2, "image_size")
    return encoder_arguments(config, 0) | {
        "image_shape": (*size, config.whole("num_channels", 3)),
        "patch_size": config.numbers("patch_size", 16, int),
        "mlp_dim": config.whole("intermediate_size", 3072),
        "dropout_rate": config.number("hidden_dropout_prob", 0),
        "qkv_bias": config.flag("qkv_bias", True),
    }


# Blocks, heads and the hidden size.
_TIMM_SIZES = {
    "tiny": (12, 3, 192),
    "small": (12, 6, 384),
    "base": (12, 12, 768),
    "large": (24, 16, 1024),
}


def _timm_arguments(config: Config, wanted: Collection[str]) -> dict[str, Any]:
    config.require(model_args={}, global_pool="token")
    pattern = rf"vit_({'|'.join(_TIMM_SIZES)})_patch(8|16|32)_(224|384)"
    if not (match := re.fullmatch(pattern, config.text("architecture"))):
        raise config.unsupported("architecture", f"of timm's ViTs only {pattern}")
    layers, heads, size = _TIMM_SIZES[match[1]]
    return {
        "image_shape": (int(match[3]), int(match[3]), 3),
        "patch_size": int(match[2]),
        "num_layers": layers,
        "num_heads": heads,
        "hidden_dim": size,
        "mlp_dim": 4 * size,
    }


_NAMES = {
    "patch_embedding": "embeddings.patch_embeddings.projection",
    "class_token": "embeddings.cls_token",
    "positions": "embeddings.position_embeddings",
    "blocks.{}.attention_norm": "encoder.layer.{}.layernorm_before",
    "blocks.{}.query": "encoder.layer.{}.attention.attention.query",
    "blocks.{}.key": "encoder.layer.{}.attention.attention.key",
    "blocks.{}.value": "encoder.layer.{}.attention.attention.value",
    "blocks.{}.attention_output": "encoder.layer.{}.attention.output.dense",
    "blocks.{}.mlp_norm": "encoder.layer.{}.layernorm_after",
    "blocks.{}.up": "encoder.layer.{}.intermediate.dense",
    "blocks.{}.down": "encoder.layer.{}.output.dense",
    "final_norm": "layernorm",
}
_TIMM_NAMES: Names = {
    "patch_embedding": "patch_embed.proj",
    "class_token": "cls_token",
    "positions": "pos_embed",
    "blocks.{}.attention_norm": "blocks.{}.norm1",
    "blocks.{}.query": Source("blocks.{}.attn.qkv", 0, 3),
    "blocks.{}.key": Source("blocks.{}.attn.qkv", 1, 3),
    "blocks.{}.value": Source("blocks.{}.attn.qkv", 2, 3),
    "blocks.{}.attention_output": "blocks.{}.attn.proj",
    "blocks.{}.mlp_norm": "blocks.{}.norm2",
    "blocks.{}.up": "blocks.{}.mlp.fc1",
    "blocks.{}.down": "blocks.{}.mlp.fc2",
    "final_norm": "norm",
}
_SPARE = r"(pooler|decoder)\..*|embeddings\.mask_token"

FAMILIES["vit"] = Family(ViTBackbone, _arguments, _NAMES, "vit.", _SPARE, Head("classifier"))
TIMM_FAMILIES["vit_"] = Family(ViTBackbone, _timm_arguments, _TIMM_NAMES, "", "", Head("head"))
