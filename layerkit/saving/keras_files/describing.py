"""What `layerkit inspect` says of a Keras file. No model is made, so any file can be shown."""

import math
from typing import Any

from layerkit.checkpoint.io.source import Source
from layerkit.saving.keras_files.files import open_keras_file
from layerkit.saving.keras_files.upgrade import is_entry


def describe(source: Source | str) -> list[str]:
    """The lines to print: the format, the layers, and each array's shape and size."""
    with open_keras_file(source) as file:
        writer = f", written by Keras {file.version}" if file.version else ""
        lines = [f"{file.name}: Keras's {file.format}{writer}", *_layers(file.config)]
        arrays = file.every_array
        width = min(max((len(array.path) for array in arrays), default=0), 80)
        sizes = [math.prod(array.shape) * array.dtype.itemsize for array in arrays]
        lines += ["arrays:"] * bool(arrays)
        for array, size in zip(arrays, sizes):
            lines.append(f"  {array.path:{width}}  {array.dtype} {array.shape}  {size:,} bytes")
        lines += [f"  assets/{path}" for path in file.assets]
        lines.append(f"{len(arrays):,} arrays, {sum(sizes):,} bytes")
    return lines


def _layers(entry: Any, indent: str = "") -> list[str]:
    if not is_entry(entry):
        return [] if indent else ["weights only, with no architecture"]
    config = entry["config"] if isinstance(entry["config"], dict) else {"layers": entry["config"]}
    name = config.get("name")
    lines = [indent + (f"{name} ({entry['class_name']})" if name else entry["class_name"])]
    inner = config.get("layers", [config.get("layer")])
    for layer in inner if isinstance(inner, list) else ():
        lines += _layers(layer, indent + "  ")
    return lines
