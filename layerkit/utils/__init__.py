"""Utilities, with the names and arguments of `keras.utils`. Each loads on first use."""

import importlib
from typing import Any

from layerkit.core.exports import absent_names as _absent_names

_NAMES = {
    "core.dtypes": ["standardize_dtype"],
    "data.batches": ["pack_x_y_sample_weight", "unpack_x_y_sample_weight"],
    "data.py_dataset": ["PyDataset"],
    "utils.arrays": ["normalize", "pad_sequences", "to_categorical"],
    "utils.session": ["clear_session", "set_random_seed"],
}
_ALIASES = {"Sequence": "PyDataset"}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}

__all__ = sorted([*_HOMES, *_ALIASES])


def __getattr__(name: str) -> Any:
    original = _ALIASES.get(name, name)
    if original not in _HOMES:
        _absent_names(__name__)(name)
    module = importlib.import_module(f"layerkit.{_HOMES[original]}")
    value = globals()[name] = getattr(module, original)
    return value


def __dir__() -> list[str]:
    return list(__all__)
