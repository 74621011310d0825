"""Passes that take nodes away: dead ones, repeated ones, and those with constant inputs."""

from typing import Any

from layerkit.core.context import isolated
from layerkit.core.dispatch import apply
from layerkit.core.plan import as_tuple
from layerkit.core.variable import ASSIGN
from layerkit.graph.ir import HOST, READ, Graph, Node, Value

_SMALL_CONSTANT_BYTES = 1 << 16


def remove_dead_nodes(graph: Graph) -> None:
    """Keeps whatever could fail, since the eager code would have raised there."""
    live, kept = set(graph.outputs), []
    overwritten: set[Any] = set()  # variables that are assigned before anything looks at them again
    for node in reversed(graph.nodes):
        if node.op is ASSIGN and node.variables[0] in overwritten:
            continue
        has_effect = node.op.writes or node.op.fault is not None or node.op is HOST
        if not has_effect and live.isdisjoint(node.outputs):
            continue
        if node.op is ASSIGN:
            overwritten.update(node.variables)
        elif node.op is HOST:
            overwritten.clear()
        else:
            overwritten.difference_update(node.variables)
        live.update(node.inputs)
        kept.append(node)
    graph.nodes = kept[::-1]


def fold_constants(graph: Graph) -> None:
    """Leaves those that would grow large, such as a big tensor of zeros."""
    kept = []
    for node in graph.nodes:
        constants = tuple(value.constant for value in node.inputs)
        foldable = node.is_pure and all(constant is not None for constant in constants)
        room = max(_SMALL_CONSTANT_BYTES, sum(value.spec.nbytes for value in node.inputs))
        if foldable and sum(value.spec.nbytes for value in node.outputs) <= room:
            with isolated():
                results = as_tuple(apply(node.op, constants, node.attributes))
            for value, result in zip(node.outputs, results):
                value.constant = result
        else:
            kept.append(node)
    graph.nodes = kept


def merge_common_subexpressions(graph: Graph) -> None:
    """Also drops views that change nothing, and reads of a variable whose value is at hand."""
    same: dict[Value, Value] = {}
    seen: dict[Any, Any] = {}
    held: dict[Any, Value] = {}  # each variable's value, where it is known
    kept = []

    def canonical(value: Value) -> Value:
        value = same.get(value, value)
        if value.constant is None or value.spec.nbytes > 64:
            return value
        return seen.setdefault((value.spec.shape, value.spec.dtype, value.constant_bytes()), value)

    def known_outputs(node: Node) -> list[Value]:
        if node.op is READ:
            return [held.setdefault(node.variables[0], node.outputs[0])]
        if node.is_view and node.inputs[0].spec.shape == node.outputs[0].spec.shape:
            return node.inputs
        if node.is_pure:
            return seen.setdefault((node.op, node.attributes, *node.inputs), node.outputs)
        for variable in list(held) if node.op is HOST else node.variables:
            held.pop(variable, None)
        if node.op is ASSIGN:
            held[node.variables[0]] = node.inputs[0]
        return node.outputs

    for node in graph.nodes:
        node.inputs = [canonical(value) for value in node.inputs]
        outputs = known_outputs(node)
        if outputs == node.outputs:
            kept.append(node)
        else:
            same.update(zip(node.outputs, outputs))
    graph.nodes, graph.outputs = kept, [canonical(value) for value in graph.outputs]
