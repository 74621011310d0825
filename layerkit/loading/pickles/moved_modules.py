"""Answers an unpickler that asks for a module which no longer exists. Programs get no answer.

A pickle with no version names each class by the file that defined it. The unpickler imports that
module and takes one name from it, so a stand-in lasts just that long.
"""

import opcode
import sys
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType
from typing import Any

_BY_STATEMENT = ("IMPORT_NAME", "IMPORT_FROM", "LOAD_ATTR", "LOAD_METHOD")


def is_unpickler(frame: FrameType | None) -> bool:
    """Whether this frame may be unpickling, rather than importing by a statement or importlib.

    The unpickler that is written in C has no frame of its own to be known by.
    """
    while frame is not None and frame.f_code.co_filename.startswith("<frozen importlib._boot"):
        frame = frame.f_back
    if frame is None:
        return True
    instruction = opcode.opname[frame.f_code.co_code[frame.f_lasti]]
    module = str(frame.f_globals.get("__name__"))
    return instruction not in _BY_STATEMENT and module.partition(".")[0] != "importlib"


def moved_definition(module: str, name: str) -> Any:
    """What a pickle means by this name in a module that no longer has it."""
    from layerkit.loading.pickles import definitions, version_0

    stand_in = version_0.STAND_INS.get((module, name))
    return stand_in or definitions.find_definition(module.split(".")[1], name)


class _MovedModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        _forget(self.__name__)
        return moved_definition(self.__name__, name)


def _forget(path: str) -> None:
    """Undoes the import of a stand-in, and of those that stood in for its packages."""
    while isinstance(module := sys.modules.get(path), _MovedModule):
        sys.modules.pop(path, None)
        path, _, name = path.rpartition(".")
        parent = vars(sys.modules.get(path, module))
        parent.pop(name, None)
        parent.update(module.__spec__.loader_state)  # type: ignore[union-attr]


class _Finder:
    """The last on `sys.meta_path`, so it is asked only for what does not exist."""

    def find_spec(self, path: str, *_: Any) -> ModuleSpec | None:
        if not path.startswith("layerkit.") or not is_unpickler(sys._getframe(1)):
            return None
        parent, _dot, name = path.rpartition(".")
        namespace = vars(sys.modules[parent])
        hidden = {name: namespace[name]} if name in namespace else {}  # the import replaces it
        return ModuleSpec(path, self, loader_state=hidden, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _MovedModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """A stand-in has no code."""


def answer_unpicklers() -> None:
    sys.meta_path.append(_Finder())
