"""Metrics to and from names and configs."""

from collections.abc import Mapping
from typing import Any

from layerkit.core import serialization
from layerkit.core.family import family_functions, register_family
from layerkit.core.naming import snake_case
from layerkit.losses.serialization import ALIASES

# Where a name fits both a function and a class, `get` means the class and a config the function.
_CLASSES: dict[str, type] = {}

_, serialize, deserialize = family_functions("metrics")


def register_metrics(exported: Mapping[str, Any]) -> None:
    """Files the package's exports, and its classes under their snake case and short names too."""
    _CLASSES.update({snake_case(name): x for name, x in exported.items() if name[0].isupper()})
    _CLASSES.update({short: _CLASSES[name] for short, name in ALIASES.items() if name in _CLASSES})
    _CLASSES["logcosh"] = _CLASSES["log_cosh_error"]
    register_family("metrics", _CLASSES)
    register_family("metrics", exported)


def get(identifier: Any) -> Any:
    """The metric for a name, a config or a class. A metric, a function or None stays as it is."""
    if isinstance(identifier, str) and not serialization.find_custom(identifier):
        identifier = _CLASSES.get(identifier, identifier)
    return serialization.resolve(identifier, "metrics")
