"""The pass that joins elementwise nodes into chains, which run block by block in the cache."""

from collections import Counter
from typing import Any, NamedTuple

from layerkit.core.dim import Shape
from layerkit.core.registry import Kernel, Op
from layerkit.core.spec import Spec
from layerkit.graph.ir import HOST, Graph, Node, Value
from layerkit.ops.numpy.elementwise import Elementwise, Link, chain_kernel
from layerkit.ops.numpy.shapes import BROADCAST_TO

_LONGEST_CHAIN = 15  # a link can need four of the kernel's 64 slots


class Chain(NamedTuple):
    shape: Shape
    dtypes: tuple[str, ...]
    links: tuple[Link, ...]

    def __str__(self) -> str:
        return " > ".join(link.function for link in self.links)


def _kernel(outputs: tuple[Spec, ...], *inputs: Spec, chain: Chain) -> Kernel:
    return chain_kernel(inputs, outputs, chain.links)


CHAIN = Op(
    "elementwise",
    attributes=["chain"],
    rule=lambda *_, chain: tuple(Spec(chain.shape, dtype) for dtype in chain.dtypes),
    kernel=_kernel,
)


def _group(nodes: list[Node]) -> dict[Node, list[Node]]:
    """Each elementwise node's group, which takes no more members once another node uses it.

    So a whole group can run where its last member stood.
    """
    groups: dict[Node, list[Node]] = {}
    open_groups: dict[Value, list[Node]] = {}
    for node in nodes:
        feeding = {id(g): g for x in node.inputs if (g := open_groups.get(x)) is not None}
        members = [node]
        for group in feeding.values():
            joins = isinstance(node.op, Elementwise) and len(group) + len(members) <= _LONGEST_CHAIN
            if joins and group[0].outputs[0].spec.shape == node.outputs[0].spec.shape:
                members = group + members
            for member in group:
                del open_groups[member.outputs[0]]
        if isinstance(node.op, Elementwise):
            groups.update(dict.fromkeys(members, members))
            open_groups.update((member.outputs[0], members) for member in members)
        elif node.op.writes or node.op is HOST:
            open_groups.clear()
    return groups


def _join(members: list[Node], uses: Counter[Value], narrow: dict[Value, Value]) -> Node:
    made = [member.outputs[0] for member in members]
    inner_uses = Counter(x for member in members for x in member.inputs)
    outputs = [value for value in made if uses[value] > inner_uses[value]] or made[-1:]
    inputs = list(dict.fromkeys(narrow.get(x, x) for x in inner_uses if x not in made))
    slots = {value: slot for slot, value in enumerate(inputs + outputs)}
    free: list[int] = []
    slot_count, links = len(slots), []
    for member, result in zip(members, made):
        arguments = [slots[narrow.get(x, x)] for x in member.inputs]
        if result not in slots:
            slots[result] = free.pop() if free else slot_count
            slot_count = max(slot_count, slots[result] + 1)
        op: Any = member.op
        links.append(op.link(result.spec, member.input_specs, slots[result], arguments))
        inner_uses.subtract(member.inputs)
        free += {
            slots[x] for x in member.inputs if x in made and x not in outputs and not inner_uses[x]
        }
    chain = Chain(made[0].spec.shape, tuple(y.spec.dtype for y in outputs), tuple(links))
    return Node(CHAIN, (), inputs, (chain,), outputs, members[-1].site)


def fuse_chains(graph: Graph) -> None:
    """A chain also does its own broadcasting, so it reads past a `broadcast_to`."""
    narrow = {node.outputs[0]: node.inputs[0] for node in graph.nodes if node.op is BROADCAST_TO}
    uses = Counter([*graph.outputs, *(x for node in graph.nodes for x in node.inputs)])
    groups, nodes = _group(graph.nodes), []
    for node in graph.nodes:
        members = groups.get(node)
        if members is None or (len(members) == 1 and narrow.keys().isdisjoint(node.inputs)):
            nodes.append(node)
        elif node is members[-1]:
            nodes.append(_join(members, uses, narrow))
    graph.nodes = nodes
