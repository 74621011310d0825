"""Metrics to and from names and configs."""

import functools
import inspect
from typing import Any

from layerkit.core import serialization
from layerkit.core.family import family_functions
from layerkit.core.loader import loader
from layerkit.core.naming import snake_case

_, serialize, deserialize = family_functions("metrics")


@functools.cache
def _classes() -> dict[str, type]:
    """Where a name fits both a function and a class, `get` means the class."""
    known = loader().built_ins("metrics").values()
    return {snake_case(item.__name__): item for item in known if isinstance(item, type)}


def get(identifier: Any) -> Any:
    """The metric for a name, a config or a class. A metric, a function or None stays as it is.

    Args:
        identifier: A name such as "mae", a dict from `serialize`, a class, or an object.
    """
    if isinstance(identifier, str) and not serialization.find_custom(identifier):
        function = loader().built_ins("metrics").get(identifier)  # perhaps by a short name
        name = function.__name__ if inspect.isfunction(function) else identifier
        identifier = _classes().get(name, identifier)
    return serialization.resolve(identifier, "metrics")
