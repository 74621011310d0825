"""What attention layers with projections for several heads have in common."""

import functools
import math
from typing import Any, cast

from layerkit import ops, random
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.layers.base.layer import Layer
from layerkit.layers.core.einsum_dense import EinsumDense
from layerkit.layers.recurrent.gated_cell import keep_arguments
from layerkit.ops.nn import attention

_SUBLAYER_ARGUMENTS = (
    *("kernel_initializer", "kernel_regularizer", "kernel_constraint"),
    *("bias_initializer", "bias_regularizer", "bias_constraint"),
)


class ProjectedAttention(Layer):
    supports_masking = _lk_mixes_steps = True
    dropout: float
    use_bias: bool
    use_gate: bool
    sliding_window: int | None
    _lk_projection_penalty: Any = None  # an activity regularizer for the projections alone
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
        mixed, scores = self._lk_attend(
            *projected, masks, use_causal_mask, training, return_attention_scores
        )
        output = self._output_dense(mixed * self._gate_dense(query) if self.use_gate else mixed)
        return (output, scores) if return_attention_scores else output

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


def _projection(
    attention: ProjectedAttention,
    name: str,
    shape: Any,
    summed: int,
    made: tuple[int, ...],
    activation: Any = None,
) -> Any:
    """A built layer that turns the last `summed` axes of `shape` into the sizes `made`."""
    kept = "abcdefgh"[: len(shape) - summed]
    old, new = "mn"[:summed], "rstuvwxyz"[: len(made)]
    layer = EinsumDense(
        f"{kept}{old},{old}{new}->{kept}{new}",
        output_shape=(*[None] * (len(kept) - 1), *made),
        activation=activation,
        bias_axes=new if attention.use_bias else None,
        name=name,
        dtype=attention.dtype,
        trainable=attention._lk_trainable,
        activity_regularizer=attention._lk_projection_penalty or attention.activity_regularizer,
        **{argument: getattr(attention, argument) for argument in _SUBLAYER_ARGUMENTS},
    )
    layer.build(tuple(shape))
    return layer


def make_projections(
    layer: ProjectedAttention,
    shapes: tuple[Any, ...],
    heads: tuple[int, int],
    sizes: tuple[int, int],
    output: Any,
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
        _projection(layer, "query", query, 1, (heads[0], sizes[0])),
        _projection(layer, "key", key, 1, (heads[1], sizes[0])),
        _projection(layer, "gate", query, 1, mixed, "sigmoid") if layer.use_gate else None,
        _projection(layer, "value", value, 1, (heads[1], sizes[1])),
        _projection(layer, "attention_output", (*query[:-1], *mixed), 2, output or query[-1:]),
    ]
