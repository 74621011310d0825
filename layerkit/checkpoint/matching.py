"""Pairs live objects with a file's nodes, edge by edge. Nothing is read or changed here."""

import collections
from collections.abc import Iterator
from typing import Any, Protocol

from layerkit.checkpoint import dropped, edges
from layerkit.checkpoint.built_flag import BuiltForThisThread
from layerkit.checkpoint.format.manifest import Manifest, Node, join
from layerkit.checkpoint.lora import Merge, merge_for
from layerkit.core.context import context, isolated
from layerkit.core.dtypes import FLOATS, INTEGERS
from layerkit.core.pickling import PREFIX, Picklable
from layerkit.core.protocols import OptimizerLike, is_auxiliary, is_layer, is_optimizer
from layerkit.core.trackable import CONTAINERS, FOLLOWED, Trackable, walk
from layerkit.core.variable import Variable
from layerkit.ops.random.seed_generator import global_generator

_NOTHING: Node = {"kind": "object"}
ABSENT = object()


class RestoreLike(Protocol):
    """The restore that a matching is one round of."""

    manifest: Manifest
    allow_missing: bool
    into_model: bool
    rebuilt: bool
    found_nodes: set[int]

    def node_of(self, live: Any) -> int | None: ...

    def is_same_optimizer(self, optimizer: OptimizerLike, node: Node) -> bool: ...

    def resume(self, owner: Trackable, pairing: "Pairing", only: str | None = None) -> None: ...


class Pairing(Picklable):
    """A live object's place in a restore. It stays on the object while anything is left over.

    `node` is None for an object that the file lacks. What is `optional` may be missing or
    misshapen: it is the optimizer, the metrics or the seeds of a layer.
    """

    def __init__(self, restore: RestoreLike, node: int | None, path: str, optional: bool) -> None:
        self.restore, self.node, self.path, self.optional = restore, node, path, optional
        # Saved edges, as (parent, label), and slots.
        self.taken: set[tuple[int | None, str]] = set()
        self.left: list[int] = []  # the nodes at the end of the others
        self.left_in_containers = self.unbuilt = False
        self.key_before_build: Any = None

    def renewed(self) -> "Pairing":
        """A copy for a round to change, so that this one is still good if the round fails."""
        pairing = Pairing(self.restore, self.node, self.path, self.optional)
        pairing.taken = set(self.taken)
        return pairing

    def build_begins(self) -> None:
        """If the global generator was restored, it is already past this layer's initializers."""
        was_built = self.node is not None and self.restore.manifest.nodes[self.node].get("built")
        if self.unbuilt and was_built and self.restore.node_of(global_generator) is not None:
            self.key_before_build = global_generator.state.numpy()

    def resume(self, owner: Trackable) -> None:
        if self.key_before_build is not None:
            with isolated():
                global_generator.state.assign(self.key_before_build)
            self.key_before_build = None
        self.restore.resume(owner, self)

    def attribute_set(self, owner: Trackable, name: str) -> None:
        if name == "built" and self.unbuilt and _is_being_built(owner) and vars(owner)[name]:
            vars(owner)[name] = BuiltForThisThread()  # its own `build` said so, too early
        label = edges.label_of_attribute(owner, name)
        if self.node is not None and not self.unbuilt and (self.node, label) not in self.taken:
            if label in self.restore.manifest.nodes[self.node].get("edges", ()):
                try:
                    self.restore.resume(owner, self, only=label)
                except BaseException:  # or else it would be used with the values that it has
                    delattr(owner, name)
                    raise

    def descendant_grew(self, owner: Trackable) -> None:
        if self.left_in_containers and not self.unbuilt:
            self.resume(owner)


