"""Models as scikit-learn estimators, with the names and arguments of `keras.wrappers`."""

import importlib
from typing import Any

from layerkit.core.exports import absent_names as _absent_names
from layerkit.core.optional import require as _require

__all__ = ["SKLearnClassifier", "SKLearnRegressor", "SKLearnTransformer"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        _absent_names(__name__)(name)
    _require("sklearn", name)
    return getattr(importlib.import_module("layerkit.wrappers.estimators"), name)


def __dir__() -> list[str]:
    return list(__all__)
