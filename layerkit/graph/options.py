"""Switches for graphs. `layerkit.config` exports them."""

from layerkit.core.context import context
from layerkit.core.errors import ArgumentError

PASSES = ("dead_nodes", "constants", "common_subexpressions", "fusion", "chains", "memory_plan")

_eager = False
_disabled: frozenset[str] = frozenset()


def run_functions_eagerly(enabled: bool = True) -> None:
    """Makes every `function`, and `fit`, `evaluate` and `predict`, run their Python each time.

    Args:
        enabled: False lets them be compiled again.
    """
    global _eager
    _eager = bool(enabled)


def disable_graph_passes(*names: str) -> None:
    """Compiles graphs from now on without the named passes. With no names, all are on again.

    The passes are dead_nodes, constants, common_subexpressions, fusion, chains and memory_plan.
    """
    global _disabled
    if unknown := set(names) - set(PASSES):
        raise ArgumentError(f"there is no pass {unknown.pop()!r}; there are {', '.join(PASSES)}")
    _disabled = frozenset(names)


def is_enabled(name: str) -> bool:
    return name not in _disabled


def are_all_eager() -> bool:
    return _eager


def must_run_inline() -> bool:
    """Whether something on this thread, such as a tape or a recording, has to see each op."""
    for observer in context.observers:
        if observer.needs_every_op:
            return True
    return _eager or context.symbolic
