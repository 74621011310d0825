"""Turns a graph of live objects into a manifest's nodes and the arrays that they refer to."""

import collections
import json
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.checkpoint import edges
from layerkit.checkpoint.carrying import carry_waiting
from layerkit.checkpoint.format import layout, plain
from layerkit.checkpoint.format.manifest import Node, join
from layerkit.checkpoint.io import limits
from layerkit.core.context import isolated
from layerkit.core.errors import ArgumentError, UnsupportedError, add_context
from layerkit.core.serialization import leaving_out, serialize
from layerkit.core.trackable import CONTAINERS, Trackable, refuse_hidden_state, walk
from layerkit.core.variable import Variable

_STATE = (*edges.FOLLOWED, *edges.ARRAYS)
_MOST_NAME_CHARACTERS, _MOST_PATH_CHARACTERS = 100, 500
_SAFE_IN_NAMES = frozenset(map(chr, range(32, 127))) - set("%/\\")


class Capture:
    """All that is reachable from `root`, as it is now. `names` adds its attributes to the root's.

    The objects in `without` are passed over. Later writes to the variables do not show in `arrays`,
    and nothing is copied until they happen.
    """

    def __init__(
        self, root: Any, names: Trackable | None = None, without: Iterable[Any] = ()
    ) -> None:
        self.left_out = {id(item) for item in without if item is not None}
        self.nodes: list[Node] = []
        self.arrays: list[NDArray[Any]] = []
        self.objects: list[Any] = []  # by node
        self._paths: list[str] = []  # by node, in a form that HDF5 takes
        self._datasets: list[str] = []
        self._numbers: dict[int, int] = {}  # of nodes, by their objects' ids
        self._array_numbers: dict[int, tuple[int, Any]] = {}
        self._waiting: collections.deque[tuple[int, bool]] = collections.deque()
        self._holds_objects: set[int] = set()
        self._unlabelled: list[tuple[str, Any, Any]] = []
        with isolated():
            if self._add(root, "", named=True) is None:
                raise ArgumentError(f"there is nothing to save in {root!r:.80}")
            if names is not None:
                self._expand(0, names, named=True)
            while self._waiting:
                number, named = self._waiting.popleft()
                self._expand(number, self.objects[number], named)
            self._refuse_unlabelled()
            refuse_hidden_state([x for x in self.objects if isinstance(x, edges.FOLLOWED)])
            for number in range(len(self.nodes)):
                if "slots" in self.nodes[number]:
                    self._add_slots(number)
            carry_waiting(self)

    def _add(self, item: Any, path: str, named: bool) -> int | None:
        """The item's node, or None if it is not state. Plain data is state if it is `named`."""
        if id(item) in self._numbers:
            return self._numbers[id(item)]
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
            self._numbers[id(item)] = number
        if "edges" in node:
            inherited = named and not isinstance(item, Trackable)
            self._waiting.append((number, inherited or isinstance(item, edges.Names)))
        return number

    def append(self, node: Node, item: Any, path: str) -> int:
        self.nodes.append(node)
        self.objects.append(item)
        self._paths.append(path)
        return len(self.nodes) - 1

    def path_under(self, parent: int, label: str) -> str:
        return join(self._paths[parent], _hdf5_name(label))

    def _describe(self, item: Any, path: str, named: bool) -> Node | None:
        if isinstance(item, Variable):
            frozen = {"trainable": False} if not item.trainable else {}
            return {"kind": "variable", "value": self._store(item.value._view(), path), **frozen}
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
                if named:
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
        if edges.is_layer(item):
            node.update(name=str(item.name), built=bool(item.built))
            if not item.trainable:
                node["trainable"] = False
        if edges.is_auxiliary(item):
            node["auxiliary"] = True
        if edges.slots_of(item) is not None:
            node["slots"] = []
            node["learning_rate"] = edges.recipe_of(item)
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
                self._array_numbers[id(array)] = self._store(np.array(array), dataset), array
            numbers.append(self._array_numbers[id(array)][0])
        return {"state": encoded, "arrays": numbers} if numbers else {"state": encoded}

    def _store(self, array: NDArray[Any], path: str) -> int:
        self.arrays.append(array)
        self._datasets.append(path)
        return len(self.arrays) - 1

    def _expand(self, number: int, holder: Any, named: bool) -> None:
        found, path = self.nodes[number].get("edges"), self._paths[number]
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
            if label in found:
                raise ArgumentError(f"cannot save two things called {join(path, label)!r}")
            found[label] = target

    def _refuse_unlabelled(self) -> None:
        for path, key, child in self._unlabelled:
            for node, _, _ in walk([child], lambda node: id(node) not in self._numbers):
                if isinstance(node, Trackable) and id(node) not in self._numbers:
                    raise UnsupportedError(
                        f"cannot save the dict {path!r}: a key that is a {type(key).__name__} "
                        "cannot be found again. Use strings, numbers or tuples of them, or a list."
                    )

    def _add_slots(self, number: int) -> None:
        for variable, slots in (edges.slots_of(self.objects[number]) or {}).items():
            if (owner := self._numbers.get(id(variable))) is not None:
                for name, slot in slots.items():
                    path = join(self.path_under(number, name), self._paths[owner])
                    held = self._add(slot, path, named=False)
                    self.nodes[number]["slots"].append([owner, name, held])

    def add_configs(self) -> dict[str, str]:
        """Gives each model its config. Returns what the root's leaves to `custom_objects`."""
        left_out_of_root: dict[str, str] = {}
        for node, item in zip(self.nodes, self.objects):
            if not (edges.is_layer(item) and hasattr(item, "get_compile_config")):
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

    def value_of(self, variable: Variable) -> int | None:
        number = self._numbers.get(id(variable))
        return None if number is None else self.nodes[number]["value"]

    def store_extra(self, variable: Variable) -> int:
        """Stores a variable that no edge leads to, for another program's sake."""
        return self._store(variable.value._view(), "")

    def pieces(self, datasets: dict[int, str] | None = None, **fields: Any) -> list[Any]:
        """The file. `datasets` names values by number, and the rest are then put out of the way."""
        wanted = dict(enumerate(self._datasets)) if datasets is None else datasets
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


def _hdf5_name(label: str) -> str:
    """One link's name. What HDF5 would act on, or a terminal would, is written as in a URL."""
    if label.isidentifier() or label.isdecimal():
        return label[:_MOST_NAME_CHARACTERS]
    name = "".join(
        character
        if character in _SAFE_IN_NAMES or (character > "\x7f" and character.isprintable())
        else "".join(f"%{byte:02X}" for byte in character.encode(errors="surrogatepass"))
        for character in label[:_MOST_NAME_CHARACTERS]
    )
    return "%2E" + name[1:] if name.startswith(".") else name or "%"
