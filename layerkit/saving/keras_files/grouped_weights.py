"""Pairs the arrays of a `.keras` or a `.weights.h5` with a model's variables."""

import collections
import re
from collections.abc import Callable, Iterator
from typing import Any

from layerkit.core.pickling import is_built_in
from layerkit.core.protocols import is_layer, is_model, is_optimizer
from layerkit.core.trackable import CONTAINERS
from layerkit.core.variable import Variable
from layerkit.layers.base.base_layer import own_weights, stored_weights
from layerkit.layers.preprocessing.discretization import Discretization
from layerkit.saving.keras_files.files import KerasFile, Stored
from layerkit.saving.keras_files.grouped_names import (
    LayersOf,
    children,
    join,
    places,
    stem_of,
)

# What earlier releases called an attribute, beside the same name with or without an underscore.
_OLD_NAMES = {"layers": ("_layer_checkpoint_dependencies", "_self_tracked_trackables")}


class Groups:
    """Finds the group of each of a model's layers and optimizers.

    Which of several paths leads to an object's arrays has changed between releases, so this follows
    every path that the file has.

    Attributes:
        found: Each object that has something in the file, with its path, by its id.
    """

    def __init__(self, model: Any, file: KerasFile, layers_of: LayersOf) -> None:
        self.model, self.file, self.layers_of = model, file, layers_of
        self._names: dict[str, dict[str, None]] = collections.defaultdict(dict)
        for path in (*file.arrays, *file.assets):
            while path:
                path, _, name = path.rpartition("/")
                self._names[path][name] = None
        self.found: dict[int, tuple[str, Any]] = {}
        waiting = [("", model)]
        while waiting:
            path, node = waiting.pop()
            if not isinstance(node, CONTAINERS):
                if id(node) not in self.found or self.arrays_at(path):
                    self.found[id(node)] = path, node
            follow = self._items if isinstance(node, CONTAINERS) else self._attributes
            waiting += reversed([(join(path, name), x) for name, x in follow(path, node)])

    def _attributes(self, path: str, node: Any) -> Iterator[tuple[str, Any]]:
        named = dict(children(node, self.layers_of))
        for name, child in named.items():
            other = name[1:] if name.startswith("_") else f"_{name}"
            for known in (name, other, *_OLD_NAMES.get(name, ())):
                if known in self._names[path] and (known == name or known not in named):
                    yield known, child

    def _items(self, path: str, container: Any) -> list[tuple[str, Any]]:
        named = children(container, self.layers_of)
        if self.file.release >= (3,):
            return [(name, item) for name, item in named if name in self._names[path]]
        # Keras 2 skipped numbers, or counted a layer twice. Only their order is to be trusted.
        names = collections.defaultdict(list)
        for name in sorted(self._names[path], key=lambda name: (len(name), name), reverse=True):
            names[re.sub(r"_\d+$", "", name)].append(name)
        pairs = []
        for name, item in named:
            if id(item) not in self.found and (left := names[stem_of(item)]):
                if left[-1] == name or isinstance(item, CONTAINERS) or _has_state(item):
                    pairs.append((left.pop(), item))
        return pairs

    def arrays_at(self, path: str) -> list[Stored]:
        """The numbered arrays of the object at this path."""
        group = join(path, "vars")
        names = sorted(filter(str.isdecimal, self._names[group]), key=lambda x: (len(x), x))
        return [x for name in names if (x := self.file.arrays.get(f"{group}/{name}"))]

    def arrays_of(self, node: Any) -> list[Stored]:
        return self.arrays_at(self.found[id(node)][0]) if id(node) in self.found else []

    def pairs(self, refuse: Callable[[str], None]) -> list[tuple[Variable, Stored]]:
        """`refuse` hears of each layer that has more or fewer weights than its group."""
        pairs: dict[Variable, Stored] = {}
        unmatched = []
        for path, layer in places(self.model, self.layers_of):
            if not is_optimizer(layer) and not isinstance(layer, Discretization):
                weights, stored = stored_weights(layer), self.arrays_of(layer)
                if len(weights) == len(stored):
                    pairs.update(zip(weights, stored))
                elif not (_loads_its_own(layer) and self._store_of(layer)):
                    unmatched.append((path, layer, weights, stored))
        for path, layer, weights, stored in unmatched:
            if stored or not all(weight in pairs for weight in weights):
                unbuilt = "" if layer.built else " (it is not built yet)"
                refuse(
                    f"the layer {layer.name!r} has {len(weights)} weights{unbuilt}, but the file "
                    f"has {len(stored)} at {path or 'its root'}"
                )
        return list(pairs.items())

    def _store_of(self, layer: Any) -> dict[str, Stored]:
        group = join(self.found[id(layer)][0], "vars") if id(layer) in self.found else None
        paths = {name: f"{group}/{name}" for name in self._names.get(group or "/", ())}
        return {name: self.file.arrays[x] for name, x in paths.items() if x in self.file.arrays}

    def own_stores(self) -> list[tuple[Any, dict[str, Stored]]]:
        """Each layer that has a `load_own_variables` of its own, with the arrays to give it."""
        layers = [node for _, node in self.found.values() if _loads_its_own(node)]
        return [(layer, store) for layer in layers if (store := self._store_of(layer))]

    def left_out(self) -> list[str]:
        """The groups of the layers with weights that a saved model had, and this one lacks."""
        if self.file.release < (3,):  # Keras 2 stored some layers twice
            return []
        left = []
        for path, model in self.found.values():
            if is_model(model):
                group = join(path, "layers")
                own = dict(children(self.layers_of(model), self.layers_of))
                left += [join(group, name) for name in self._names[group] if name not in own]
        return left


def _loads_its_own(node: Any) -> bool:
    return is_layer(node) and not is_built_in(node.load_own_variables)


def _has_state(node: Any) -> bool:
    return any(
        is_optimizer(part) or own_weights(part) or hasattr(part, "adapt")
        for _, part in places(node)
    )
