"""The pass that fuses neighbouring nodes, by the rules in the files beside it.

A rule must leave every bit of the results as it was. A resumed run takes its first steps eagerly,
and has to match one that never stopped.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from layerkit.core.registry import Op
from layerkit.graph.ir import Graph, Node, Value
from layerkit.graph.passes.schedule import effect_edges, schedule

Rule = Callable[["Editor", Node], Any]
_RULES: dict[Op, list[Rule]] = defaultdict(list)


def rewrite(*ops: Op) -> Callable[[Rule], Rule]:
    """Decorates `rule(editor, node)`, which is tried on each node of these ops, new ones too."""

    def register(rule: Rule) -> Rule:
        for op in ops:
            _RULES[op].append(rule)
        return rule

    return register


class Editor:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._edges = graph, effect_edges(graph.nodes)
        self._positions: dict[Node, int] = {}
        self._producers: dict[Value, Node] = {}
        self._consumers: dict[Value, list[Node]] = defaultdict(list)
        self._untried: list[Node] = []
        self._outputs = set(graph.outputs)
        self._followers: dict[Node, list[Node]] = defaultdict(list)  # `_edges`, the other way
        for node, earlier in self._edges.items():
            for other in earlier:
                self._followers[other].append(node)
        # No node has a lower level than one that it depends on, which bounds searches for cycles.
        self._levels = {node: position for position, node in enumerate(graph.nodes)}
        for position, node in reversed(list(enumerate(graph.nodes))):
            self._add(node, position)

    def producer(self, value: Value, *ops: Op) -> Node | None:
        """The node that makes `value`, if it is of one of these ops."""
        node = self._producers.get(value)
        return node if node is not None and node.op in ops else None

    def consumers(self, value: Value) -> list[Node]:
        """The nodes that take `value`, once for each time they do."""
        return list(self._consumers[value])

    def is_output(self, value: Value) -> bool:
        return value in self._outputs

    def private_producer(self, value: Value, *ops: Op) -> Node | None:
        """As `producer`, but only if `value` is used just once, and so can be fused away."""
        node = self.producer(value, *ops)
        used_once = node and len(self._consumers[value]) == 1 and not self.is_output(value)
        return node if used_once else None

    def replace(
        self,
        old: Sequence[Node],
        op: Op,
        inputs: Sequence[Value],
        attributes: tuple[Any, ...],
        outputs: Sequence[Value],
    ) -> bool:
        """Puts one node in place of several, unless that would make a cycle.

        `outputs` must hold every value of the old nodes that is still used. The new node takes
        the old ones' variables, and the first one's layer and line.
        """
        before = [other for node in old for other in self._edges.get(node, ()) if other not in old]
        needed = [*before, *filter(None, map(self._producers.get, inputs))]
        if self._depends_on(old, list(needed)):
            return False
        variables = [variable for node in old for variable in node.variables]
        new = Node(op, variables, inputs, attributes, outputs, old[0].site)
        position = max(self._positions.pop(node) for node in old)
        for node in old:
            for value in node.inputs:
                self._consumers[value].remove(node)
            for value in node.outputs:
                del self._producers[value]
        if any(node in self._edges for node in old):
            self._move_edges(old, new, before)
        self._add(new, position)
        self._raise(new, max(self._levels[node] for node in (*old, *needed)))
        return True

    def _move_edges(self, old: Sequence[Node], new: Node, before: list[Node]) -> None:
        after = [other for node in old for other in self._followers[node] if other not in old]
        self._edges[new], self._followers[new] = before, after
        for table, neighbours in ((self._edges, after), (self._followers, before)):
            for other in neighbours:
                table[other] = [new if node in old else node for node in table[other]]

    def _raise(self, first: Node, level: int) -> None:
        waiting, self._levels[first] = [first], level
        while waiting:
            node = waiting.pop()
            users = [user for value in node.outputs for user in self._consumers[value]]
            for later in (*users, *self._followers.get(node, ())):
                if self._levels[later] < level:
                    self._levels[later] = level
                    waiting.append(later)

    def _add(self, node: Node, position: int) -> None:
        self._positions[node] = position
        self._untried.append(node)
        for value in node.inputs:
            self._consumers[value].append(node)
        self._producers.update(dict.fromkeys(node.outputs, node))

    def _feeds_only(self, node: Node, others: Sequence[Node]) -> bool:
        users = [user for value in node.outputs for user in self._consumers[value]]
        return node not in self._edges and bool(users) and all(user in others for user in users)

    def _depends_on(self, targets: Sequence[Node], waiting: list[Node]) -> bool:
        if all(self._feeds_only(node, targets) for node in targets[:-1]):
            return False  # the usual case, a line of nodes, needs no search
        seen, lowest = set(waiting), min(map(self._levels.__getitem__, targets))
        while waiting:
            node = waiting.pop()
            if node in targets:
                return True
            if self._levels[node] < lowest:
                continue
            earlier = {
                *filter(None, map(self._producers.get, node.inputs)),
                *self._edges.get(node, ()),
            }
            waiting += earlier - seen
            seen |= earlier
        return False

    def run(self) -> None:
        while self._untried:
            node = self._untried.pop()
            for rule in _RULES.get(node.op, ()):
                if node in self._positions:
                    rule(self, node)
        self._graph.nodes = sorted(self._positions, key=self._positions.__getitem__)
        schedule(self._graph, self._edges)


def fuse_neighbours(graph: Graph) -> None:
    Editor(graph).run()
