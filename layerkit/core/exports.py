"""How a module declares its public names.

A public package's `__init__.py` has one line for each name, in the form that editors and type
checkers take for a re-export, and ends by calling `export`:

    from layerkit.models.model import Model as Model

    if TYPE_CHECKING:
        from layerkit.loading.model_files import load_model as load_model

    _export(__name__)

Python skips the imports under TYPE_CHECKING, and `export` makes each one when its name is first
used. That keeps the start fast, and lets a package offer a name from any other.
"""

import dis
import functools
import importlib
import sys
from collections.abc import Collection
from types import CodeType, FrameType
from typing import Any

from layerkit.core.absent import SEE_KERAS_PAGE, AbsentImportError, AbsentNameError, lacks
from layerkit.core.functions import FUNCTIONS, publish
from layerkit.core.garbage_collector import collector_skipped
from layerkit.core.optional import require


class Absent:
    """A class attribute for a member of Keras's class that layerkit lacks. It says what to use."""

    def __init__(self, advice: str) -> None:
        self.advice = advice

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: Any) -> Any:
        if instance is None:
            return self
        raise AbsentNameError(
            f"{owner.__name__} has no attribute {self.name!r}: {self.advice}. {SEE_KERAS_PAGE}"
        )


def export(
    module: str,
    *,
    unlisted: Collection[str] = (),
    same_as: str | None = None,
    publishes: bool = False,
) -> None:
    """Gives the calling module `__all__`, `__dir__` and `__getattr__`.

    They are set from outside because a type checker accepts any name, misspelt or not, from a
    module that defines `__getattr__`.

    Args:
        module: The caller's `__name__`. If it has an `__all__`, only those names are public.
        unlisted: Public names that `import *` leaves out.
        same_as: A module whose public names this one offers, in place of its own.
        publishes: Whether a function that is imported on first use is then published as an op.
    """
    exports = _Exports(module, sys._getframe(1).f_code, unlisted, same_as, publishes)
    exports.namespace.update(__getattr__=exports.find, __dir__=exports.names)


def absent_error(module: str, name: str, why: str, asker: FrameType) -> Exception:
    """The error for a module's `__getattr__` to raise at the code that runs in `asker`.

    Under `from module import name`, Python would replace an AttributeError with words of its own.
    """
    instruction = dis.opname[asker.f_code.co_code[asker.f_lasti]]
    # Python looks in sys.modules next, for a file that is still being imported.
    if instruction == "IMPORT_FROM" and f"{module}.{name}" not in sys.modules:
        return AbsentImportError(f"cannot import name {name!r} from {module!r}: {why}", name=module)
    return AbsentNameError(f"module {module!r} has no attribute {name!r}: {why}")


class _Exports:
    def __init__(
        self,
        module: str,
        code: CodeType,
        unlisted: Collection[str],
        same_as: str | None,
        publishes: bool,
    ) -> None:
        self.publishes = publishes
        self.module, self.code, self.unlisted, self.same_as = module, code, unlisted, same_as
        self.namespace = vars(sys.modules[module])

    @functools.cached_property
    def sources(self) -> dict[str, tuple[str, str]]:
        """For each public name, the module that it comes from and its name there."""
        if self.same_as:
            return {name: (self.same_as, name) for name in sys.modules[self.same_as].__all__}
        if "__all__" in self.namespace:
            return {name: (self.module, name) for name in self.namespace["__all__"]}
        return {
            name: source
            for name, source in _imports_in(self.code).items()
            if not name.startswith("_") and name != "TYPE_CHECKING"
        }

    def names(self) -> list[str]:
        return sorted(self.sources)

    def find(self, name: str) -> Any:
        if name == "__all__":
            return [name for name in self.names() if name not in self.unlisted]
        if name.startswith("_"):
            raise AbsentNameError(f"module {self.module!r} has no attribute {name!r}")
        if name not in self.sources:
            asker = sys._getframe(1)
            # Python asks this before it imports a file of that name, and drops the error's text.
            is_probe = asker.f_code.co_name == "_handle_fromlist"
            why = "" if is_probe else lacks(self.module, name, self.sources)
            raise absent_error(self.module, name, why, asker)
        module, original = self.sources[name]
        if module == self.module:
            return importlib.import_module(f"{module}.{original}")
        with collector_skipped():
            value = getattr(require(module, name), original)
        if self.publishes:
            value = FUNCTIONS.get(name) or publish(name, value, self.module)
        return self.namespace.setdefault(name, value)


def _imports_in(code: CodeType) -> dict[str, tuple[str, str]]:
    """The names that a module binds by `from ... import` or `alias = name`, run or not.

    It reads the compiled code, since a frozen application ships no source.
    """
    sources: dict[str, tuple[str, str]] = {}
    module, source, argument = "", ("", ""), 0
    # `dis.get_instructions` would take milliseconds for each large package.
    for opcode, byte in zip(code.co_code[::2], code.co_code[1::2]):
        index, argument = argument | byte, 0
        match dis.opname[opcode]:
            case "EXTENDED_ARG":
                argument = index << 8
            case "IMPORT_NAME":
                module = code.co_names[index]
            case "IMPORT_FROM":
                source = module, code.co_names[index]
            case "LOAD_NAME":
                source = sources.get(code.co_names[index], source)
            case "STORE_NAME":
                sources[code.co_names[index]] = source
    return sources
