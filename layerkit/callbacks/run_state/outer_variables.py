"""The variables outside a user's function that its code names."""

import dis
import functools
import sysconfig
from dataclasses import dataclass
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from layerkit.core.pickling import is_built_in

ABSENT = object()
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_ACTIONS = ("assign", "set_", "setattr", "save", "compile")  # how such methods' names start


class Uses(NamedTuple):
    """What a function's code does, with that of the functions in it."""

    globals: tuple[str, ...]
    assigned: frozenset[str]  # by `global` or `nonlocal`
    acts: bool  # whether it sets an attribute or a variable, or saves, rather than only reports


@dataclass(frozen=True)
class Global:
    """A module's variable, with the interface of a closure's cell."""

    namespace: dict[str, Any]
    name: str

    @property
    def cell_contents(self) -> Any:
        return self.namespace.get(self.name, ABSENT)


def contents_of(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # nothing has been assigned to it yet
        return ABSENT


@functools.lru_cache(maxsize=1024)
def uses_of(code: CodeType) -> Uses:
    steps = list(dis.get_instructions(code))
    names = [step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "STORE_GLOBAL")]
    assigned = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    acts = any(step.opname == "STORE_ATTR" for step in steps)
    acts = acts or any(name.startswith(_ACTIONS) for name in code.co_names)
    for inner in (uses_of(x) for x in code.co_consts if isinstance(x, CodeType)):
        names, acts = [*names, *inner.globals], acts or inner.acts
        assigned |= inner.assigned
    return Uses(tuple(dict.fromkeys(names)), frozenset(assigned), acts)


def is_library_file(path: str) -> bool:
    installed = "site-packages" in path or "dist-packages" in path
    return installed or path.startswith((_STANDARD_LIBRARY, "<frozen"))


def is_users_function(function: FunctionType) -> bool:
    return not (is_built_in(function) or is_library_file(function.__code__.co_filename))
