"""Layers to and from configs."""

from collections.abc import Mapping
from typing import Any

from layerkit.core import serialization


def serialize(layer: Any) -> dict[str, Any]:
    """The layer's class and config, ready for JSON."""
    return serialization.serialize(layer)


def deserialize(config: dict[str, Any], custom_objects: Mapping[str, Any] | None = None) -> Any:
    """A new layer from what `serialize` gave."""
    with serialization.custom_object_scope(custom_objects):
        return serialization.deserialize(config, "layers")
