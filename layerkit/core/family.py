"""The `get`, `serialize` and `deserialize` that each family of objects exports."""

from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

from layerkit.core import serialization

Function = Callable[..., Any]


def family_functions(family: str) -> tuple[Function, Function, Function]:
    def get(identifier: Any) -> Any:
        """The object for a name, a config or a class. An object, or None, is returned as it is."""
        return serialization.resolve(identifier, family)

    def serialize(value: Any) -> Any:
        """A JSON-ready config of the object."""
        return serialization.serialize(value)

    def deserialize(config: Any, custom_objects: Mapping[str, Any] | None = None) -> Any:
        """The inverse of `serialize`. `custom_objects` gives your own classes, by name."""
        with serialization.custom_object_scope(custom_objects):
            return serialization.resolve(config, family)

    for function in (get, serialize, deserialize):
        function.__module__, function.__qualname__ = f"layerkit.{family}", function.__name__
    return get, serialize, deserialize


def register_family(
    family: str, namespace: Mapping[str, Any], aliases: Mapping[str, str] | None = None
) -> None:
    """Lets configs name the classes and functions that a package exports."""
    items = {
        name: item
        for name, item in namespace.items()
        if not (name.startswith("_") or name in ("get", "serialize", "deserialize"))
        and not isinstance(item, ModuleType)
    }
    items |= {alias: items[name] for alias, name in (aliases or {}).items()}
    serialization.register_built_in(family, items)
