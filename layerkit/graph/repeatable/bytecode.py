"""The names that a piece of code uses."""

import dis
import functools
import re
from types import CodeType
from typing import Literal, NamedTuple

_BY_NAME = ("getattr", "hasattr", "setattr", "delattr")
_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
_PLAIN_LOADS = ("LOAD_FAST", "LOAD_DEREF", "LOAD_GLOBAL", "LOAD_CONST", "LOAD_SMALL_INT")
_FILLERS = ("EXTENDED_ARG", "NOP", "PUSH_NULL", "PRECALL")


class Reference(NamedTuple):
    """A name from outside the code, with the attributes that are at once taken of it."""

    scope: Literal["global", "closure", "import"]
    name: str
    attributes: tuple[str, ...]
    line: int


class Uses(NamedTuple):
    """`attributes` has the first line that uses each. `stored` are those and variables assigned."""

    references: list[Reference]
    attributes: dict[str, int]
    stored: set[str]


@functools.lru_cache(maxsize=4096)
def uses_of(code: CodeType) -> Uses:
    uses = Uses([], {}, set())
    instructions = [each for each in dis.get_instructions(code) if each.opname not in _FILLERS]
    starts, line = dict(dis.findlinestarts(code)), code.co_firstlineno
    offsets = sorted(starts, reverse=True)
    for at, (op, name) in enumerate((each.opname, each.argval) for each in instructions):
        while offsets and offsets[-1] <= instructions[at].offset:
            line = starts[offsets.pop()] or line
        is_named = instructions[at].opcode in dis.hasname
        if (is_named or op.endswith("_DEREF")) and op.startswith(("STORE", "DELETE")):
            uses.stored.add(name)
        if op == "IMPORT_NAME":
            uses.references.append(Reference("import", name, (), line))
        elif op.endswith("_DEREF"):
            uses.references.append(Reference("closure", name, _chain(instructions, at), line))
        elif is_named and op.endswith(("_GLOBAL", "_GLOBALS", "_NAME")):
            if name not in _BY_NAME or not _takes_literal_name(instructions, at):
                uses.references.append(Reference("global", name, _chain(instructions, at), line))
            elif name in ("setattr", "delattr"):
                uses.stored.update(strings_of(code))
        elif is_named:
            uses.attributes.setdefault(name, line)
        elif op == "MATCH_CLASS":  # which reads the attributes that the class lists
            uses.attributes.setdefault("__dict__", line)
        elif op == "LOAD_CONST" and type(name) is str:  # for getattr, and for str.format
            for word in re.findall(r"\w+", name) if "{" in name else [name]:
                uses.attributes.setdefault(word, line)
    return uses


def strings_of(code: CodeType) -> list[str]:
    return [constant for constant in code.co_consts if type(constant) is str]


def assigned_globals(code: CodeType) -> set[str]:
    if dis.opmap["STORE_GLOBAL"] not in code.co_code[::2]:  # which is far quicker to see
        return set()
    return {each.argval for each in dis.get_instructions(code) if each.opname == "STORE_GLOBAL"}


def _chain(instructions: list[dis.Instruction], at: int) -> tuple[str, ...]:
    end = at + 1
    while instructions[end].opname in _ATTRIBUTE_LOADS and not instructions[end].is_jump_target:
        end += 1
    return tuple(each.argval for each in instructions[at + 1 : end])


def _takes_literal_name(instructions: list[dis.Instruction], at: int) -> bool:
    """Whether a call such as `getattr(a.b, "name", None)` begins here."""
    arguments: list[dis.Instruction] = []
    for each in instructions[at + 1 :]:
        if each.is_jump_target or type(each.argval) is tuple:
            return False
        if each.opname.startswith(_PLAIN_LOADS):
            arguments.append(each)
        elif each.opname != "LOAD_ATTR" or len(arguments) in (0, 2):
            is_call = each.opname in ("CALL", "CALL_FUNCTION") and each.arg == len(arguments) >= 2
            return is_call and arguments[1].opname == "LOAD_CONST"
    return False
