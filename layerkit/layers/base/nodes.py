"""A layer's symbolic calls, which give it an `input` and an `output`."""

import weakref

from layerkit.core.errors import StateError
from layerkit.core.symbolic import Node
from layerkit.core.trackable import MODEL_KINDS
from layerkit.layers.base.base_layer import BaseLayer

# The live models that are nested in others, by id. History never points forwards, so only here can
# one learn which model an Input belongs to.
NESTED_MODELS: weakref.WeakValueDictionary[int, BaseLayer] = weakref.WeakValueDictionary()


class NoHistoryError(StateError, AttributeError):
    """A layer or model was asked for symbolic tensors that it does not have."""


def add_node(layer: BaseLayer, node: Node) -> Node:
    """Notes a call of the layer, which does not keep the call alive."""
    if layer._lk_kind in MODEL_KINDS:
        NESTED_MODELS[id(layer)] = layer
    nodes = layer._lk_layer.nodes
    if len(nodes).bit_count() == 1:  # only at powers of two, so that many calls cost no more each
        nodes[:] = [old for old in nodes if old()]
    nodes.append(weakref.ref(node))
    return node


def nodes_of(layer: BaseLayer) -> list[Node]:
    return [node for reference in layer._lk_layer.nodes if (node := reference()) is not None]


def first_node(layer: BaseLayer, wanted: str) -> Node:
    for reference in layer._lk_layer.nodes:
        if (node := reference()) is not None:
            return node
    # An InputLayer's is made on demand, since a layer that held its own node would be a cycle.
    if (tensor := layer._lk_layer.input_tensor) is not None:
        return add_node(layer, Node(layer, (), {}, tensor))
    raise NoHistoryError(
        f"the layer {layer.name!r} has no {wanted}, since it is not part of a model that was "
        "built from an Input. Start the model with one."
    )
