"""Loads a model's weights into a layer whose LoRA is not the saved one.

A file keeps the frozen weight and the two factors apart, so that a run resumes exactly. A layer
with no LoRA, or with another rank or alpha, takes them merged, and its own update starts at zero.
"""

from collections.abc import Callable
from typing import NamedTuple

from layerkit.checkpoint.format.manifest import Manifest, Node
from layerkit.checkpoint.io import limits
from layerkit.core.conversion import as_tensor
from layerkit.core.lora import Lora, factor_names, merge
from layerkit.core.protocols import LayerLike
from layerkit.core.tensor import Tensor
from layerkit.core.variable import Variable
from layerkit.ops.numpy.creation import zeros


class SavedLora(NamedTuple):
    name: str  # of the weight
    nodes: tuple[int, ...]  # the weight's, and the two factors'
    rank: int
    alpha: float


def saved_lora(manifest: Manifest, node: Node) -> SavedLora | None:
    if "lora_alpha" not in node:
        return None
    edges = node.get("edges", {})
    name = "embeddings" if "lora_embeddings_a" in edges else "kernel"
    numbers = tuple(edges[label] for label in (name, *factor_names(name)) if label in edges)
    variables = [manifest.nodes[n] for n in numbers if manifest.nodes[n]["kind"] == "variable"]
    match [manifest.values[variable["value"]]["shape"] for variable in variables]:
        case [*rows, columns], a, [rank, width] if rank and a == [*rows, rank] and width == columns:
            return SavedLora(name, numbers, rank, node["lora_alpha"])
    raise limits.damaged(manifest.name, f"the LoRA factors of {node.get('name')!r} do not fit")


class Merge(NamedTuple):
    """What is to be done for one layer, beside loading its weight."""

    weight: Variable
    live: Lora | None
    saved: SavedLora | None

    def is_factor(self, value: object) -> bool:
        return self.live is not None and (value is self.live.a or value is self.live.b)

    @property
    def saved_labels(self) -> tuple[str, ...]:
        return () if self.saved is None else factor_names(self.saved.name)

    @property
    def saved_nodes(self) -> tuple[int, ...]:
        return () if self.saved is None else self.saved.nodes

    def values(self, read: Callable[[int], Tensor]) -> dict[Variable, Tensor]:
        values = {}
        if self.saved is not None:
            weight, a, b = (as_tensor(read(n), self.weight.dtype) for n in self.saved.nodes)
            values[self.weight] = merge(weight, a, b, self.saved.alpha)
        if self.live is not None:  # `a` stays, since two zero factors would never learn
            values[self.live.b] = zeros(self.live.b.shape, self.live.b.dtype)
        return values


def merge_for(layer: LayerLike, manifest: Manifest, node: Node) -> Merge | None:
    """None if the layer and the saved one have the same LoRA, or none."""
    live, saved = layer._lk_lora, saved_lora(manifest, node)
    if live is not None:
        is_same = saved is not None and (saved.rank, saved.alpha) == (live.b.shape[0], live.alpha)
        return None if is_same else Merge(live.weight, live, saved)
    if saved is not None and isinstance(weight := vars(layer).get(saved.name), Variable):
        return Merge(weight, None, saved)
    return None
