"""The labelled edges of live objects, as both saving and restoring see them."""

import enum
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from layerkit.checkpoint.format.plain import GENERATORS, SCALARS
from layerkit.checkpoint.keras_hooks import KerasHooks, has_hooks
from layerkit.core.pickling import PREFIX
from layerkit.core.protocols import LayerLike, OptimizerLike, is_layer, is_optimizer
from layerkit.core.trackable import CONTAINERS, Edges, Trackable, edges_of, walk
from layerkit.core.variable import Variable

CARRIED_STATES = "RecurrentStates"  # the class that holds a stateful layer's states
ARRAYS = (np.ndarray, *GENERATORS)  # kept wherever they are found


class Names(Trackable):
    """The base of Checkpoint: an object whose plain attributes are state too."""

    root: Any


def is_unbuilt(node: object) -> bool:
    return is_layer(node) and not node.built


def slots_of(node: object) -> Mapping[Variable, Mapping[str, Variable]]:
    """An optimizer's slots by variable and name. Anything else has none."""
    return node._lk_optimizer.slots if is_optimizer(node) else {}


def learning_rate_of(optimizer: OptimizerLike) -> Any:
    """The learning rate that an optimizer was made with, or its schedule's config."""
    if (rate := optimizer._lk_optimizer.first_learning_rate) is not None:
        return float(rate)
    try:
        return json.loads(json.dumps(optimizer.get_config()["learning_rate"]))
    except Exception:  # a schedule of the user's own need not have a config
        return None


def label_of_attribute(owner: Trackable, name: str) -> str:
    """A user's attribute whose name is the label of one of layerkit's gets a dot in front."""
    labels = owner._lk_labels
    return labels.get(name) or ("." + name if name in labels.values() else name)


def label_of(key: Any) -> str | None:
    """The same text for equal keys in any process, or None for a key that has no such text."""
    if isinstance(key, np.generic):
        key = key.item()
    if isinstance(key, str):
        text = str.__str__(key)
        return "#" + text if text.startswith("#") else text
    if isinstance(key, tuple):
        labels = list(map(label_of, key))
        return None if None in labels else f"#{labels!r}"
    if isinstance(key, int):
        return f"#{int(key)}"
    if isinstance(key, enum.Enum):
        return f"#{type(key).__name__}.{key.name}"
    return f"#{key!r}" if type(key) in SCALARS else None


def labelled_edges(node: Any) -> list[tuple[str | None, Any, Any]]:
    """Each (label, key, value) of a Trackable or a container."""
    edges = list(edges_of(node))
    if not isinstance(node, Trackable | dict):
        return [(str(key), key, value) for key, value in edges]
    if is_layer(node):
        edges = [edge for edge in edges if edge[1] is not node._lk_layer.added_weights]
        if nameless := _nameless_weights(node, [value for _, value in edges]):
            edges.append(("weights", nameless))
        if node.built and has_hooks(node):
            edges.append((".hooks", KerasHooks(node)))
    if isinstance(node, Trackable) and node._lk_labels:
        return [(label_of(label_of_attribute(node, key)), key, value) for key, value in edges]
    return [
        (key if type(key) is str and key[:1] != "#" else label_of(key), key, value)
        for key, value in edges
    ]


def shown_name(label: str | None, key: Any) -> str:
    """An edge's part of a path in a message."""
    return str(label if str(key).startswith(PREFIX) else key)


def _nameless_weights(layer: LayerLike, values: list[Any]) -> list[Variable]:
    """Those that `add_weight` made and no attribute holds. Only these go by their order."""
    named = set(map(id, values))
    if nameless := [weight for weight in layer._lk_layer.added_weights if id(weight) not in named]:
        named = {id(node) for node, _, _ in walk(values, lambda n: isinstance(n, CONTAINERS))}
    return [weight for weight in nameless if id(weight) not in named]


def holds(container: Any, kinds: Any) -> bool:
    """Whether there is one of these kinds in a container, or in the containers within it."""
    found = False

    def inner_containers(node: Any) -> Edges:
        nonlocal found
        items = node.values() if isinstance(node, dict) else node
        types = set(map(type, items)) - SCALARS  # so that a long list of numbers costs little
        found = found or any(issubclass(kind, kinds) for kind in types)
        return enumerate(items) if types and not found else ()

    for _ in walk(container, lambda node: isinstance(node, CONTAINERS), edges=inner_containers):
        if found:
            break
    return found


def put(holder: Any, key: Any, value: Any) -> None:
    if isinstance(holder, Trackable):
        vars(holder)[key] = value
    else:
        holder[key] = value
