"""A compiled graph: one C program, or several with calls of Python between them."""

from collections.abc import Sequence
from typing import Any

from layerkit.core.tensor import Tensor
from layerkit.graph.engines.native import Program
from layerkit.graph.ir import HOST, Graph, Node, Value
from layerkit.graph.passes.pipeline import optimise
from layerkit.graph.py_function import Memory
from layerkit.graph.signature import alias


class Executable:
    """`program` is the whole of it, or None if it returns to Python on the way."""

    def __init__(self, graph: Graph) -> None:
        optimise(graph)
        self.graph = graph
        self.program: Program | None = None
        # (a Program or a HostCall, its inputs, its outputs, the values needed after it)
        self._stages: list[tuple[Any, list[Value], list[Value], set[Value]]] = []
        if any(node.op is HOST for node in graph.nodes):
            self._cut_into_stages()
        else:
            self.program = Program(graph)

    def _cut_into_stages(self) -> None:
        runs: list[list[Node]] = []
        for node in self.graph.nodes:
            if not runs or HOST in (node.op, runs[-1][0].op):
                runs.append([])
            runs[-1].append(node)
        needed = set(self.graph.outputs)
        for nodes in reversed(runs):
            made = {value: None for node in nodes for value in node.outputs}
            used = {x: None for node in nodes for x in node.inputs if x not in made}
            if nodes[0].op is HOST:
                stage, inputs, outputs = nodes[0].attributes[0], nodes[0].inputs, nodes[0].outputs
            else:
                inputs = [x for x in used if x.constant is None]
                outputs = [value for value in made if value in needed]
                stage = Program(Graph(inputs, nodes, outputs))
            self._stages.insert(0, (stage, inputs, outputs, needed))
            needed = (needed - made.keys()) | used.keys()

    def __call__(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        if self.program is not None:
            return self.program(inputs)
        memory: Memory = {}
        live = dict(zip(self.graph.inputs, inputs))

        def fetch(values: list[Value]) -> list[Tensor]:
            return [alias(live[x] if x.constant is None else x.constant) for x in values]

        for stage, given, made, needed in self._stages:
            results = (
                stage(fetch(given))
                if isinstance(stage, Program)
                else stage.replay(memory, fetch(given))
            )
            live = {x: tensor for x, tensor in (*live.items(), *zip(made, results)) if x in needed}
        return fetch(self.graph.outputs)
