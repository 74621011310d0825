"""Objects to and from configs, and the registry of custom ones, under Keras's names."""

from collections.abc import Mapping
from typing import Any

from layerkit.core import serialization
from layerkit.core.serialization import custom_object_scope

CustomObjectScope = custom_object_scope


def get_custom_objects() -> dict[str, Any]:
    """The registered classes and functions by name. Changing the dict changes the registry."""
    return serialization.REGISTERED


def get_registered_name(obj: Any) -> str:
    """The name by which configs refer to a class or a function.

    Args:
        obj: The class or function. If it is registered, its name is "package>name".
    """
    return serialization.registered_name(obj)


def get_registered_object(
    name: str,
    custom_objects: Mapping[str, Any] | None = None,
    module_objects: Mapping[str, Any] | None = None,
) -> Any:
    """The custom class or function of a name, or None.

    Args:
        name: A name as `get_registered_name` gives it.
        custom_objects: Where to look if it is not registered.
        module_objects: Where to look last.
    """
    found = serialization.find_custom(name)
    return (
        {**(module_objects or {}), **(custom_objects or {})}.get(name) if found is None else found
    )


def serialize_keras_object(obj: Any) -> Any:
    """A JSON-ready form of an object, without its weights.

    Args:
        obj: A layer, a loss, an optimizer or the like, a named function, or plain data.
    """
    return serialization.serialize(obj)


def deserialize_keras_object(
    config: Any,
    custom_objects: Mapping[str, Any] | None = None,
    safe_mode: bool = True,
    *,
    module_objects: Mapping[str, Any] | None = None,
) -> Any:
    """The inverse of `serialize_keras_object`.

    Args:
        config: What that gave.
        custom_objects: Your own classes and functions, by name.
        safe_mode: Accepted for Keras scripts. No stored code is ever run.
        module_objects: More of them, which `custom_objects` overrides.
    """
    known = {**(module_objects or {}), **(custom_objects or {})}
    if isinstance(config, str) and config in known:
        return known[config]
    with custom_object_scope(known):
        return serialization.deserialize(config)
