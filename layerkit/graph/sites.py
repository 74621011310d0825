"""Works out which layer an op belongs to, in the backward pass too."""

from typing import Any

from layerkit.core.context import Observer, context, layer_path
from layerkit.core.plan import as_tuple


class LayerTracker(Observer):
    def __init__(self) -> None:
        # By the id of an op's output. The tape holds those that matter, so their ids stay theirs.
        self._layers: dict[int, str] = {}
        self._differentiating = ""

    def layer_of(self, result: Any) -> str:
        """The path of the layer that has just made `result`, or whose gradient it is part of."""
        layer = self._differentiating or layer_path(context.frame)
        for output in as_tuple(result)[:1]:
            self._layers[id(output)] = layer
        return layer

    def observe_gradient_of(self, result: Any) -> None:
        self._differentiating = self._layers.get(id(as_tuple(result)[0]), "")