class Matching:
    """What one round of a restore would do: the first, or one after an object has grown."""

    def __init__(self, restore: RestoreLike) -> None:
        self._restore, self._nodes = restore, restore.manifest.nodes
        self.found: dict[int, tuple[Any, int]] = {}  # (Trackable, node), by the former's id
        self.pairings: list[tuple[Any, Pairing]] = []
        self.variables: list[tuple[Variable, int]] = []
        self.states: list[tuple[Any, int]] = []
        self.data: list[tuple[Any, Any, Any, Any, int]] = []  # owner, holder, key, old value, node
        self.pending_slots: list[tuple[int, int]] = []  # (variable's node, slot's node)
        self.merges: list[Merge] = []
        self.missing: list[str] = []
        self.problems: list[str] = []
        # The required come first, so that what is optional by one path only is still required.
        self._queues: list[collections.deque[Any]] = [collections.deque(), collections.deque()]
        self._unmatched: list[list[tuple[Any, str]]] = [[], []]
        self._entered: set[int] = set()
        self._left_out: list[tuple[str, int]] = []  # saved parts that a built layer lacks

    def start_at(self, root: Any, node: int) -> None:
        if self._nodes[node]["kind"] == "data" and not isinstance(root, Trackable):
            self.data.append((None, (), None, root, node))
        elif not _same_kind(root, self._nodes[node]):
            self._unmatched[False].append((root, ""))
        elif isinstance(root, Trackable):
            self._queues[False].append((root, node, ""))
        else:
            self.follow_edges(root, Pairing(self._restore, node, "", False), strict=True)

    def finish(self, first: bool) -> None:
        while any(self._queues):
            optional = not self._queues[False]
            live, number, path = self._queues[optional].popleft()
            self._pair(live, number, path, optional)
        for owner, pairing in self.pairings:
            if pairing.node is not None and "slots" in self._nodes[pairing.node]:
                self._pair_slots(owner, pairing, strict=first)
        self._find_missing()
        self._find_dropped()

    def _node_of(self, live: Any) -> int | None:
        pair = self.found.get(id(live))
        return pair[1] if pair else self._restore.node_of(live)

    def _pair(self, live: Any, number: int, path: str, optional: bool) -> None:
        node, earlier = self._nodes[number], self._node_of(live)
        if earlier is not None:
            if earlier != number and not optional and self._differ(earlier, number):
                self.problems.append(f"{path} is shared here, but was saved with its own values")
        elif isinstance(live, Variable):
            self._pair_variable(live, number, path, optional)
        elif self._is_carried_state(node):
            return
        elif (
            optional
            and "slots" in node
            and not (is_optimizer(live) and self._restore.is_same_optimizer(live, node))
        ):
            self._unmatched[True].append((live, path))
        else:
            self.found[id(live)] = live, number
            if "state" in node:
                self.states.append((live, number))
            self.follow_edges(live, Pairing(self._restore, number, path, optional), strict=True)

    def _is_carried_state(self, node: Node) -> bool:
        """A stateful layer's states are not weights, so `load_weights` leaves them alone."""
        is_weights = self._restore.into_model and not self._restore.rebuilt
        return is_weights and node.get("class") == edges.CARRIED_STATES

    def _differ(self, first: int, second: int) -> bool:
        manifest = self._restore.manifest
        digests = [
            [
                manifest.values[self._nodes[node]["value"]]["crc32"]
                for node, _, _ in manifest.tree(root)
                if self._nodes[node]["kind"] == "variable"
            ]
            for root in (first, second)
        ]
        return digests[0] != digests[1]

    def _pair_variable(self, live: Variable, number: int, path: str, optional: bool) -> None:
        value = self._restore.manifest.values[self._nodes[number]["value"]]
        shape, dtypes = tuple(value["shape"]), {value["dtype"], live.dtype}
        casts = len(dtypes) == 1 or dtypes <= set(FLOATS) or dtypes <= set(INTEGERS)
        if shape == live._spec.shape and casts:
            self.found[id(live)] = live, number
            self.variables.append((live, number))
            return
        self.missing.append(path)
        if not optional:
            self.problems.append(
                f"{path or 'the root'} is {live.dtype} of shape {live.shape} here, but "
                f"{value['dtype']} of shape {shape} in the file"
            )

    def follow_edges(
        self, owner: Any, pairing: Pairing, strict: bool, only: str | None = None
    ) -> None:
        """Pairs all that `owner` holds, directly or in containers, and has not paired before.

        If `strict`, its variables that the file lacks count as missing. With `only`, what is under
        its other attributes is left alone: it came unseen, and may have been trained since.
        """
        self.pairings.append((owner, pairing))
        pairing.left, pairing.left_in_containers = [], False
        pairing.unbuilt = edges.is_unbuilt(owner)
        in_layer, named = is_layer(owner), _holds_names(owner)
        merge = self._plan_merge(owner, pairing)
        holders = collections.deque([(owner, pairing.node, pairing.path, "")])
        while holders:
            holder, number, path, attribute = holders.popleft()
            saved = (_NOTHING if number is None else self._nodes[number]).get("edges", {})
            unpaired = {k: v for k, v in saved.items() if (number, k) not in pairing.taken}
            for label, key, child in self._aligned(holder, saved):
                if merge is not None and merge.is_factor(child):
                    continue
                target: Any = unpaired.get(label)
                if target is None and strict and not in_layer and _is_plain_state(child, named):
                    if not pairing.optional and (named or holder is owner):
                        self.missing.append(join(path, edges.shown_name(label, key)))
                if target is None and not isinstance(child, FOLLOWED):
                    continue
                if only not in (None, attribute or label) and isinstance(child, Trackable):
                    continue
                node = _NOTHING if target is None else self._nodes[target]
                place = join(path, edges.shown_name(label, key))
                optional = pairing.optional or (in_layer and is_auxiliary(child))
                if node["kind"] == "data" and _takes_data(child, named):
                    self.data.append((owner, holder, key, child, target))
                    if pairing.unbuilt:  # and again after `build`, which may make it anew
                        continue
                elif target is None or not _same_kind(child, node):
                    if strict and isinstance(child, FOLLOWED):
                        self._unmatched[optional].append((child, place))
                    continue
                elif isinstance(child, Trackable):
                    self._queues[optional].append((child, target, place))
                elif not child or id(child) not in self._entered:
                    self._entered.add(id(child))
                    holders.append((child, target, place, attribute or label))
                del unpaired[label]
                if node["kind"] == "data" or isinstance(child, Trackable):
                    pairing.taken.add((number, label))
            for label, target in unpaired.items():
                self._leave(owner, pairing, holder, (number, label), target)
                if in_layer and self._is_needed(owner, pairing, attribute, label):
                    self._left_out.append((join(path, label), target))

    def _plan_merge(self, owner: Any, pairing: Pairing) -> Merge | None:
        """A checkpoint gives back the very bits, so LoRA is merged for a model's files alone."""
        restore, number = self._restore, pairing.node
        if not (restore.into_model and is_layer(owner)) or pairing.unbuilt or number is None:
            return None
        if (merge := merge_for(owner, restore.manifest, self._nodes[number])) is not None:
            self.merges.append(merge)
            pairing.taken.update((number, label) for label in merge.saved_labels)
        return merge

    def _is_needed(self, layer: Any, pairing: Pairing, attribute: str, label: str) -> bool:
        if not self._restore.into_model or pairing.unbuilt or pairing.optional:
            return False
        return dropped.is_needed(layer, attribute or label, bool(attribute), self._restore.rebuilt)

    def _find_dropped(self) -> None:
        if not self._left_out:
            return
        restore, used = self._restore, {number for _, number in self.found.values()}
        for _, pairing in self.pairings:  # a layer that is built later may share it
            for number in pairing.left if pairing.unbuilt else ():
                used.update(node for node, _, _ in restore.manifest.tree(number))
        for path, number in self._left_out:
            if dropped.has_weights(self._nodes, number, used, restore.found_nodes):
                kind = self._nodes[number].get("class", self._nodes[number]["kind"])
                self.problems.append(f"{path}, a {kind} in the file, has no place in the model")

    def _leave(self, owner: Any, pairing: Pairing, holder: Any, edge: Any, target: int) -> None:
        """Decides whether a saved edge with no live one should wait for it."""
        node, label = self._nodes[target], edge[1]
        is_complete = not pairing.unbuilt and not _holds_names(owner)
        if node["kind"] == "data" and is_complete:  # were it to wait, it would undo an assignment
            if holder is owner and _is_free_attribute(owner, label):
                self.data.append((owner, owner, label, ABSENT, target))
            pairing.taken.add(edge)
        elif (
            self._restore.into_model
            and is_layer(owner)
            and (node.get("auxiliary") or (is_complete and holder is not owner and "built" in node))
        ):
            pairing.taken.add(edge)  # a later `compile` or `add` brings new things
        else:
            pairing.left.append(target)
            pairing.left_in_containers |= holder is not owner

    def _aligned(self, holder: Any, saved: dict[str, int]) -> list[tuple[Any, Any, Any]]:
        """The live edges. In a list that has been reordered or resized, objects go by class."""
        live = edges.labelled_edges(holder)
        if isinstance(holder, Trackable | dict):
            return live
        by_class = collections.defaultdict[Any, collections.deque[str]](collections.deque)
        for label, target in saved.items():
            by_class[self._nodes[target].get("class")].append(label)
        by_class.pop(None, None)
        classes = [type(child).__name__ if _is_object(child) else None for _, _, child in live]
        here = collections.Counter(filter(None, classes))
        there = collections.Counter({name: len(labels) for name, labels in by_class.items()})
        if here != there and here.total() == there.total():  # some were replaced, or renamed
            return live
        labels = [by_class[name].popleft() if by_class.get(name) else None for name in classes]
        used = set(labels)
        return [
            (label or (None if own in used else own), key, child)
            for label, (own, key, child) in zip(labels, live)
        ]

    def _pair_slots(self, optimizer: Any, pairing: Pairing, strict: bool) -> None:
        assert pairing.node is not None
        saved = {(owner, name): slot for owner, name, slot in self._nodes[pairing.node]["slots"]}
        for variable, slots in edges.slots_of(optimizer).items():
            if (owner := self._node_of(variable)) is None:
                continue
            for name, slot in slots.items():
                number = saved.get((owner, name))
                path = f"{join(pairing.path, name)} of {variable.path}"
                if number is None:
                    if strict:
                        self._unmatched[pairing.optional].append((slot, path))
                elif self._node_of(slot) is None:
                    pairing.taken.add((number, ""))
                    self._pair_variable(slot, number, path, pairing.optional)
        left = [(key[0], slot) for key, slot in saved.items() if (slot, "") not in pairing.taken]
        self.pending_slots += left
        pairing.left += [slot for _, slot in left]

    def _find_missing(self) -> None:
        """Goes through all that is under the live objects that the file lacks."""
        self._note_missing(True, self._note_missing(False, {}))

    def _note_missing(self, optional: bool, seen: dict[int, Any]) -> dict[int, Any]:
        roots = self._unmatched[optional]
        met: dict[int, tuple[Any, str]] = {}  # each object and its path, by its id

        def is_new(live: Any) -> bool:
            return id(live) not in seen and self._node_of(live) is None

        def follow(holder: Any) -> Iterator[tuple[str, Any]]:
            if holder is roots:
                yield from ((path, live) for live, path in roots if is_new(live))
                return
            for label, key, child in edges.labelled_edges(holder):
                if isinstance(child, FOLLOWED) and is_new(child):
                    path = join(met[id(holder)][1], edges.shown_name(label, key))
                    if not optional and is_layer(holder) and is_auxiliary(child):
                        self._unmatched[True].append((child, path))
                    else:
                        yield path, child

        for live, parent, path in walk(roots, breadth_first=True, edges=follow) if roots else ():
            if parent is None:
                continue
            met[id(live)] = live, path
            if isinstance(live, Variable):
                self.missing.append(path)
                if not optional and not self._restore.allow_missing:
                    self.problems.append(f"{path or 'the root'} is missing from the file")
            elif edges.is_unbuilt(live):  # whatever it makes will be missing too
                pairing = Pairing(self._restore, None, path, optional)
                pairing.unbuilt = True
                self.pairings.append((live, pairing))
        return met


