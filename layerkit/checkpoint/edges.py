"""The labelled edges of live objects, as both saving and restoring see them."""

import enum
import json
from typing import Any

import numpy as np

from layerkit.checkpoint.format.plain import GENERATORS, SCALARS
from layerkit.checkpoint.keras_hooks import KerasHooks, has_hooks
from layerkit.core.trackable import CONTAINERS, Trackable, edges_of, walk

ARRAYS = (np.ndarray, *GENERATORS)  # kept wherever they are found
FOLLOWED = (Trackable, *CONTAINERS)


class Names(Trackable):
    """The base of Checkpoint: an object whose plain attributes are state too."""

    root: Any


def is_layer(node: Any) -> bool:
    return isinstance(node, Trackable) and hasattr(node, "_made_weights")


def is_unbuilt(node: Any) -> bool:
    return is_layer(node) and not node.built


def slots_of(node: Any) -> dict[Any, dict[str, Any]] | None:
    """An optimizer's slots by variable and name, or None for anything else."""
    return vars(node).get("_slots") if "_slots" in node._untracked else None


def recipe_of(optimizer: Any) -> Any:
    """The learning rate that an optimizer was made with, or its schedule's config."""
    if (rate := getattr(optimizer, "_first_learning_rate", None)) is not None:
        return float(rate)
    try:
        return json.loads(json.dumps(optimizer.get_config()["learning_rate"]))
    except Exception:  # a schedule of the user's own need not have a config
        return None


def is_auxiliary(node: Any) -> bool:
    """Whether a layer that holds this can do without it: an optimizer, a metric, a seed."""
    return not getattr(node, "_holds_weights", True) or getattr(node, "_is_seed_generator", False)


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
    is_keyed = isinstance(node, Trackable | dict)
    if not is_keyed:
        return [(str(key), key, value) for key, value in edges]
    if is_layer(node):
        edges = [edge for edge in edges if edge[1] is not node._made_weights]
        if nameless := _nameless_weights(node, [value for _, value in edges]):
            edges.append(("weights", nameless))
        if node.built and has_hooks(node):
            edges.append((".hooks", KerasHooks(node)))
    return [
        (key if type(key) is str and key[:1] != "#" else label_of(key), key, value)
        for key, value in edges
    ]


def _nameless_weights(layer: Any, values: list[Any]) -> list[Any]:
    """Those that `add_weight` made and no attribute holds. Only these go by their order."""
    named = set(map(id, values))
    if nameless := [weight for weight in layer._made_weights if id(weight) not in named]:
        named = {id(node) for node, _, _ in walk(values, lambda n: isinstance(n, CONTAINERS))}
    return [weight for weight in nameless if id(weight) not in named]


def holds(container: Any, kinds: Any) -> bool:
    """Whether there is one of these kinds in a container, or in the containers within it."""
    waiting, seen = [container], {id(container)}
    while waiting:
        node = waiting.pop()
        items = node.values() if isinstance(node, dict) else node
        types = set(map(type, items)) - SCALARS
        if any(issubclass(kind, kinds) for kind in types):
            return True
        for item in items if types else ():
            if isinstance(item, CONTAINERS) and id(item) not in seen:
                seen.add(id(item))
                waiting.append(item)
    return False


def put(holder: Any, key: Any, value: Any) -> None:
    if isinstance(holder, Trackable):
        vars(holder)[key] = value
    else:
        holder[key] = value
