"""Activation functions, by name or as functions."""

from collections.abc import Callable, Mapping
from typing import Any

from layerkit.activations import functions as _functions
from layerkit.activations.functions import *
from layerkit.core import serialization as _serialization
from layerkit.core.exports import absent_names as _absent_names
from layerkit.core.functions import publish_all as _publish_all

__all__ = list(_functions.__all__)
_publish_all(globals(), prefix="activations.")
swish, hard_swish = globals()["silu"], globals()["hard_silu"]
__all__ += ["hard_swish", "swish"]
_serialization.register_built_in("activations", {name: globals()[name] for name in __all__})


def get(identifier: Any) -> Callable[..., Any]:
    """The activation for a name, a config or a callable. None is `linear`."""
    return _serialization.resolve("linear" if identifier is None else identifier, "activations")


def serialize(activation: Any) -> Any:
    """The name of a built-in activation, or the config of any other."""
    if getattr(activation, "function_name", "").startswith("activations."):
        return activation.__name__
    return _serialization.serialize(activation)


def deserialize(config: Any, custom_objects: Mapping[str, Any] | None = None) -> Any:
    """The inverse of `serialize`."""
    with _serialization.custom_object_scope(custom_objects):
        return get(config)


__all__ += ["deserialize", "get", "serialize"]
__getattr__ = _absent_names(__name__)
