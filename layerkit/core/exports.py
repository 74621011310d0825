"""How packages declare their public names."""

import difflib
import importlib
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from layerkit.core.errors import LayerkitError


class AbsentNameError(LayerkitError, AttributeError):
    """A module was asked for a name that it does not have."""


def exports_of(namespace: dict[str, Any]) -> list[str]:
    """The names that a package took from its modules' `__all__` lists with `import *`."""
    return sorted(
        name
        for name, value in namespace.items()
        if not name.startswith("_") and not isinstance(value, ModuleType)
    )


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
            f"{owner.__name__} has no attribute {self.name!r}: {self.advice}. The manual's "
            "docs/keras.md lists what layerkit leaves out of Keras."
        )


def absent_names(module: str, **late: str) -> Callable[[str], Any]:
    """A module's `__getattr__`, for people who arrive with a Keras name that layerkit lacks.

    `late` gives the module, below `layerkit`, of each name that is imported on first use.
    """

    def find(name: str) -> Any:
        if name in late:
            return getattr(importlib.import_module(f"layerkit.{late[name]}"), name)
        known = vars(sys.modules[module]).get("__all__", ())
        near = [] if name.startswith("_") else difflib.get_close_matches(name, known, 1, 0.8)
        raise AbsentNameError(
            f"module {module!r} has no attribute {name!r}."
            + (f" Did you mean {near[0]!r}?" if near else "")
            + " The manual's docs/keras.md lists what layerkit leaves out of Keras."
        )

    return find
