"""Keeps a sound file from being replaced by an unbuilt model, or by weights that are NaN."""

import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.checkpoint.format.manifest import Node, join
from layerkit.checkpoint.format.reading import open_saved
from layerkit.checkpoint.io.limits import DamagedFileError, ForeignFileError
from layerkit.checkpoint.node_table import NodeTable
from layerkit.core.errors import CheckpointError


class NonFiniteWeightsError(CheckpointError):
    """Weights that are NaN or infinite would have replaced sound ones."""


def refuse_worse(table: NodeTable, old_path: Any) -> None:
    """Raises if the file at `old_path` has something that the new one, in `table`, has lost."""
    if not isinstance(old_path, str | os.PathLike) or not os.path.isfile(old_path):
        return
    spoilt = _non_finite(table.nodes, table.arrays.__getitem__)
    has_unbuilt = any(node.get("built") is False for node in table.nodes)
    if not (spoilt or has_unbuilt):
        return
    is_empty = has_unbuilt and next(_weights(table.nodes), None) is None
    try:
        with open_saved(old_path) as saved:
            nodes = saved.manifest.nodes
            is_empty = is_empty and next(_weights(nodes), None) is not None
            unbuilt = _first_unbuilt(table.nodes, nodes) if has_unbuilt else None
            if spoilt:
                before = _non_finite(nodes, lambda x: saved.read([("array", x)])["array", x])
                spoilt = spoilt if len(spoilt) > len(before) else []
    except DamagedFileError:
        return
    except ForeignFileError:
        unbuilt = None
    name, way_out = os.fsdecode(old_path), "To keep this too, save it elsewhere."
    if is_empty or unbuilt is not None:
        raise CheckpointError(
            f"{unbuilt or 'the model'} is not built, so it has no weights to take the place of "
            f"those in {name}. Load them or call it on some data first. {way_out}"
        )
    if spoilt:
        raise NonFiniteWeightsError(
            f"{table.paths[spoilt[0]] or 'the variable'} holds NaN or infinity, and so does not "
            f"take the place of the sound weights in {name}. {way_out}"
        )


def _weights(nodes: list[Node], root: int = 0) -> Iterator[tuple[int, bool]]:
    """Each variable outside optimizers and metrics, and whether a layer holds it."""
    seen, waiting = {root}, [(root, False)]
    while waiting:
        number, in_layer = waiting.pop()
        node = nodes[number]
        if node["kind"] == "variable":
            yield number, in_layer
        for child in () if node.get("auxiliary") else node.get("edges", {}).values():
            if child not in seen:
                seen.add(child)
                waiting.append((child, in_layer or "built" in node))


def _non_finite(nodes: list[Node], read: Callable[[int], NDArray[Any]]) -> list[int]:
    """What is not trained may be infinite on purpose, as a running minimum or a mask is."""
    found = []
    for number, in_layer in _weights(nodes):
        trainable = nodes[number].get("trainable", True)
        if (trainable or in_layer) and (array := read(nodes[number]["value"])).dtype.kind == "f":
            ends = array.min(initial=0), array.max(initial=0)
            if np.isnan(ends).any() or (trainable and in_layer and np.isinf(ends).any()):
                found.append(number)
    return found


def _first_unbuilt(new: list[Node], old: list[Node]) -> str | None:
    """The path of a layer that has no weights yet, but has some at the same place in the file."""
    seen, waiting = {0}, [(0, 0, "")]
    while waiting:
        here, there, path = waiting.pop()
        if new[here].get("built") is False and old[there].get("built"):
            if len(list(_weights(new, here))) < len(list(_weights(old, there))):
                return path
        for label, child in new[here].get("edges", {}).items():
            if child not in seen and label in old[there].get("edges", ()):
                seen.add(child)
                waiting.append((child, old[there]["edges"][label], join(path, label)))
    return None


def has_no_weights_yet(table: NodeTable) -> bool:
    return table.nodes[0].get("built") is False and next(_weights(table.nodes), None) is None
