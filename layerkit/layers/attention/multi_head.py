"""Attention with several heads, between learned projections."""

import functools
import math
from typing import Any, cast

from layerkit import ops, random
from layerkit.core.dim import shapes_agree
from layerkit.core.errors import ArgumentError, ShapeError, UnsupportedError
from layerkit.core.serialization import register_built_in
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axes, as_sizes
from layerkit.layers.core.einsum_dense import EinsumDense
from layerkit.layers.layer import Layer
from layerkit.layers.recurrent.gated import keep_arguments, own_arguments
from layerkit.ops.nn import attention

__all__ = ["GroupedQueryAttention", "GroupQueryAttention", "MultiHeadAttention"]

_SUBLAYER_ARGUMENTS = (
    *("kernel_initializer", "kernel_regularizer", "kernel_constraint"),
    *("bias_initializer", "bias_regularizer", "bias_constraint", "activity_regularizer"),
)


class _ProjectedAttention(Layer):
    dropout: float
    use_bias: bool
    use_gate: bool
    sliding_window: int | None
    _query_dense: Any
    _key_dense: Any
    _gate_dense: Any
    _value_dense: Any
    _output_dense: Any

    def __init__(self, arguments: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        keep_arguments(self, arguments)
        window = self.sliding_window
        if window is not None and not (isinstance(window, int) and window > 0):
            raise ArgumentError(f"sliding_window must be a positive whole number, got {window!r}")
        self.seed_generator = random.SeedGenerator(arguments["seed"])

    def _projection(
        self, name: str, shape: Any, summed: int, made: tuple[int, ...], activation: Any = None
    ) -> Any:
        """A built layer that turns the last `summed` axes of `shape` into the sizes `made`."""
        kept = "abcdefgh"[: len(shape) - summed]
        old, new = "mn"[:summed], "rstuvwxyz"[: len(made)]
        layer = EinsumDense(
            f"{kept}{old},{old}{new}->{kept}{new}",
            output_shape=(*[None] * (len(kept) - 1), *made),
            activation=activation,
            bias_axes=new if self.use_bias else None,
            name=name,
            dtype=self.dtype,
            trainable=self._trainable,
            **{argument: getattr(self, argument) for argument in _SUBLAYER_ARGUMENTS},
        )
        layer.build(tuple(shape))
        return layer

    def _make_projections(
        self, shapes: tuple[Any, ...], heads: tuple[int, int], sizes: tuple[int, int], output: Any
    ) -> list[Any]:
        """The query, key, gate, value and output layers. `heads` are the queries' and the keys'."""
        query, value, key = (tuple(shapes[1] if shape is None else shape) for shape in shapes)
        fits = all(a == b or None in (a, b) for a, b in zip(key[1:-1], value[1:-1]))
        if not (2 <= len(query) == len(value) == len(key) <= 7 and fits):
            raise ShapeError(
                "expected a query, a value and a key of one rank, the last two alike but for "
                f"their features; got shapes {query}, {value} and {key}"
            )
        mixed = (heads[0], sizes[1])
        return [
            self._projection("query", query, 1, (heads[0], sizes[0])),
            self._projection("key", key, 1, (heads[1], sizes[0])),
            self._projection("gate", query, 1, mixed, "sigmoid") if self.use_gate else None,
            self._projection("value", value, 1, (heads[1], sizes[1])),
            self._projection("attention_output", (*query[:-1], *mixed), 2, output or query[-1:]),
        ]

    def compute_mask(self, inputs: Any, previous_mask: Any) -> Any:
        return previous_mask

    def call(
        self,
        query: Any,
        value: Any,
        key: Any = None,
        query_mask: Any = None,
        value_mask: Any = None,
        key_mask: Any = None,
        attention_mask: Any = None,
        return_attention_scores: bool = False,
        training: Any = None,
        use_causal_mask: bool = False,
    ) -> Any:
        """Attends from `query` to `value`, which is also the key unless one is given.

        `attention_mask` is (batch, queries, keys), or has an axis for the heads after the batch,
        and is true where allowed. The scores are (batch, heads, queries, keys).
        """
        sides = ((query_mask, -1), (value_mask, -2), (key_mask, -2))
        masks = [ops.expand_dims(mask, axis) for mask, axis in sides if mask is not None]
        if attention_mask is not None:
            masks.append(ops.convert_to_tensor(attention_mask))
        projected = (
            self._query_dense(query),
            self._key_dense(value if key is None else key),
            self._value_dense(value),
        )
        mixed, scores = self._attend(
            *projected, masks, use_causal_mask, training, return_attention_scores
        )
        output = self._output_dense(mixed * self._gate_dense(query) if self.use_gate else mixed)
        return (output, scores) if return_attention_scores else output

    def _attend(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        masks: list[Tensor],
        causal: bool,
        training: Any,
        wants_scores: bool,
    ) -> tuple[Tensor, Any]:
        """On (batch, time, heads, size). Gives the mixed values, and the weights if wanted."""
        (batch, queries, heads, size), keys = ops.shape(query), ops.shape(key)[1]
        masks = [ops.expand_dims(mask, 1) if mask.ndim == 3 else mask for mask in masks]
        masks = [cast(Tensor, attention.fitted_mask(mask, query, key, value)) for mask in masks]
        if self.sliding_window is not None:
            masks.append(ops.abs(attention.query_minus_key(queries, keys)) < self.sliding_window)
        mask = functools.reduce(ops.logical_and, masks) if masks else None
        dropout, scale = None, 1 / math.sqrt(size)
        if training and self.dropout:
            ones = ops.ones((batch, heads, queries, keys), self.dtype)
            dropout = random.dropout(ones, self.dropout, seed=self.seed_generator)
        if not wants_scores:
            # As in Keras, a query that sees no key takes the mean value unless there is dropout.
            spreads = not self.dropout
            return attention.attend(query, key, value, scale, mask, causal, spreads, dropout), None
        scores = attention.attention_scores(query, key, scale)
        weights = attention.attention_weights(scores, mask, causal, spreads=False)
        kept = weights if dropout is None else weights * dropout
        return attention.weighted_values(kept, value), weights


class MultiHeadAttention(_ProjectedAttention):
    """softmax(Q K^T / sqrt(key_dim)) V for each head, where Q, K and V are projections.

    Args:
        num_heads: How many heads there are.
        key_dim, value_dim: Each head's width for queries and keys, and for values.
        dropout: The share of the attention weights that training drops.
        output_shape: The output's last axes. By default the query's last.
        attention_axes: The axes to attend over. By default all but the batch and the features.
        sliding_window: If given, a query sees only keys that are fewer than this many steps away.
        flash_attention: A hint that changes no result. Scores are stored only if asked for.
        use_gate: Whether a sigmoid of a projection of the query scales each head's output.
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
        super().__init__({**own_arguments(locals()), "value_dim": value_dim or key_dim}, **kwargs)
        self.output_shape = as_sizes(output_shape) if output_shape else None
        self.attention_axes = (
            None if attention_axes is None else as_sizes(attention_axes, "an axis")
        )

    # Keras's files know these four by their public names, and its subclasses by the private ones.
    _query_dense = property(lambda self: self.query_dense)
    _key_dense = property(lambda self: self.key_dense)
    _value_dense = property(lambda self: self.value_dense)
    _output_dense = property(lambda self: self.output_dense)

    def build(self, query_shape: Any, value_shape: Any, key_shape: Any = None) -> None:  # type: ignore[override]
        rank, axes = len(query_shape), self.attention_axes
        self._axes = tuple(range(1, rank - 1)) if axes is None else as_axes(axes, rank)
        if 0 in self._axes or rank - 1 in self._axes:
            raise ShapeError(f"attention_axes {axes} must leave out the batch and the features")
        self.query_dense, self.key_dense, self._gate_dense, self.value_dense, self.output_dense = (
            self._make_projections(
                (query_shape, value_shape, key_shape),
                (self.num_heads, self.num_heads),
                (self.key_dim, self.value_dim),
                self.output_shape,
            )
        )

    def _attend(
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
        rank, axes = query.ndim, self._axes
        if rank == 4 and axes:
            return super()._attend(query, key, value, masks, causal, training, wants_scores)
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

        mixed, scores = super()._attend(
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


class GroupedQueryAttention(_ProjectedAttention):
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
        made = self._make_projections((query_shape, value_shape, key_shape), heads, sizes, None)
        self._query_dense, self._key_dense, self._gate_dense = made[:3]
        self._value_dense, self._output_dense = made[3:]


# Keras exports the class under this name, and its files use both.
GroupQueryAttention = GroupedQueryAttention
register_built_in("layers", {"GroupQueryAttention": GroupQueryAttention})
