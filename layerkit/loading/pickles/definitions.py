"""Finds the class or function that a pickle names, whichever file now defines it."""

import functools
import importlib
import pkgutil
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from layerkit.core.errors import CheckpointError, MissingDependencyError

# A pickle's package and name for what has since changed either, and those that it has now.
_MOVED = {
    ("layers", "Carried"): ("layers", "RecurrentStates"),
    ("models", "ExistingFileError"): ("saving", "ExistingFileError"),
    ("models", "Link"): ("layers", "Link"),
    ("models", "Network"): ("layers", "Network"),
}


@functools.cache
def find_definition(package: str, name: str) -> Any:
    """Looks in the package, and failing that everywhere. A leading underscore does not count."""
    name = name.lstrip("_")
    package, name = _MOVED.get((package, name), (package, name))
    if callable(public := getattr(_imported(f"layerkit.{package}"), name, None)):
        return public
    if (found := next(_definitions(f"layerkit.{package}", name), None)) is not None:
        return found
    if len(elsewhere := set(_definitions("layerkit", name))) == 1:
        return elsewhere.pop()
    raise CheckpointError(
        f"the pickle names {package}.{name}, which this layerkit lacks. A later one may have it."
    )


def _definitions(scope: str, name: str) -> Iterator[Any]:
    for module in _modules_under(scope):
        for item in map(vars(module).get, (name, f"_{name}")):
            if callable(item) and getattr(item, "__module__", "").startswith(scope):
                yield item


def _modules_under(scope: str) -> Iterator[ModuleType]:
    """A package's modules. Those that are yet to be imported come last, one at a time."""
    if (package := _imported(scope)) is None:
        return
    yield package
    yield from [x for name, x in list(sys.modules.items()) if name.startswith(f"{scope}.")]
    for found in pkgutil.iter_modules(vars(package).get("__path__", ())):
        if not found.name.startswith("_"):
            yield from _modules_under(f"{scope}.{found.name}")


def _imported(name: str) -> ModuleType | None:
    try:
        return importlib.import_module(name)
    except (ImportError, MissingDependencyError):  # it is gone, or needs an optional package
        return None
