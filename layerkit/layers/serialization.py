"""Layers to and from configs."""

from collections.abc import Mapping
from typing import Any

from layerkit.core import serialization


def serialize(layer: Any) -> dict[str, Any]:
    """The layer's class and config, ready for JSON.

    Args:
        layer: A layer or a model. Its weights are not included.
    """
    return serialization.serialize(layer)


def deserialize(config: dict[str, Any], custom_objects: Mapping[str, Any] | None = None) -> Any:
    """A new layer from a config.

    Args:
        config: What `serialize` gave.
        custom_objects: Your own classes and functions, by name.
    """
    with serialization.custom_object_scope(custom_objects):
        return serialization.deserialize(config, "layers")
