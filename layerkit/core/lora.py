"""A weight with a low-rank update, as layers and their files both see it."""

from typing import Any, NamedTuple

from layerkit.core.tensor import Tensor
from layerkit.core.variable import Variable


class Lora(NamedTuple):
    """The layer computes with weight + alpha / rank * a @ b, and trains only `a` and `b`."""

    weight: Variable
    a: Variable  # the weight's shape, with the rank as its last size
    b: Variable  # (rank, the weight's last size)
    alpha: float

    def scaled(self, x: Any) -> Any:
        """x * alpha / rank"""
        rank = self.b._spec.shape[0]
        return x if self.alpha == rank else x * (self.alpha / rank)

    def merged(self) -> Tensor:
        return merge(*self)


def merge(weight: Any, a: Any, b: Any, alpha: float) -> Tensor:
    merged: Tensor = weight + (a @ b) * (alpha / b.shape[0])
    return merged


def factor_names(weight: str) -> tuple[str, str]:
    """The attributes that hold the factors of the weight "kernel" or "embeddings"."""
    return f"lora_{weight}_a", f"lora_{weight}_b"
