"""Decides where each value of a program lives: in the arena, or in memory that is already there."""

import bisect
from collections import defaultdict
from typing import Any

from layerkit.core.registry import Kernel, Op
from layerkit.graph import options
from layerkit.graph.ir import READ, Graph, Node, Site, Value
from layerkit.ops.numpy.elementwise import Elementwise

_ALIGNMENT = 64
_SMALL_ARENA = 64 * 2**20

COPY = Op("copy", rule=lambda x: x, kernel=lambda x, _: Kernel("copy", "any", bytes=x.nbytes, to=1))


def _aligned(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT


class _Arena:
    """Hands out offsets.

    Memory is best reused for a value of the same size. Threads split that as they did the last one,
    so each writes what is already in its own cache. Once the arena is large, the smallest gap that
    fits serves too.
    """

    def __init__(self) -> None:
        self.size = 0
        self._unused: dict[int, list[int]] = defaultdict(list)  # offsets, by size
        self._gaps: list[tuple[int, int]] = []  # (start, end), in order and never touching

    def take(self, size: int) -> int:
        if self._unused[size]:
            return self._unused[size].pop()
        has_gap = any(end - start >= size for start, end in self._gaps)
        if not has_gap and self.size + size > _SMALL_ARENA:
            for each, starts in self._unused.items():
                while starts:
                    self._add_gap(starts.pop(), each)
        return self._take_gap(size)

    def give_back(self, start: int, size: int) -> None:
        self._unused[size].append(start)

    def _take_gap(self, size: int) -> int:
        size = _aligned(size)
        fitting = [gap for gap in self._gaps if gap[1] - gap[0] >= size]
        gap = min(fitting, key=lambda gap: gap[1] - gap[0], default=None)
        if gap is None and self._gaps and self._gaps[-1][1] == self.size:
            gap = self._gaps[-1]  # too small, but it can grow
        start, end = gap or (self.size, self.size)
        if gap:
            self._gaps.remove(gap)
        self.size = max(self.size, start + size)
        self._add_gap(start + size, end - start - size)
        return start

    def _add_gap(self, start: int, size: int) -> None:
        if size <= 0:
            return
        end, index = start + _aligned(size), bisect.bisect(self._gaps, (start,))
        if index < len(self._gaps) and self._gaps[index][0] == end:
            end = self._gaps.pop(index)[1]
        if index and self._gaps[index - 1][1] == start:
            index -= 1
            start = self._gaps.pop(index)[0]
        self._gaps.insert(index, (start, end))


class MemoryPlan:
    """The nodes that do work, and a location for each of their values.

    A location is ("arena", offset), ("input", index), ("output", index), ("variable", variable) or
    ("constant", tensor).
    """

    def __init__(self, graph: Graph) -> None:
        self._roots: dict[Value, Value] = {}
        self._locations: dict[Value, tuple[str, Any]] = {
            x: ("input", i) for i, x in enumerate(graph.inputs)
        }
        for node in graph.nodes:
            if node.is_view:
                self._roots[node.outputs[0]] = self._root(node.inputs[0])
        self.nodes = [node for node in graph.nodes if not node.is_view]
        self._place_outputs(graph.outputs)
        self._share_reads()
        self._arena = _Arena()
        self.backups = {v: self._arena.take(v._spec.nbytes) for v in self._written_before_a_fault()}
        self.intermediate_bytes = 0
        self._place_intermediates()
        self.arena_bytes = self._arena.size

    def location(self, value: Value) -> tuple[str, Any]:
        root = self._root(value)
        return ("constant", root.constant) if root.constant is not None else self._locations[root]

    def _root(self, value: Value) -> Value:
        return self._roots.get(value, value)

    def _last_uses(self) -> dict[Value, int]:
        return {
            self._root(x): at
            for at, node in enumerate(self.nodes)
            for x in node.outputs + node.inputs
        }

    def _place_outputs(self, outputs: list[Value]) -> None:
        for index, value in enumerate(outputs):
            root = self._root(value)
            if root in self._locations or root.constant is not None:
                root = Value(value.spec)
                self.nodes.append(Node(COPY, (), [value], (), [root], Site()))
            self._locations[root] = ("output", index)

    def _share_reads(self) -> None:
        """A read needs no copy if its last use comes before its variable's next write."""
        last_uses, kept = self._last_uses(), []
        next_write: dict[Any, int] = {}
        for at, node in reversed(list(enumerate(self.nodes))):
            if node.op is READ and node.outputs[0] not in self._locations:
                (variable,), (value,) = node.variables, node.outputs
                if last_uses[value] < next_write.get(variable, len(self.nodes)):
                    self._locations[value] = ("variable", variable)
                    continue
            if node.op.writes:
                next_write.update(dict.fromkeys(node.variables, at))
            kept.append(node)
        self.nodes = kept[::-1]

    def _written_before_a_fault(self) -> dict[Any, None]:
        last = max((at for at, node in enumerate(self.nodes) if node.op.fault), default=-1)
        return {
            v: None for node in self.nodes[: last + 1] if node.op.writes for v in node.variables
        }

    def _place_intermediates(self) -> None:
        dying: dict[int, list[Value]] = defaultdict(list)
        if options.is_enabled("memory_plan"):
            for value, at in self._last_uses().items():
                if value not in self._locations and value.constant is None:
                    dying[at].append(value)
        for at, node in enumerate(self.nodes):
            for value in node.outputs:
                if value not in self._locations:
                    self.intermediate_bytes += value.spec.nbytes
                    self._locations[value] = self._overwrite(node, dying[at]) or (
                        "arena",
                        self._arena.take(value.spec.nbytes),
                    )
            for value in dying[at]:
                self._arena.give_back(self._locations[value][1], value.spec.nbytes)

    def _overwrite(self, node: Node, dying: list[Value]) -> tuple[str, Any] | None:
        """An elementwise node writes over an input that it is the last to use: that is in cache."""
        if isinstance(node.op, Elementwise):
            spec = node.outputs[0].spec
            for x in node.inputs:
                if (x.spec.shape, x.spec.dtype) == (spec.shape, spec.dtype) and self._root(
                    x
                ) in dying:
                    dying.remove(self._root(x))
                    return self.location(x)
        return None
