"""Utilities, with the names and arguments of `keras.utils`. Each loads on first use."""

import importlib
from typing import Any

from layerkit.core.exports import absent_names as _absent_names

_NAMES = {
    "core.dtypes": ["standardize_dtype"],
    "data.batches": ["pack_x_y_sample_weight", "unpack_x_y_sample_weight"],
    "data.py_dataset": ["PyDataset"],
    "datasets.download": ["get_file"],
    "saving": [
        "CustomObjectScope",
        "custom_object_scope",
        "deserialize_keras_object",
        "get_custom_objects",
        "get_registered_name",
        "get_registered_object",
        "register_keras_serializable",
        "serialize_keras_object",
    ],
    "utils.arrays": ["normalize", "pad_sequences", "to_categorical"],
    "utils.folders": ["image_dataset_from_directory", "text_dataset_from_directory"],
    "utils.images": ["array_to_img", "img_to_array", "load_img", "save_img"],
    "utils.plotting": ["plot_model"],
    "utils.progbar": ["Progbar"],
    "utils.splits": ["split_dataset", "timeseries_dataset_from_array"],
    "utils.symbols": ["get_source_inputs", "is_keras_tensor"],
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
