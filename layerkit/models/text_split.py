"""Splitting a model where its text ends, so that the rest can run as a compiled step."""

from collections.abc import Sequence
from typing import Any

from layerkit.core.dtypes import STRING
from layerkit.core.errors import ArgumentError
from layerkit.core.symbolic import Node, SymbolicTensor
from layerkit.core.tree import sorted_leaves
from layerkit.layers.base.network import Network, history
from layerkit.layers.core.input_layer import InputLayer
from layerkit.models.inputs import conform, match, unwrapped


class NetworkSplit:
    """A network as two: `front` reads the strings, and `rest` takes its tensors."""

    def __init__(self, whole: Network, border: list[SymbolicTensor]) -> None:
        self.front = Network(whole.inputs, border)
        self.rest = Network(border, whole.outputs, whole.added)

    def read(self, inputs: Any) -> list[Any]:
        front = self.front
        return front.run(list(map(conform, match(front.inputs, inputs), front.sources)))

    def finish(self, tensors: Sequence[Any], **_: Any) -> Any:
        return unwrapped(self.rest.run(list(tensors)))


def split(network: Network) -> NetworkSplit | None:
    """None if the part that reads text also learns or draws random numbers."""
    readers = [node for node in network.nodes if any(x.dtype == STRING for x in node.inputs)]
    front = set(history([node.outputs for node in readers])[0])
    if any(map(_needs_the_step, front)):
        return None
    rest = {node for node in network.nodes if node not in front}
    used = [x for node in network.nodes if node in rest for x in node.inputs]
    used += sorted_leaves(network.outputs)
    border = list({x._origin: x for x in used if x._origin[0] not in rest}.values())
    # A mask would be lost between the halves, and an optional input may be None.
    if any(x.dtype == STRING or x._notes or _is_optional(x._origin[0]) for x in border):
        return None
    try:
        return NetworkSplit(network, border)
    except ArgumentError:  # the rest uses a size that only the text has
        return None


def _needs_the_step(node: Node) -> bool:
    layer = node.operation
    if isinstance(layer, str):
        return False
    learns = any(weight._made_trainable for weight in layer.weights)
    return learns or len(layer.variables) > len(layer.weights) or layer.activity_regularizer


def _is_optional(node: Node) -> bool:
    return isinstance(node.operation, InputLayer) and node.operation.optional
