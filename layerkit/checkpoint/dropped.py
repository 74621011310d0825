"""Finds the saved weights for which a model has no place."""

import dis
import functools
from collections.abc import Container
from types import CodeType, FunctionType
from typing import Any

from layerkit.checkpoint.format.manifest import Node
from layerkit.core.pickling import is_built_in
from layerkit.core.protocols import is_model

_MAKERS = ("__init__", "build")
_ADDING = frozenset(
    {"add", "add_variable", "add_weight", "append", "extend", "insert", "setdefault", "update"}
)


def is_needed(layer: Any, attribute: str, in_container: bool, rebuilt: bool) -> bool:
    """Whether a built layer is not the saved one, if it lacks what was under this attribute.

    It may yet make it in `call`. And what a script hung on a built-in object plays no part in it.
    """
    classes = [cls for cls in type(layer).__mro__ if not is_built_in(cls) and cls is not object]
    if not classes:
        return attribute == "layers" if is_model(layer) else not rebuilt
    codes = [
        method.__code__
        for cls in classes
        for name, method in vars(cls).items()
        if isinstance(method, FunctionType) and name not in _MAKERS
    ]
    grows = in_container or attribute == "weights"
    return not any(_may_make(code, attribute, grows) for code in codes)


@functools.lru_cache(maxsize=1024)
def _may_make(code: CodeType, attribute: str, grows: bool) -> bool:
    if "setattr" in code.co_names or (grows and not _ADDING.isdisjoint(code.co_names)):
        return True
    return any(
        (step.opname, step.argval) == ("STORE_ATTR", attribute)
        or (grows and step.opname == "STORE_SUBSCR")
        or (isinstance(step.argval, CodeType) and _may_make(step.argval, attribute, grows))
        for step in dis.get_instructions(code)
    )


def has_weights(nodes: list[Node], root: int, *used: Container[int]) -> bool:
    """Whether there are weights or adapted state under a node, apart from what is `used`."""
    seen, waiting = {root}, [root]
    while waiting:
        node = nodes[number := waiting.pop()]
        if node.get("auxiliary") or any(number in each for each in used):
            continue
        if node["kind"] == "variable" or ("built" in node and "state" in node):
            return True
        new = set(node.get("edges", {}).values()) - seen
        seen |= new
        waiting += new
    return False
