"""The GroupedQueryAttention layer."""

from typing import Any

from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.layers.attention.base import ProjectedAttention, make_projections
from layerkit.layers.recurrent.gated_cell import own_arguments


class GroupedQueryAttention(ProjectedAttention):
    """Multi-head attention in which groups of query heads share a head of keys and values.

    Each head gives `softmax(Q @ K^T / sqrt(head_dim)) @ V`, where Q, K and V are projections. One
    more projection joins the results.

    Args:
        head_dim: Each head's width.
        num_query_heads: How many heads of queries there are.
        num_key_value_heads: How many of keys and values. It must divide `num_query_heads`.
        dropout: The share of the attention weights that training drops.
        use_bias: Whether each projection has a bias.
        sliding_window: If given, a query sees only keys that are fewer than this many steps away.
        flash_attention: A hint that changes no result. Scores are stored only if asked for.
        kernel_initializer: The initial values of the projections' kernels.
        bias_initializer: The initial values of their biases.
        kernel_regularizer: A penalty on the projections' kernels.
        bias_regularizer: A penalty on their biases.
        activity_regularizer: A penalty on the output, and on that of each projection.
        kernel_constraint: Applied to the projections' kernels after each update.
        bias_constraint: Applied to their biases after each update.
        use_gate: Whether a sigmoid of a projection of the query scales each head's output.
        seed: Starts the layer's own random stream.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Call arguments:
        query: Shape `(batch, queries, features)`.
        value: Shape `(batch, keys, value_features)`. For self-attention, pass the query again.
        key: Shape `(batch, keys, key_features)`; by default, the value.
        query_mask: The query's steps that count, `(batch, queries)`; by default, its own mask.
        value_mask: The same for the value, `(batch, keys)`.
        key_mask: The same for the key, `(batch, keys)`.
        attention_mask: True where a query may see a key: `(batch, queries, keys)`, or with an axis
            for the heads after the batch.
        return_attention_scores: Whether to give the attention weights after the output.
        training: Whether dropout is on.
        use_causal_mask: Whether a query is kept from the keys that come after it.

    Output shape:
        The query's. The weights are `(batch, num_query_heads, queries, keys)`.
    """

    head_dim: int
    num_query_heads: int
    num_key_value_heads: int

    def __init__(
        self,
        head_dim: int,
        num_query_heads: int,
        num_key_value_heads: int,
        dropout: float = 0.0,
        use_bias: bool = True,
        sliding_window: int | None = None,
        flash_attention: bool | None = None,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        use_gate: bool = False,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(own_arguments(locals()), **kwargs)
        if num_query_heads % num_key_value_heads:
            raise ArgumentError(
                f"num_key_value_heads must divide num_query_heads, got {num_key_value_heads} and "
                f"{num_query_heads}"
            )

    def build(self, query_shape: Any, value_shape: Any, key_shape: Any = None) -> None:  # type: ignore[override]
        if len(query_shape) != 3:
            raise ShapeError(f"expected (batch, time, features), got shape {tuple(query_shape)}")
        heads, sizes = (self.num_query_heads, self.num_key_value_heads), (self.head_dim,) * 2
        made = make_projections(self, (query_shape, value_shape, key_shape), heads, sizes, None)
        self._query_dense, self._key_dense, self._gate_dense = made[:3]
        self._value_dense, self._output_dense = made[3:]


# Keras exports the class under this name, and its files use both.
GroupQueryAttention = GroupedQueryAttention
