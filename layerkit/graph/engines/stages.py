"""A graph that returns to Python on the way: programs, with calls of `py_function` between them."""

from collections.abc import Sequence
from typing import NamedTuple

from layerkit.core.errors import StateError
from layerkit.core.tensor import Tensor
from layerkit.graph.engines.engine import Engine, Program, Queue
from layerkit.graph.ir import HOST, Graph, Node, Value
from layerkit.graph.py_function import HostCall, Memory
from layerkit.graph.repeatable.guard import Guard
from layerkit.graph.signature import alias


class _Stage(NamedTuple):
    work: Program | HostCall
    inputs: list[Value]
    outputs: list[Value]
    needed_after: set[Value]


class Stages:
    def __init__(self, graph: Graph, engine: Engine, guard: Guard | None) -> None:
        self._graph, self._guard = graph, guard
        self._stages: list[_Stage] = []
        runs: list[list[Node]] = []
        for node in graph.nodes:
            if not runs or HOST in (node.op, runs[-1][0].op):
                runs.append([])
            runs[-1].append(node)
        needed = set(graph.outputs)
        for nodes in reversed(runs):
            made = {value: None for node in nodes for value in node.outputs}
            used = {x: None for node in nodes for x in node.inputs if x not in made}
            if nodes[0].op is HOST:
                work, inputs, outputs = nodes[0].attributes[0], nodes[0].inputs, nodes[0].outputs
            else:
                inputs = [x for x in used if x.constant is None]
                outputs = [value for value in made if value in needed]
                work = engine.compile(Graph(inputs, nodes, outputs))
            self._stages.insert(0, _Stage(work, inputs, outputs, needed))
            needed = (needed - made.keys()) | used.keys()

    def __call__(self, inputs: Sequence[Tensor], queue: Queue | None = None) -> list[Tensor]:
        if queue is not None:
            queue.finish()  # Python must not run after a step that failed
        memory: Memory = {}
        live = dict(zip(self._graph.inputs, inputs))

        def fetch(values: list[Value]) -> list[Tensor]:
            return [alias(live[x] if x.constant is None else x.constant) for x in values]

        for work, given, made, needed in self._stages:
            tensors = fetch(given)
            results = (
                self._call(work, memory, tensors) if isinstance(work, HostCall) else work(tensors)
            )
            live = {x: tensor for x, tensor in (*live.items(), *zip(made, results)) if x in needed}
        return fetch(self._graph.outputs)

    def _call(self, call: HostCall, memory: Memory, tensors: list[Tensor]) -> list[Tensor]:
        results = call.replay(memory, tensors)
        if self._guard is not None and call is not self._stages[-1].work:
            if change := self._guard.change():
                raise StateError(
                    f"the py_function {call} changed {change}, which the compiled code after it "
                    "uses. Keep that in a Variable, or return it from the py_function."
                )
        return results
