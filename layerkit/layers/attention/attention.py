"""Dot-product attention with one head."""

from typing import Any

from layerkit import ops, random
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.layers.base.masks import SavesMaskSettings, fitted
from layerkit.layers.recurrent.gated_cell import keep_arguments
from layerkit.ops.nn.attention import attend, attention_weights
from layerkit.ops.numpy.elementwise import broadcast_shapes


def query_value_key(items: Any, what: str) -> tuple[Any, Any, Any]:
    if not isinstance(items, list | tuple) or len(items) not in (2, 3):
        raise ArgumentError(f"expected {what} as [query, value] or [query, value, key]")
    return items[0], items[1], items[-1]


def pairwise_sums(query: Tensor, key: Tensor) -> Tensor:
    return ops.expand_dims(query, -2) + ops.expand_dims(key, -3)


class Attention(SavesMaskSettings):
    """`softmax(scores) @ value`, with one head and no projections.

    Args:
        use_scale: Whether there is a learnt scalar `scale`. Otherwise it is 1.
        score_mode: "dot" for `scale * query @ key^T`, or "concat" for
            `w * sum(tanh(scale * (query + key)))` with a learnt scalar `w`.
        dropout: The share of the attention weights that training drops.
        seed: Starts the layer's own random stream.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Call arguments:
        inputs: `[query, value]` or `[query, value, key]`. The key is by default the value.
        mask: `[query_mask, value_mask]`, of shapes `(batch, queries)` and `(batch, keys)`. Either
            may be None. A masked query gives zeros, and a masked key is not attended to.
        training: Whether dropout is on.
        return_attention_scores: Whether to give the attention weights after the output.
        use_causal_mask: Whether a query is kept from the keys that come after it.

    Input shape:
        A query `(batch, queries, dim)`, a value `(batch, keys, value_dim)` and a key
        `(batch, keys, dim)`.

    Output shape:
        `(batch, queries, value_dim)`. The weights are `(batch, queries, keys)`.
    """

    _lk_mixes_steps = True
    dropout: float

    def __init__(
        self,
        use_scale: bool = False,
        score_mode: str = "dot",
        dropout: float = 0.0,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if score_mode not in ("dot", "concat"):
            raise ArgumentError(f"score_mode must be 'dot' or 'concat', got {score_mode!r}")
        keep_arguments(self, {"dropout": dropout})
        self.use_scale, self.score_mode, self.seed = use_scale, score_mode, seed
        self.seed_generator = random.SeedGenerator(seed)

    def build(self, input_shape: Any) -> None:
        self.scale = self.add_weight((), "ones", name="scale") if self.use_scale else None
        if self.score_mode == "concat":
            self.concat_score_weight = self.add_weight((), "ones", name="concat_score_weight")

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return mask[0] if mask else None

    def _calculate_scores(self, query: Tensor, key: Tensor) -> Tensor:
        if self.score_mode == "dot":
            return scaled_scores(self, ops.matmul(query, ops.swapaxes(key, -2, -1)))
        sums = ops.sum(ops.tanh(scaled_scores(self, pairwise_sums(query, key))), axis=-1)
        return self.concat_score_weight * sums

    def call(
        self,
        inputs: Any,
        mask: Any = None,
        training: bool = False,
        return_attention_scores: bool = False,
        use_causal_mask: bool = False,
    ) -> Any:
        """`mask` is [query mask, value mask], either of which may be None."""
        query, value, key = query_value_key(inputs, "the inputs")
        query_mask, allowed, _ = query_value_key(mask or [None, None], "the masks")
        if min(x.ndim for x in inputs) < 2:
            raise ShapeError(f"expected (batch, time, features), got {[x.shape for x in inputs]}")
        query, value, key = (ops.cast(x, self.dtype) for x in (query, value, key))
        if allowed is not None:
            allowed = ops.expand_dims(_of_steps(allowed, value, query), -2)
        drops = training and self.dropout
        own_scores = type(self)._calculate_scores is Attention._calculate_scores
        fusable = own_scores and self.score_mode == "dot" and all(x.ndim == 3 for x in inputs)
        fusable = fusable and len({x.shape[0] for x in inputs}) == 1
        if fusable and not drops and not return_attention_scores:
            heads = [ops.expand_dims(x, 2) for x in (scaled_scores(self, query), key, value)]
            allowed = None if allowed is None else ops.expand_dims(allowed, 1)
            output = ops.squeeze(
                attend(heads[0], heads[1], heads[2], 1.0, allowed, use_causal_mask), 2
            )
        else:
            scores = self._calculate_scores(query, key)
            weights = attention_weights(scores, allowed, use_causal_mask, spreads=False)
            if drops:
                weights = random.dropout(weights, self.dropout, seed=self.seed_generator)
            output = ops.matmul(weights, value)
        if query_mask is not None:
            output = ops.where(ops.expand_dims(_of_steps(query_mask, query, value), -1), output, 0)
        return (output, weights) if return_attention_scores else output


def _of_steps(mask: Any, x: Tensor, other: Tensor) -> Tensor:
    """A mask for the steps of `x`, whose leading axes broadcast with those of `other`."""
    leading = broadcast_shapes(ops.shape(x)[:-2], ops.shape(other)[:-2])
    return fitted(mask, (*leading, ops.shape(x)[-2]))


def scaled_scores(layer: Attention, x: Tensor) -> Tensor:
    return x if layer.scale is None else x * layer.scale
