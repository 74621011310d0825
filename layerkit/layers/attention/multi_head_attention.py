"""The MultiHeadAttention layer."""

import math
from typing import Any

from layerkit import ops
from layerkit.core.dim import shapes_agree
from layerkit.core.errors import ShapeError, UnsupportedError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axes, as_sizes
from layerkit.layers.attention.base import ProjectedAttention, make_projections
from layerkit.layers.recurrent.gated_cell import own_arguments


class MultiHeadAttention(ProjectedAttention):
    """`softmax(Q @ K^T / sqrt(key_dim)) @ V` for each head, where Q, K and V are projections.

    One more projection joins the heads' results.

    Args:
        num_heads: How many heads there are.
        key_dim: Each head's width for queries and keys.
        value_dim: Each head's width for values; by default, `key_dim`.
        dropout: The share of the attention weights that training drops.
        use_bias: Whether each projection has a bias.
        output_shape: The output's last axes; by default, the query's last.
        attention_axes: The axes to attend over; by default, all but the batch and the features.
        sliding_window: If given, a query sees only keys that are fewer than this many steps away.
        flash_attention: A hint that changes no result. Scores are stored only if asked for.
        kernel_initializer: The initial values of the projections' kernels.
        bias_initializer: The initial values of their biases.
        kernel_regularizer: A penalty on the projections' kernels.
        bias_regularizer: A penalty on their biases.
        activity_regularizer: A penalty on the output of each projection, the last included.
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
        `(batch, queries, features)`, or `(batch, queries, *output_shape)`. The weights are
        `(batch, heads, queries, keys)`.

    Example:
        ```python
        import layerkit as keras

        x = keras.random.normal((2, 10, 16))
        attention = keras.layers.MultiHeadAttention(num_heads=4, key_dim=8)
        assert attention(x, x, use_causal_mask=True).shape == (2, 10, 16)
        ```
    """

    num_heads: int
    key_dim: int
    value_dim: int

    def __init__(
        self,
        num_heads: int,
        key_dim: int,
        value_dim: int | None = None,
        dropout: float = 0.0,
        use_bias: bool = True,
        output_shape: Any = None,
        attention_axes: Any = None,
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
        value_dim = key_dim if value_dim is None else value_dim
        super().__init__(own_arguments(locals()), **kwargs)
        self.output_shape = as_sizes(output_shape) if output_shape else None
        self.attention_axes = (
            None if attention_axes is None else as_sizes(attention_axes, "an axis")
        )
        # The last projection gives the output, which would otherwise be penalised twice.
        self._lk_projection_penalty, self.activity_regularizer = self.activity_regularizer, None

    def _lk_config_value(self, name: str) -> Any:
        is_penalty = name == "activity_regularizer"
        return super()._lk_config_value("_lk_projection_penalty" if is_penalty else name)

    # Keras's files know these four by their public names, and its subclasses by the private ones.
    _query_dense = property(lambda self: self.query_dense)
    _key_dense = property(lambda self: self.key_dense)
    _value_dense = property(lambda self: self.value_dense)
    _output_dense = property(lambda self: self.output_dense)

    def build(self, query_shape: Any, value_shape: Any, key_shape: Any = None) -> None:  # type: ignore[override]
        rank, axes = len(query_shape), self.attention_axes
        self._lk_axes = tuple(range(1, rank - 1)) if axes is None else as_axes(axes, rank)
        if 0 in self._lk_axes or rank - 1 in self._lk_axes:
            raise ShapeError(f"attention_axes {axes} must leave out the batch and the features")
        self.query_dense, self.key_dense, self._gate_dense, self.value_dense, self.output_dense = (
            make_projections(
                self,
                (query_shape, value_shape, key_shape),
                (self.num_heads, self.num_heads),
                (self.key_dim, self.value_dim),
                self.output_shape,
            )
        )

    def _lk_attend(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        masks: list[Tensor],
        causal: bool,
        training: Any,
        wants_scores: bool,
    ) -> tuple[Tensor, Any]:
        """Joins the attended axes into one, and the others into the batch."""
        rank, axes = query.ndim, self._lk_axes
        if rank == 4 and axes:
            return super()._lk_attend(query, key, value, masks, causal, training, wants_scores)
        if len(axes) > 1 and (causal or self.sliding_window):
            raise UnsupportedError(f"causal masks and windows need one attention axis, got {axes}")
        outer = [axis for axis in range(rank - 2) if axis not in axes]
        order = (*outer, *axes, rank - 2, rank - 1)
        query, key, value = (ops.transpose(x, order) for x in (query, key, value))
        batch = ops.shape(query)[: len(outer)]
        queries, keys = (ops.shape(x)[len(outer) : -2] for x in (query, key))
        if not shapes_agree(batch, ops.shape(key)[: len(outer)]):
            raise ShapeError(f"the query and the key must agree along the axes {outer}")
        whole = (*batch, self.num_heads, *queries, *keys)

        def joined(x: Tensor, length: tuple[Any, ...]) -> Tensor:
            return ops.reshape(x, (math.prod(batch), math.prod(length), *ops.shape(x)[-2:]))

        def joined_mask(mask: Tensor) -> Tensor:
            while mask.ndim < len(whole):
                mask = ops.expand_dims(mask, max(0, mask.ndim - 2 * len(axes)))
            sizes = (math.prod(batch), self.num_heads, math.prod(queries), math.prod(keys))
            return ops.reshape(ops.broadcast_to(mask, whole), sizes)

        mixed, scores = super()._lk_attend(
            joined(query, queries),
            joined(key, keys),
            joined(value, keys),
            [joined_mask(mask) for mask in masks],
            causal,
            training,
            wants_scores,
        )
        mixed = ops.reshape(mixed, (*batch, *queries, self.num_heads, self.value_dim))
        mixed = ops.transpose(mixed, sorted(range(rank), key=order.__getitem__))
        return mixed, ops.reshape(scores, whole) if wants_scores else None
