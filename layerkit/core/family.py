"""The `get`, `serialize` and `deserialize` that each family of objects exports."""

from collections.abc import Callable, Mapping
from typing import Any

from layerkit.core import serialization

Function = Callable[..., Any]


def family_functions(family: str) -> tuple[Function, Function, Function]:
    def get(identifier: Any) -> Any:
        """The object for a name, a config or a class. An object, or None, is returned as it is.

        Args:
            identifier: A name such as "adam", a dict from `serialize`, a class, or an object.
        """
        return serialization.resolve(identifier, family)

    def serialize(value: Any) -> Any:
        """A JSON-ready config of the object.

        Args:
            value: An object of this family, a function, or None.
        """
        return serialization.serialize(value)

    def deserialize(config: Any, custom_objects: Mapping[str, Any] | None = None) -> Any:
        """The inverse of `serialize`.

        Args:
            config: What `serialize` gave, or a name.
            custom_objects: Your own classes and functions, by name.
        """
        with serialization.custom_object_scope(custom_objects):
            return serialization.resolve(config, family)

    for function in (get, serialize, deserialize):
        function.__module__, function.__qualname__ = f"layerkit.{family}", function.__name__
    return get, serialize, deserialize
