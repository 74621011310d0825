"""The GroupedQueryAttention layer."""

from typing import Any

from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.layers.attention.base import ProjectedAttention, make_projections
from layerkit.layers.recurrent.gated_cell import own_arguments


class GroupedQueryAttention(ProjectedAttention):
    """`MultiHeadAttention` in which groups of query heads share a head of keys and values.

    Args:
        head_dim: Each head's width.
        num_query_heads, num_key_value_heads: The second must divide the first.
        The others: As in `MultiHeadAttention`.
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
