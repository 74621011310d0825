"""`keras.utils.legacy`: Keras 2's form of a config, which KerasTuner keeps its projects in."""

from collections.abc import Mapping
from typing import Any

from layerkit.core.exports import export as _export
from layerkit.saving import serialization

__all__ = ["deserialize_keras_object", "serialize_keras_object"]


def serialize_keras_object(instance: Any) -> Any:
    """An object's class name and config, or a function's name.

    Args:
        instance: An object with `get_config`, a function, or None.
    """
    if instance is None:
        return None
    if isinstance(instance, type) or not hasattr(instance, "get_config"):
        return serialization.get_registered_name(instance)
    name = serialization.get_registered_name(type(instance))
    return {"class_name": name, "config": instance.get_config()}


def deserialize_keras_object(
    identifier: Any,
    module_objects: Mapping[str, Any] | None = None,
    custom_objects: Mapping[str, Any] | None = None,
    printable_module_name: str = "object",
) -> Any:
    """The inverse of `serialize_keras_object`.

    Args:
        identifier: What that gave. A class's name alone gives an instance.
        module_objects: Classes and functions by name.
        custom_objects: More of them, which come first.
        printable_module_name: A label.
    """
    name = identifier.get("class_name") if isinstance(identifier, dict) else identifier
    found = isinstance(name, str) and serialization.get_registered_object(
        name, custom_objects, module_objects
    )
    if not found:
        return serialization.deserialize_keras_object(identifier, custom_objects)
    if isinstance(identifier, str):
        return found() if isinstance(found, type) else found
    # The config goes as it is, since its class may read nested entries with tables of its own.
    config = identifier["config"]
    with serialization.custom_object_scope(custom_objects or {}):
        return found.from_config(config) if hasattr(found, "from_config") else found(**config)


_export(__name__)
