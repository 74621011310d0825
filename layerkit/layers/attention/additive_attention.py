"""The AdditiveAttention layer."""

from typing import Any

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.layers.attention.attention import (
    Attention,
    pairwise_sums,
    query_value_key,
    scaled_scores,
)
from layerkit.layers.base.calling import is_shape


class AdditiveAttention(Attention):
    """`softmax(scores) @ value`, with the scores `sum(scale * tanh(query + key))`.

    Args:
        use_scale: Whether a `scale` is learnt for each feature. Otherwise it is 1.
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

    def __init__(self, use_scale: bool = True, dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(use_scale=use_scale, dropout=dropout, **kwargs)

    def _lk_common_config(self) -> dict[str, Any]:
        return {**super()._lk_common_config(), "seed": self.seed}

    def build(self, input_shape: Any) -> None:
        shapes = None if is_shape(input_shape) else input_shape  # one shape is no list of them
        features = query_value_key(shapes, "the inputs")[0][-1]
        self.scale = self.add_weight((features,), name="scale") if self.use_scale else None

    def _calculate_scores(self, query: Tensor, key: Tensor) -> Tensor:
        return ops.sum(scaled_scores(self, ops.tanh(pairwise_sums(query, key))), axis=-1)
