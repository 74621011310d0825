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
    """The name by which configs refer to a class or a function."""
    return serialization.registered_name(obj)


def get_registered_object(
    name: str,
    custom_objects: Mapping[str, Any] | None = None,
    module_objects: Mapping[str, Any] | None = None,
) -> Any:
    """The custom class or function of this name, or None."""
    found = serialization.find_custom(name)
    return (
        {**(module_objects or {}), **(custom_objects or {})}.get(name) if found is None else found
    )


def serialize_keras_object(obj: Any) -> Any:
    """A JSON-ready form of a layer, a loss, an optimizer, a named function or plain data."""
    return serialization.serialize(obj)


def deserialize_keras_object(
    config: Any,
    custom_objects: Mapping[str, Any] | None = None,
    safe_mode: bool = True,
    *,
    module_objects: Mapping[str, Any] | None = None,
) -> Any:
    """The inverse of `serialize_keras_object`. It runs no stored code, whatever `safe_mode` is."""
    known = {**(module_objects or {}), **(custom_objects or {})}
    if isinstance(config, str) and config in known:
        return known[config]
    with custom_object_scope(known):
        return serialization.deserialize(config)
