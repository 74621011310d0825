"""Copies the values that a restore still holds back into a new save, so that none is lost."""

import collections

from layerkit.checkpoint.edges import is_unbuilt
from layerkit.checkpoint.format.manifest import Node, join
from layerkit.checkpoint.matching import Pairing
from layerkit.checkpoint.node_table import NodeTable
from layerkit.checkpoint.restore import Restore
from layerkit.core.trackable import Trackable

_CONTAINERS = ("list", "dict")
_LINKS = ("edges", "slots")  # which are filled in again with new numbers


def add_pending_values(table: NodeTable) -> None:
    """Adds nodes for the layers that are yet to be built and the slots that are yet to be made."""
    copiers: dict[Restore, _Copier] = {}
    for number, item in enumerate(list(table.objects)):
        pairing = item._lk_restore if isinstance(item, Trackable) else None
        if not isinstance(pairing, Pairing) or pairing.node is None:
            continue
        if isinstance(restore := pairing.restore, Restore) and restore.pending:
            if restore not in copiers:
                copiers[restore] = _Copier(table, restore)
            copiers[restore].pairs.append((pairing.node, number))
    for copier in copiers.values():
        copier.run()


class _Copier:
    """Copies nodes from one restore's file, with its "old" numbers, to the table's "new"."""

    def __init__(self, table: NodeTable, restore: Restore) -> None:
        self._table, self._restore, self._old_nodes = table, restore, restore.manifest.nodes
        self._pending = restore.expected - restore.restored
        self._new_numbers = {
            old: table.numbers[identity]
            for identity, (reference, old) in restore.found.items()
            if reference() is not None and identity in table.numbers
        }
        self.pairs: collections.deque[tuple[int, int]] = collections.deque()  # (old, new)

    def run(self) -> None:
        done: dict[tuple[int, int], None] = {}
        while self.pairs:
            if (pair := self.pairs.popleft()) not in done:
                done[pair] = None
                self._add_edges(*pair)
        for pair in done:
            self._add_slots(*pair)

    def _add_edges(self, old: int, new: int) -> None:
        source, node = self._old_nodes[old], self._table.nodes[new]
        if source.get("built") and "built" in node:
            node["built"] = True
            if "lora_alpha" in source and is_unbuilt(self._table.objects[new]):
                node["lora_alpha"] = source["lora_alpha"]
        for label, child in source.get("edges", {}).items():
            is_container = self._old_nodes[child]["kind"] in _CONTAINERS
            if (present := node.get("edges", {}).get(label)) is not None:
                if is_container and self._table.nodes[present]["kind"] in _CONTAINERS:
                    self.pairs.append((child, present))
            elif (
                child in self._pending
                or (old in self._pending and child in self._new_numbers)
                or (is_container and not self._pending.isdisjoint(self._under(child)))
            ):
                node.setdefault("edges", {})[label] = self._copy(child, new, label)

    def _under(self, old: int) -> list[int]:
        return [number for number, _, _ in self._restore.manifest.tree(old)]

    def _add_slots(self, old: int, new: int) -> None:
        if (slots := self._table.nodes[new].get("slots")) is None:
            return
        made = {(owner, name) for owner, name, _ in slots}
        for old_owner, name, slot in self._old_nodes[old].get("slots", ()):
            owner = self._new_numbers.get(old_owner)
            if owner is not None and slot in self._pending and (owner, name) not in made:
                slots.append([owner, name, self._copy(slot, new, name, owner)])

    def _copy(self, old: int, parent: int, label: str, owner: int | None = None) -> int:
        if old in self._new_numbers:
            return self._new_numbers[old]
        table, source = self._table, self._old_nodes[old]
        path = table.path_under(parent, label)
        path = path if owner is None else join(path, table.paths[owner])
        held = [self._restore.pending[key] for key in self._restore.keys_of([old])]
        node: Node = {**source, **{key: type(source[key])() for key in _LINKS if key in source}}
        if source["kind"] == "variable":
            node["value"] = table.store(held[0]._view(), path)
        elif held:
            node["arrays"] = [table.store(array, path) for array in held]
        number = self._new_numbers[old] = table.append(node, None, path)
        self.pairs.append((old, number))
        return number
