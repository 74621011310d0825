"""The passes, in the order in which they run."""

from collections.abc import Callable

from layerkit.graph import options
from layerkit.graph.ir import Graph
from layerkit.graph.passes import convolutions, epilogues, normalization, products  # noqa: F401  (each adds rules)
from layerkit.graph.passes.chains import fuse_chains
from layerkit.graph.passes.fusion import fuse_neighbours
from layerkit.graph.passes.schedule import effect_edges, schedule
from layerkit.graph.passes.simplify import (
    fold_constants,
    merge_common_subexpressions,
    remove_dead_nodes,
)

Pass = tuple[str, Callable[[Graph], None]]

_SIMPLIFYING: list[Pass] = [
    ("constants", fold_constants),
    ("common_subexpressions", merge_common_subexpressions),
    ("dead_nodes", remove_dead_nodes),
]
_FUSING: list[Pass] = [
    ("fusion", fuse_neighbours),
    ("schedule", lambda graph: schedule(graph, effect_edges(graph.nodes))),
    ("chains", fuse_chains),
    ("dead_nodes", remove_dead_nodes),
]


def _run(passes: list[Pass], graph: Graph) -> None:
    for name, run in passes:
        if options.is_enabled(name):
            run(graph)


def simplify(graph: Graph) -> None:
    """The passes that only take work away, and so serve every engine."""
    _run(_SIMPLIFYING, graph)


def fuse(graph: Graph) -> None:
    """The passes that suit the graph to the C core's kernels."""
    _run(_FUSING, graph)
