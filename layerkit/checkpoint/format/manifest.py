"""The manifest: a graph of nodes and a table of values. docs/checkpoint-format.md specifies it."""

import collections
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from layerkit.checkpoint.io import limits
from layerkit.core.dtypes import ITEM_BYTES as VARIABLE_DTYPES
from layerkit.core.errors import ArgumentError, CheckpointError

VERSION = 1
DTYPES = {
    name: np.dtype(name).newbyteorder("<")
    for name in (
        *("bool", "float16", "float32", "float64", "complex64"),
        *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    )
}
_MOST_ELEMENTS = 2**45
_OPTIONAL_FIELDS = {
    "class": str,
    "name": str,
    "edges": dict,
    "arrays": list,
    "slots": list,
    "config": dict,
    "no_config": str,
    "built": bool,
    "trainable": bool,
    "auxiliary": bool,
    "lora_alpha": float,
    "loss_functions": int,
}

Node = dict[str, Any]


class Manifest:
    """A manifest that has been checked, so that whoever reads it can rely on its form."""

    def __init__(self, content: Any, name: str, most_bytes: int) -> None:
        self.name = name
        self._require(isinstance(content, dict) and content.get("format") == "layerkit", "format")
        self._require(_is_below(content.get("version"), 2**31) and content["version"], "version")
        check_version(content["version"], name)
        self.writer = str(content.get("writer"))
        self.nodes: list[Node] = content.get("nodes")
        self.values: list[dict[str, Any]] = content.get("values")
        self.members: dict[str, int] = content.get("members", {})
        self._require(_is_list_of_dicts(self.nodes) and self.nodes, "list of nodes")
        self._require(_is_list_of_dicts(self.values), "list of values")
        self._require(isinstance(self.members, dict), "list of members")
        for value in self.values:
            self._check_value(value)
        for node in self.nodes:
            self._check_node(node)
        for node in self.nodes:
            self._check_slots(node)
        self.total_bytes = sum(map(size_of, self.values))
        if self.total_bytes > most_bytes:
            raise limits.past_limit(
                name, "its declared size in bytes", self.total_bytes, most_bytes
            )

    def _require(self, holds: Any, what: str) -> None:
        if not holds:
            raise limits.damaged(self.name, f"its manifest has an invalid {what}")

    def _check_value(self, value: dict[str, Any]) -> None:
        shape, dtype = value.get("shape"), value.get("dtype")
        self._require(isinstance(value.get("dataset"), str), "dataset name")
        self._require(isinstance(dtype, str) and dtype in DTYPES, "dtype")
        self._require(isinstance(shape, list) and _are_below(shape, 2**63), "shape")
        assert isinstance(shape, list)
        if len(shape) > limits.MOST_AXES:
            raise limits.past_limit(self.name, "a value's rank", len(shape), limits.MOST_AXES)
        if (count := math.prod(filter(None, shape))) > _MOST_ELEMENTS:
            raise limits.past_limit(self.name, "a value's declared size", count, _MOST_ELEMENTS)
        self._require(_is_below(value.get("offset", 0), 2**63), "offset")
        self._require(_is_below(value.get("crc32"), 2**32), "digest")

    def _check_node(self, node: Node) -> None:
        kind = node.get("kind")
        self._require(kind in ("object", "list", "dict", "variable", "data"), "kind of node")
        for field, value in node.items():
            self._require(isinstance(value, _OPTIONAL_FIELDS.get(field, object)), field[:40])
        self._require(_are_below(node.get("edges", {}).values(), len(self.nodes)), "edge")
        self._require(_are_below(node.get("arrays", ()), len(self.values)), "list of arrays")
        self._require(kind != "data" or "state" in node, "data node")
        if kind == "variable":
            self._require(_is_below(node.get("value"), len(self.values)), "variable")
            self._require(self.values[node["value"]]["dtype"] in VARIABLE_DTYPES, "variable")

    def _check_slots(self, node: Node) -> None:
        for slot in node.get("slots", ()):
            self._require(isinstance(slot, list) and len(slot) == 3, "slot")
            variable, name, held = slot
            self._require(
                type(name) is str and _are_below((variable, held), len(self.nodes)), "slot"
            )
            kinds = self.nodes[variable]["kind"], self.nodes[held]["kind"]
            self._require(kinds == ("variable", "variable"), "slot")

    def values_of(self, index: int) -> list[int]:
        """The values that a node itself holds."""
        node = self.nodes[index]
        return [node["value"]] if node["kind"] == "variable" else node.get("arrays", [])

    def find(self, part: str | Sequence[str | int] | None) -> int:
        """The node at a path from the root, given as "a/b" or as ["a", "b"]."""
        if not isinstance(part, str | list | tuple | None):
            raise ArgumentError(f"part must be a path such as 'a/b' or a list, got {part!r:.80}")
        names = list(filter(None, part.split("/"))) if isinstance(part, str) else list(part or ())
        if isinstance(part, str) and part in self.nodes[0].get("edges", ()):
            names = [part]
        index = 0
        for depth, name in enumerate(names):
            edges = self.nodes[index].get("edges", {})
            labels = (f"#{name}", str(name)) if type(name) is int else (str(name), f"#{name}")
            found = next((edges[label] for label in labels if label in edges), None)
            if found is None:
                where = repr("/".join(map(str, names[:depth]))) if depth else "its root"
                raise CheckpointError(
                    f"{self.name} has no part {part!r}: {where} holds {some_of(edges) or 'none'}"
                )
            index = found
        return index

    def tree(self, root: int) -> Iterator[tuple[int, int | None, str]]:
        """Yields (node, parent, label) once for each node under `root`, the nearest first.

        A slot comes under its optimizer, if its variable is under `root` too.
        """
        seen, waiting = {root}, collections.deque([root])
        yield root, None, ""
        optimizers = []
        while waiting:
            node = self.nodes[parent := waiting.popleft()]
            optimizers += [parent] if "slots" in node else []
            for label, child in node.get("edges", {}).items():
                if child not in seen:
                    seen.add(child)
                    waiting.append(child)
                    yield child, parent, label
        for optimizer in optimizers:
            for variable, name, slot in self.nodes[optimizer]["slots"]:
                if variable in seen and slot not in seen:
                    seen.add(slot)
                    yield slot, optimizer, name

    def paths(self, root: int) -> dict[int, str]:
        """The shortest path to each node. A slot's is its optimizer's, its name, its variable's."""
        paths: dict[int, str] = {}
        owners = {slot: owner for node in self.nodes for owner, _, slot in node.get("slots", ())}
        for index, parent, label in self.tree(root):
            path = "" if parent is None else join(paths[parent], label)
            paths[index] = join(path, paths[owners[index]]) if owners.get(index) in paths else path
        return paths


def check_version(version: int, name: str) -> None:
    if version > VERSION:
        raise CheckpointError(
            f"{name} is in version {version} of the checkpoint format, and this layerkit reads up "
            f"to version {VERSION}. Install a newer layerkit."
        )


def size_of(value: dict[str, Any]) -> int:
    return int(math.prod(value["shape"]) * DTYPES[value["dtype"]].itemsize)


def join(path: str, label: str) -> str:
    """A path for people to read. Only the end of a very long one is kept."""
    joined = f"{path}/{label}" if path else label
    return joined if len(joined) <= 1000 else "..." + joined[-997:]


def some_of(items: Iterable[str], most: int = 10, separator: str = ", ") -> str:
    items = list(items)
    more = [f"and {len(items) - most:,} more"] if len(items) > most else []
    return separator.join(items[:most] + more)


def _is_below(number: Any, limit: int) -> bool:
    return type(number) is int and 0 <= number < limit


def _are_below(numbers: Iterable[Any], limit: int) -> bool:
    return all(type(number) is int and 0 <= number < limit for number in numbers)


def _is_list_of_dicts(items: Any) -> bool:
    return isinstance(items, list) and all(isinstance(item, dict) for item in items)
