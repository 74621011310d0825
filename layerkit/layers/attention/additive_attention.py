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


class AdditiveAttention(Attention):
    """`Attention` with the scores sum(scale * tanh(query + key)), and a scale for each feature."""

    def __init__(self, use_scale: bool = True, dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(use_scale=use_scale, dropout=dropout, **kwargs)

    def _lk_common_config(self) -> dict[str, Any]:
        return {**super()._lk_common_config(), "seed": self.seed}

    def build(self, input_shape: Any) -> None:
        features = query_value_key(input_shape, "the inputs")[0][-1]
        self.scale = self.add_weight((features,), name="scale") if self.use_scale else None

    def _calculate_scores(self, query: Tensor, key: Tensor) -> Tensor:
        return ops.sum(scaled_scores(self, ops.tanh(pairwise_sums(query, key))), axis=-1)
