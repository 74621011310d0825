"""Weights whose initializer, regularizer and constraint are arguments of their layer."""

from collections.abc import Mapping
from typing import Any

from layerkit.core.serialization import resolve
from layerkit.core.variable import Variable
from layerkit.layers.base.layer import Layer

_KINDS = ("initializer", "regularizer", "constraint")


def keep_weight_options(layer: Layer, arguments: Mapping[str, Any]) -> None:
    """Keeps each of a constructor's arguments that is named like `bias_initializer`, resolved."""
    for name, value in arguments.items():
        if (kind := name.rpartition("_")[2]) in _KINDS:
            setattr(layer, name, resolve(value, kind + "s"))


def add_weight_from_options(layer: Layer, prefix: str, shape: Any, **more: Any) -> Variable:
    options = {kind: getattr(layer, f"{prefix}_{kind}", None) for kind in _KINDS}
    return layer.add_weight(shape, **{"name": prefix, **options, **more})
