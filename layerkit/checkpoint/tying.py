"""Ties together again the weights of a rebuilt model that were one variable when it was saved."""

from typing import Any

from layerkit.checkpoint import edges
from layerkit.checkpoint.matching import Matching
from layerkit.checkpoint.restore import Restore
from layerkit.core.protocols import is_layer
from layerkit.core.trackable import Trackable, edges_of, mark_changed, walk
from layerkit.core.variable import Variable


def tie_weights(restore: Restore, model: Trackable) -> None:
    if not _has_shared_variable(restore):
        return
    matching = Matching(restore)
    matching.start_at(model, restore.root)
    matching.finish(first=True)
    nodes = [node for node, _, _ in walk(model)]
    # A weight that was assigned over is still in its layer's saved list, and so stays in the list.
    layers = [
        layer
        for layer, number in matching.found.values()
        if is_layer(layer) and "weights" not in restore.manifest.nodes[number].get("edges", ())
    ]
    # Of those that were one, that from `add_weight` has the regularizer and the constraint.
    added = {id(weight) for layer in layers for weight in layer._lk_layer.added_weights}
    kept: dict[int, Variable] = {}
    for variable, number in sorted(matching.variables, key=lambda pair: id(pair[0]) not in added):
        kept.setdefault(number, variable)
    tied = {id(x): kept[number] for x, number in matching.variables if kept[number] is not x}

    def replaced(item: Any) -> Any:
        return tuple(map(replaced, item)) if type(item) is tuple else tied.get(id(item), item)

    for holder in (node for node in nodes if tied and not isinstance(node, tuple)):
        own = vars(holder) if isinstance(holder, Trackable) else None
        for key, item in edges_of(holder):
            if (own is None or own.get(key) is item) and _holds(item, tied):
                edges.put(holder, key, replaced(item))
        if isinstance(holder, Trackable):
            mark_changed(holder)
    for layer in layers:
        layer._lk_layer.added_weights = replaced(layer._lk_layer.added_weights)


def _holds(item: Any, tied: dict[int, Variable]) -> bool:
    return any(_holds(x, tied) for x in item) if type(item) is tuple else id(item) in tied


def _has_shared_variable(restore: Restore) -> bool:
    nodes = restore.manifest.nodes
    targets = [x for node in nodes for x in node.get("edges", {}).values()]
    variables = [target for target in targets if nodes[target]["kind"] == "variable"]
    return len(set(variables)) < len(variables)
