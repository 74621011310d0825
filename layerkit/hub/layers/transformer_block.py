"""The block of every transformer here."""

import functools
from typing import Any

from layerkit import ops
from layerkit.core.errors import ArgumentError
from layerkit.core.tensor import Tensor
from layerkit.hub.layers import parts
from layerkit.hub.layers.attention import Attend
from layerkit.hub.layers.positions import Rotation, rotate
from layerkit.layers.base.arguments import whole_number
from layerkit.layers.base.layer import Layer
from layerkit.layers.regularization.dropout import Dropout

MOST_BLOCKS = 1000


class TransformerBlock(Layer):
    """Self-attention and then a feed-forward network, each added to its input.

    Args:
        normalize_first: Whether each half normalises its input, rather than the sum.
        gated: Whether the network's activations multiply a second projection, as in Llama.
        rms: Whether it normalises by the root mean square alone.
        query_key_norm: Whether each head's queries and keys are normalised.
        qkv_bias, output_bias, mlp_bias: Which of the projections have a bias.
    """

    def __init__(
        self,
        hidden_dim: int,
        intermediate_dim: int,
        num_heads: int,
        activation: str,
        epsilon: float,
        dropout: float,
        attention_dropout: float,
        normalize_first: bool,
        *,
        num_key_value_heads: int | None = None,
        head_dim: int | None = None,
        gated: bool = False,
        rms: bool = False,
        query_key_norm: bool = False,
        qkv_bias: bool = True,
        output_bias: bool = True,
        mlp_bias: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.num_heads, self.normalize_first = whole_number(num_heads, "num_heads"), normalize_first
        self.num_key_value_heads = num_key_value_heads or num_heads
        self.head_dim = head_dim or hidden_dim // num_heads
        if num_heads % self.num_key_value_heads or (not head_dim and hidden_dim % num_heads):
            raise ArgumentError(
                f"{num_heads} heads must divide the hidden size {hidden_dim}, and be a multiple of "
                f"the {self.num_key_value_heads} heads of keys and values"
            )
        dense = functools.partial(parts.dense, self)
        norm = functools.partial(parts.normalization, self, epsilon=epsilon, rms=rms)
        queries, keys = num_heads * self.head_dim, self.num_key_value_heads * self.head_dim

        self.query = dense("query", hidden_dim, queries, None, qkv_bias)
        self.key = dense("key", hidden_dim, keys, None, qkv_bias)
        self.value = dense("value", hidden_dim, keys, None, qkv_bias)
        self.query_norm = norm("query_norm", self.head_dim) if query_key_norm else None
        self.key_norm = norm("key_norm", self.head_dim) if query_key_norm else None
        self.attention_output = dense("attention_output", queries, hidden_dim, None, output_bias)
        self.attention_norm = norm("attention_norm", hidden_dim)

        wide = hidden_dim, intermediate_dim
        self.gate = dense("gate", *wide, activation, mlp_bias) if gated else None
        self.up = dense("up", *wide, None if gated else activation, mlp_bias)
        self.down = dense("down", intermediate_dim, hidden_dim, None, mlp_bias)
        self.mlp_norm = norm("mlp_norm", hidden_dim)

        self.dropout = Dropout(dropout, name="dropout", dtype=self.dtype)
        self.attention_dropout = Dropout(
            attention_dropout, name="attention_dropout", dtype=self.dtype
        )
        self.built = True

    def call(
        self, x: Tensor, attend: Attend, rotation: Rotation | None = None, training: bool = False
    ) -> Tensor:
        if self.normalize_first:
            x = x + self._attention(self.attention_norm(x), attend, rotation, training)
            return x + self._feed_forward(self.mlp_norm(x))
        x = self.attention_norm(x + self._attention(x, attend, rotation, training))
        return self.mlp_norm(x + self._feed_forward(x))

    def _attention(
        self, x: Tensor, attend: Attend, rotation: Rotation | None, training: bool
    ) -> Tensor:
        tokens, size = ops.shape(x)[:-1], self.head_dim
        query = ops.reshape(self.query(x), (*tokens, self.num_heads, size))
        key = ops.reshape(self.key(x), (*tokens, self.num_key_value_heads, size))
        value = ops.reshape(self.value(x), (*tokens, self.num_key_value_heads, size))
        if self.query_norm is not None and self.key_norm is not None:
            query, key = self.query_norm(query), self.key_norm(key)
        if rotation is not None:
            query, key = rotate(query, rotation), rotate(key, rotation)
        drop = self.attention_dropout if training and self.attention_dropout.rate else None
        mixed = ops.reshape(attend(query, key, value, drop), (*tokens, self.num_heads * size))
        return self.dropout(self.attention_output(mixed))

    def _feed_forward(self, x: Tensor) -> Tensor:
        wide = self.up(x) if self.gate is None else self.gate(x) * self.up(x)
        return self.dropout(self.down(wide))


def stack_of_blocks(owner: Layer, count: int, *args: Any, **kwargs: Any) -> list[TransformerBlock]:
    if whole_number(count, "num_layers") > MOST_BLOCKS:
        raise ArgumentError(f"num_layers can be at most {MOST_BLOCKS}, got {count}")
    return [
        TransformerBlock(*args, **kwargs, name=f"block_{index}", dtype=owner.dtype)
        for index in range(count)
    ]
