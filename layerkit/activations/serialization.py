"""Activations to and from names and configs."""

from collections.abc import Callable, Mapping
from typing import Any

from layerkit.core import serialization
from layerkit.core.functions import published_name


def get(identifier: Any) -> Callable[..., Any]:
    """The activation for a name, a config or a callable. None is `linear`.

    Args:
        identifier: A name such as "relu", a config from `serialize`, a callable, or None.
    """
    return serialization.resolve("linear" if identifier is None else identifier, "activations")


def serialize(activation: Any) -> Any:
    """The name of a built-in activation, or the config of any other.

    Args:
        activation: A function or a layer.
    """
    if published_name(activation).startswith("activations."):
        return activation.__name__
    return serialization.serialize(activation)


def deserialize(config: Any, custom_objects: Mapping[str, Any] | None = None) -> Any:
    """The inverse of `serialize`.

    Args:
        config: What `serialize` gave.
        custom_objects: Your own classes and functions, by name.
    """
    with serialization.custom_object_scope(custom_objects):
        return get(config)
