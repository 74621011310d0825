"""Small public datasets. Only `digits` ships with layerkit; the others are fetched once."""

import importlib
from typing import Any

from layerkit.core.exports import absent_names as _absent_names

__all__ = [
    "boston_housing",
    "california_housing",
    "cifar10",
    "cifar100",
    "digits",
    "fashion_mnist",
    "imdb",
    "mnist",
    "reuters",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        _absent_names(__name__)(name)
    return importlib.import_module(f"{__name__}.{name}")


def __dir__() -> list[str]:
    return list(__all__)
