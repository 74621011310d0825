"""The passes, in the order in which they run."""

from layerkit.graph import options
from layerkit.graph.ir import Graph
from layerkit.graph.passes import normalization, products  # noqa: F401  (the rules register themselves)
from layerkit.graph.passes.chains import fuse_chains
from layerkit.graph.passes.fusion import fuse_neighbours
from layerkit.graph.passes.schedule import effect_edges, schedule
from layerkit.graph.passes.simplify import (
    fold_constants,
    merge_common_subexpressions,
    remove_dead_nodes,
)

_PIPELINE = [
    ("constants", fold_constants),
    ("common_subexpressions", merge_common_subexpressions),
    ("dead_nodes", remove_dead_nodes),
    ("fusion", fuse_neighbours),
    ("schedule", lambda graph: schedule(graph, effect_edges(graph.nodes))),
    ("chains", fuse_chains),
    ("dead_nodes", remove_dead_nodes),
]


def optimise(graph: Graph) -> None:
    for name, run in _PIPELINE:
        if options.is_enabled(name):
            run(graph)
