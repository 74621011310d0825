"""Turns a graph of live objects into a manifest's nodes and the arrays that they refer to."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from layerkit.checkpoint import edges
from layerkit.checkpoint.format import layout, plain
from layerkit.checkpoint.format.manifest import Node, join
from layerkit.checkpoint.io import limits
from layerkit.checkpoint.node_table import NodeTable
from layerkit.checkpoint.pending import add_pending_values
from layerkit.core.context import isolated
from layerkit.core.errors import ArgumentError, UnsupportedError, add_context
from layerkit.core.protocols import is_auxiliary, is_layer, is_model, is_optimizer
from layerkit.core.serialization import leaving_out, serialize
from layerkit.core.tensor import Tensor
from layerkit.core.trackable import (
    CONTAINERS,
    FOLLOWED,
    Edges,
    Trackable,
    refuse_hidden_state,
    walk,
)
from layerkit.core.variable import Variable

_STATE = (*FOLLOWED, *edges.ARRAYS)
_MOST_PATH_CHARACTERS = 500


class Capture(NodeTable):
    """All that is reachable from `root`, as it is now. `names` adds its attributes to the root's.

    The objects in `without` are passed over. Later writes to the variables do not show in `arrays`,
    and nothing is copied until they happen.
    """

    def __init__(
        self, root: Any, names: Trackable | None = None, without: Iterable[Any] = ()
    ) -> None:
        self.left_out = {id(item) for item in without if item is not None}
        super().__init__()
        self._array_numbers: dict[int, tuple[int, Any]] = {}
        self._to_expand: dict[int, bool] = {}  # by node, whether plain data in it is state
        self._holds_objects: set[int] = set()
        self._in_layer = False  # whether a layer holds what is being added
        self._held_by_layers: set[int] = set()  # containers' nodes
        self._unlabelled: list[tuple[str, Any, Any]] = []
        with isolated():
            if self._add(root, "", named=True) is None:
                raise ArgumentError(f"there is nothing to save in {root!r:.80}")
            for _ in walk(root, breadth_first=True, edges=lambda node: self._follow(node, names)):
                pass
            self._refuse_unlabelled()
            refuse_hidden_state([x for x in self.objects if isinstance(x, FOLLOWED)])
            for number in range(len(self.nodes)):
                if "slots" in self.nodes[number]:
                    self._add_slots(number)
            add_pending_values(self)

    def _add(self, item: Any, path: str, named: bool) -> int | None:
        """The item's node, or None if it is not state. Plain data is state if it is `named`."""
        if id(item) in self.numbers:
            return self.numbers[id(item)]
        if id(item) in self.left_out:
            return None
        try:
            node = self._describe(item, path, named)
        except UnsupportedError as error:
            add_context(error, f"cannot save {path or 'the root'!r}")
            raise
        if node is None:
            return None
        number = self.append(node, item, path)
        if type(item) not in plain.SCALARS:
            self.numbers[id(item)] = number
        if "edges" in node:
            inherited = named and not isinstance(item, Trackable)
            if self._in_layer and not isinstance(item, Trackable):
                self._held_by_layers.add(number)
            self._to_expand[number] = inherited or isinstance(item, edges.Names)
        return number

    def _describe(self, item: Any, path: str, named: bool) -> Node | None:
        if isinstance(item, Variable):
            frozen = {"trainable": False} if not item.trainable else {}
            return {"kind": "variable", "value": self.store(item.value._view(), path), **frozen}
        if isinstance(item, Trackable):
            return self._describe_object(item, path)
        container: Node = {"kind": "dict" if isinstance(item, dict) else "list", "edges": {}}
        is_container = isinstance(item, CONTAINERS)
        if is_container and self._leads_to_objects(item):
            return container
        if (
            named
            or isinstance(item, edges.ARRAYS)
            or (is_container and edges.holds(item, edges.ARRAYS))
        ):
            try:
                return {"kind": "data", **self._encode(item, path)}
            except UnsupportedError:
                if is_container:
                    return container
                if named or not self._in_layer:  # a layer's code makes such constants again
                    raise
        return None

    def _leads_to_objects(self, container: Any) -> bool:
        if id(container) not in self._holds_objects and not edges.holds(container, Trackable):
            return False
        items = container.values() if isinstance(container, dict) else container
        if len(inner := [item for item in items if type(item) not in plain.SCALARS]) == 1:
            self._holds_objects.add(id(inner[0]))  # so that a long chain is searched once
        return True

    def _describe_object(self, item: Any, path: str) -> Node:
        if isinstance(item, edges.Names) and item.root is not None:
            raise UnsupportedError("a Checkpoint with a root cannot be in another. Use its root.")
        node: Node = {"kind": "object", "class": type(item).__name__, "edges": {}}
        if is_layer(item):
            node.update(name=str(item.name), built=bool(item.built))
            if not item.trainable:
                node["trainable"] = False
            if (lora := item._lk_lora) is not None:
                node["lora_alpha"] = float(lora.alpha)
            if item._lk_loss_functions:
                node["loss_functions"] = len(item._lk_loss_functions)
        if is_auxiliary(item):
            node["auxiliary"] = True
        if is_optimizer(item):
            node["slots"] = []
            node["learning_rate"] = edges.learning_rate_of(item)
        if (state := item.get_checkpoint_state()) is not None:
            node.update(self._encode(state, join(path, ".state")))
        return node

    def _encode(self, state: Any, path: str) -> Node:
        encoded, arrays = plain.encode(state)
        numbers = []
        for position, array in enumerate(arrays):
            if id(array) not in self._array_numbers:
                dataset = path if len(arrays) == 1 else join(path, str(position))
                # A copy, since a write between the digest and the disk would spoil the file.
                self._array_numbers[id(array)] = self.store(np.array(array), dataset), array
            numbers.append(self._array_numbers[id(array)][0])
        return {"state": encoded, "arrays": numbers} if numbers else {"state": encoded}

    def _follow(self, holder: Any, names: Trackable | None) -> Edges:
        """Adds nodes for what an object holds, and gives those that have edges of their own."""
        number, first_new = self.numbers.get(id(holder), 0), len(self.nodes)
        if names is not None and not number:
            self._expand(0, names, named=True)
        if number in self._to_expand:
            self._expand(number, holder, self._to_expand[number])
        new = range(first_new, len(self.nodes))
        return [(at, self.objects[at]) for at in new if at in self._to_expand]

    def _expand(self, number: int, holder: Any, named: bool) -> None:
        found, path = self.nodes[number].get("edges"), self.paths[number]
        self._in_layer = is_layer(holder) or number in self._held_by_layers
        for label, key, child in edges.labelled_edges(holder):
            if not named and (type(child) in plain.SCALARS or not isinstance(child, _STATE)):
                continue
            if found is None:
                raise ArgumentError(
                    "a Checkpoint with names needs a Trackable or a container as root"
                )
            if label is None:
                self._unlabelled.append((path, key, child))
                continue
            if (target := self._add(child, self.path_under(number, label), named)) is None:
                continue
            if found.get(label, target) != target:
                raise ArgumentError(f"cannot save two things called {join(path, label)!r}")
            found[label] = target

    def _refuse_unlabelled(self) -> None:
        for path, key, child in self._unlabelled:
            for node, _, _ in walk([child], lambda node: id(node) not in self.numbers):
                if isinstance(node, Trackable) and id(node) not in self.numbers:
                    raise UnsupportedError(
                        f"cannot save the dict {path!r}: a key that is a {type(key).__name__} "
                        "cannot be found again. Use strings, numbers or tuples of them, or a list."
                    )

    def _add_slots(self, number: int) -> None:
        for variable, slots in edges.slots_of(self.objects[number]).items():
            if (owner := self.numbers.get(id(variable))) is not None:
                for name, slot in slots.items():
                    path = join(self.path_under(number, name), self.paths[owner])
                    held = self._add(slot, path, named=False)
                    self.nodes[number]["slots"].append([owner, name, held])

    def add_configs(self) -> dict[str, str]:
        """Gives each model, and a layer at the root, its config.

        Returns what the root's leaves to `custom_objects`.
        """
        left_out_of_root: dict[str, str] = {}
        for node, item in zip(self.nodes, self.objects):
            if not (is_model(item) or (node is self.nodes[0] and is_layer(item))):
                continue
            with leaving_out() as left_out:
                try:  # parsed as deep as it will lie in the manifest
                    text = json.dumps(serialize(item))
                    node["config"] = limits.parse_json(f"[[[{text}]]]", "the config")[0][0][0]
                except Exception as error:  # whatever a get_config does, the values get saved
                    node["no_config"] = f"{type(error).__name__}: {error}"
            if node is self.nodes[0]:
                left_out_of_root = left_out
        return left_out_of_root

    def value_of(self, variable: Variable | Tensor) -> int | None:
        number = self.numbers.get(id(variable))
        return None if number is None else self.nodes[number]["value"]

    def store_extra(self, value: Variable | Tensor) -> int:
        """Stores a value that no edge leads to, for another program's sake."""
        return self.store(value._as_tensor()._view(), "")

    def pieces(self, datasets: dict[int, str] | None = None, **fields: Any) -> list[Any]:
        """The file. `datasets` names values by number, and the rest are then put out of the way."""
        wanted = dict(enumerate(self.datasets)) if datasets is None else datasets
        groups = {path[:at] for path in wanted.values() for at in _slashes(path)}
        names, taken = [], set()
        for number in range(len(self.arrays)):
            path = wanted.get(number, "")
            usable = path and (datasets is not None or len(path) <= _MOST_PATH_CHARACTERS)
            if not usable or path in groups or path in taken:
                path = f"{layout.GROUP}/values/{number}"
            names.append(path)
            taken.add(path)
        return layout.pieces_of_file(self.nodes, self.arrays, names, **fields)


def _slashes(path: str) -> list[int]:
    places, at = [], -1
    while (at := path.find("/", at + 1)) >= 0:
        places.append(at)
    return places
