"""Orders a graph's nodes, keeping the order of each variable's reads and writes."""

import heapq
from collections import defaultdict
from typing import Any

from layerkit.graph.ir import HOST, READ, Graph, Node


def effect_edges(nodes: list[Node]) -> dict[Node, list[Node]]:
    """For each node, those that must precede it although it takes no value from them."""
    edges: dict[Node, list[Node]] = defaultdict(list)
    last_write: dict[Any, Node] = {}
    reads: dict[Any, list[Node]] = defaultdict(list)
    last_host: list[Node] = []
    since_host: list[Node] = []
    for node in nodes:
        if node.op is HOST:  # Python may look at any variable, and must not run after a fault
            edges[node], last_host, since_host = last_host + since_host, [node], []
        elif node.variables or node.op.fault is not None:
            since_host.append(node)
            edges[node] += last_host
        for variable in node.variables:
            if variable in last_write:
                edges[node].append(last_write[variable])
            if node.op is READ:
                reads[variable].append(node)
            else:
                edges[node] += reads.pop(variable, [])
                last_write[variable] = node
    return edges


def schedule(graph: Graph, edges: dict[Node, list[Node]]) -> None:
    """Keeps the present order as far as it can, but puts writes off until nothing else can run.

    Late writes let more reads share their variable's memory, and leave less to undo after a fault.
    """
    producers = {value: node for node in graph.nodes for value in node.outputs}
    followers: dict[Node, list[Node]] = defaultdict(list)
    waits, ranks = {}, {}
    for position, node in enumerate(graph.nodes):
        before = {producers[x] for x in node.inputs if x in producers}.union(edges.get(node, ()))
        for earlier in before:
            followers[earlier].append(node)
        waits[node], ranks[node] = len(before), (node.op.writes and not node.outputs, position)
    ready = sorted(ranks[node] for node in graph.nodes if not waits[node])
    ordered = []
    while ready:
        node = graph.nodes[heapq.heappop(ready)[1]]
        ordered.append(node)
        for follower in followers[node]:
            waits[follower] -= 1
            if not waits[follower]:
                heapq.heappush(ready, ranks[follower])
    assert len(ordered) == len(graph.nodes), "a rewrite made a cycle"
    graph.nodes = ordered
