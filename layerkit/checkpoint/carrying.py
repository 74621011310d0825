"""Carries the values that still wait after a restore into a new save, so that none is lost."""

import collections
from typing import TYPE_CHECKING

from layerkit.checkpoint.format.manifest import Node, join
from layerkit.core.trackable import Trackable

if TYPE_CHECKING:
    from layerkit.checkpoint.capture import Capture
    from layerkit.checkpoint.restore import Restore

_CONTAINERS = ("list", "dict")
_LINKS = ("edges", "slots")  # which are filled in again with new numbers


def carry_waiting(capture: "Capture") -> None:
    """Adds nodes for the layers that are yet to be built and the slots that are yet to be made."""
    carriers: dict[Restore, _Carrier] = {}
    for number, item in enumerate(list(capture.objects)):
        pairing = item._waiting if isinstance(item, Trackable) else None
        if pairing is not None and pairing.node is not None and pairing.restore._ahead:
            if pairing.restore not in carriers:
                carriers[pairing.restore] = _Carrier(capture, pairing.restore)
            carriers[pairing.restore].pairs.append((pairing.node, number))
    for carrier in carriers.values():
        carrier.run()


class _Carrier:
    """Copies nodes from one restore's file, with its "old" numbers, to the capture's "new"."""

    def __init__(self, capture: "Capture", restore: "Restore") -> None:
        self._capture, self._restore, self._old_nodes = capture, restore, restore.manifest.nodes
        self._waits = restore.expected - restore.restored
        self._new_numbers = {
            old: capture._numbers[identity]
            for identity, (reference, old) in restore._found.items()
            if reference() is not None and identity in capture._numbers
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
        source, node = self._old_nodes[old], self._capture.nodes[new]
        if source.get("built") and "built" in node:
            node["built"] = True
        for label, child in source.get("edges", {}).items():
            is_container = self._old_nodes[child]["kind"] in _CONTAINERS
            if (present := node.get("edges", {}).get(label)) is not None:
                if is_container and self._capture.nodes[present]["kind"] in _CONTAINERS:
                    self.pairs.append((child, present))
            elif (
                child in self._waits
                or (old in self._waits and child in self._new_numbers)
                or (is_container and not self._waits.isdisjoint(self._under(child)))
            ):
                node.setdefault("edges", {})[label] = self._carry(child, new, label)

    def _under(self, old: int) -> list[int]:
        return [number for number, _, _ in self._restore.manifest.tree(old)]

    def _add_slots(self, old: int, new: int) -> None:
        if (slots := self._capture.nodes[new].get("slots")) is None:
            return
        made = {(owner, name) for owner, name, _ in slots}
        for old_owner, name, slot in self._old_nodes[old].get("slots", ()):
            owner = self._new_numbers.get(old_owner)
            if owner is not None and slot in self._waits and (owner, name) not in made:
                slots.append([owner, name, self._carry(slot, new, name, owner)])

    def _carry(self, old: int, parent: int, label: str, owner: int | None = None) -> int:
        if old in self._new_numbers:
            return self._new_numbers[old]
        capture, source = self._capture, self._old_nodes[old]
        path = capture.path_under(parent, label)
        path = path if owner is None else join(path, capture._paths[owner])
        held = [self._restore._ahead[key] for key in self._restore._keys([old])]
        node: Node = {**source, **{key: type(source[key])() for key in _LINKS if key in source}}
        if source["kind"] == "variable":
            node["value"] = capture._store(held[0]._view(), path)
        elif held:
            node["arrays"] = [capture._store(array, path) for array in held]
        number = self._new_numbers[old] = capture.append(node, None, path)
        self.pairs.append((old, number))
        return number