def _is_being_built(layer: Any) -> bool:
    return context.frame is not None and context.frame[0] is layer


def _is_plain_state(live: Any, named: bool) -> bool:
    if not named or live is None:
        return isinstance(live, edges.ARRAYS)
    return not isinstance(live, Trackable) and _takes_data(live, named)


def _is_object(live: Any) -> bool:
    return isinstance(live, Trackable) and not isinstance(live, Variable)


def _holds_names(owner: Any) -> bool:
    return isinstance(owner, edges.Names) or not isinstance(owner, Trackable)


def _same_kind(live: Any, node: Node) -> bool:
    if isinstance(live, Variable):
        return bool(node["kind"] == "variable")
    return isinstance(live, FOLLOWED) and node["kind"] in ("object", "list", "dict")


def _takes_data(live: Any, named: bool) -> bool:
    if isinstance(live, CONTAINERS):
        return not edges.holds(live, Trackable)
    return not isinstance(live, Trackable) and (
        named or live is None or isinstance(live, edges.ARRAYS)
    )


def _is_free_attribute(owner: Trackable, name: str) -> bool:
    """Whether a file may add it. It may not hide a method, nor replace what is no array."""
    taken = name in vars(owner) or name in owner._lk_untracked or hasattr(type(owner), name)
    return name.isidentifier() and not name.startswith(("__", PREFIX)) and not taken
