"""Reads safetensors files into a model's variables, by a table of the published names.

Values go from the file to the variable a megabyte at a time. Mapping the file instead would keep
a second copy of every weight resident.
"""

import contextlib
import json
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from layerkit.checkpoint.format.manifest import some_of
from layerkit.checkpoint.io import limits
from layerkit.console.progress_bar import track
from layerkit.core.errors import CheckpointError, UnsupportedError
from layerkit.core.optional import require
from layerkit.core.tensor import array_over
from layerkit.core.trackable import walk
from layerkit.core.variable import Variable, initializers_skipped, variable_allowance
from layerkit.hub.presets.preset import Preset
from layerkit.layers.base.base_layer import own_weights
from layerkit.layers.base.layer import Layer

_FILE, _INDEX = "model.safetensors", "model.safetensors.index.json"
_PICKLES = ("pytorch_model.bin", "pytorch_model.bin.index.json")
_DTYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_CHUNK_BYTES = 2**20

# What PyTorch calls each kind of variable. The rest are its "weight".
_SUFFIXES = {
    "bias": "bias",
    "beta": "bias",
    "moving_mean": "running_mean",
    "moving_variance": "running_var",
}
_OLD_SUFFIXES = {"gamma": "weight", "beta": "bias"}


class Source(NamedTuple):
    """Where a layer's weights are published.

    Attributes:
        name: Of the layer. It is formatted with the indices in the path, and then each plus 1.
        part: Which of `parts` equal pieces of the published layer's outputs this layer has.
        inputs_first: Whether a kernel is stored as (inputs, outputs), unlike most.
    """

    name: str
    part: int = 0
    parts: int = 1
    inputs_first: bool = False


# By the path of a layer or a variable, in attributes, with each index as it is or as `{}`.
Names = Mapping[str, str | Source]


class _Entry(NamedTuple):
    name: str
    file: Path
    start: int
    dtype: str
    shape: tuple[int, ...]


def _entries_in(preset: Preset, file: str) -> Iterator[_Entry]:
    safetensors, path = require("safetensors", "A preset's weights"), preset.path(file)
    try:
        with safetensors.safe_open(path, "numpy"), open(path, "rb") as stream:  # checks the layout
            size = int.from_bytes(stream.read(8), "little")
            header = json.loads(stream.read(size))
    except safetensors.SafetensorError as error:
        raise limits.DamagedFileError(
            f"{preset.describe(file)} is damaged ({error}). Get it again, after deleting "
            f"{path.resolve()}."
        ) from None
    header.pop("__metadata__", None)
    for name, entry in header.items():
        start = 8 + size + entry["data_offsets"][0]
        yield _Entry(name, path, start, entry["dtype"], tuple(entry["shape"]))


def _files_of(preset: Preset) -> list[str]:
    if not preset.has(_FILE) and preset.has(_INDEX):
        shards = preset.config(_INDEX).section("weight_map")
        return sorted({shards.text(name) for name in shards.values})
    if not preset.has(_FILE) and any(map(preset.has, _PICKLES)):
        raise UnsupportedError(
            f"{preset} has its weights only as a pickle, which could run code. Use a revision that "
            f"has {_FILE}, or save it again with transformers, which writes one."
        )
    return [_FILE]


def paths_in(root: Layer) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each thing that a layer holds, with the attributes and indices that lead to it."""
    paths: dict[int, tuple[Any, ...]] = {}
    for node, parent, name in walk(root):
        paths[id(node)] = () if parent is None else (*paths[id(parent)], name)
        yield paths[id(node)], node


class Weights:
    """A preset's tensors, and which of them are yet to be used.

    Args:
        prefix: What a model with a head puts before the names of its backbone's weights.
    """

    def __init__(self, preset: Preset, prefix: str = "") -> None:
        self._preset, self._unused = preset, dict[str, _Entry]()
        for file in _files_of(preset):
            for entry in _entries_in(preset, file):
                layer, dot, suffix = entry.name.removeprefix(prefix).rpartition(".")
                name = layer + dot + _OLD_SUFFIXES.get(suffix, suffix)
                if self._unused.setdefault(name, entry) is not entry:
                    raise CheckpointError(f"{preset} has the weight {name!r} twice")

    def __contains__(self, name: str) -> bool:
        return name in self._unused

    def shape(self, name: str) -> tuple[int, ...]:
        return self._unused[name].shape

    def rename(self, old: str, new: str) -> None:
        self._unused[new] = self._unused.pop(old)

    @contextlib.contextmanager
    def building(self) -> Iterator[None]:
        """For making the layers that `fill` is given. A config may ask for any size."""
        values = sum(math.prod(entry.shape) for entry in self._unused.values())
        with initializers_skipped(), variable_allowance(2**26 + 16 * values):
            yield

    def fill(self, root: Layer, names: Names, is_whole: bool = True) -> None:
        """Gives the weights of `root` their published values. `is_whole` means all of them."""
        sources = _sources_of(root, names)
        assert not is_whole or len(sources) == len(root.weights), "the table leaves out a weight"
        if missing := [repr(x.name) for x in sources.values() if x.name not in self]:
            raise CheckpointError(
                f"{self._preset} lacks weights that its config calls for: {some_of(missing)}"
            )
        for variable, source in track(sources.items(), "Reading weights", len(sources), "tensor"):
            self._read(self._unused[source.name], variable, source)
        for source in sources.values():
            self._unused.pop(source.name, None)

    def check_used(self, spare: str = "") -> None:
        """Refuses left-over weights, but for those whose names fit the pattern `spare`."""
        if left := [repr(x.name) for n, x in self._unused.items() if not re.fullmatch(spare, n)]:
            raise CheckpointError(
                f"{self._preset} has weights that its config has no place for: {some_of(left)}"
            )

    def _read(self, entry: _Entry, variable: Variable, source: Source) -> None:
        if entry.dtype not in _DTYPES:
            raise UnsupportedError(
                f"{entry.name!r} in {self._preset} is {entry.dtype}, and layerkit reads only "
                f"{', '.join(_DTYPES)}. Use a model that is not quantized."
            )
        # The variable is new, so nothing else has seen the memory that is written here.
        target = array_over(variable.value._data, variable._spec)
        if variable.name in ("kernel", "reverse_embeddings") and not source.inputs_first:
            target = np.moveaxis(target, (-1, -2), (0, 1))
        axis, wanted = -1 if source.inputs_first else 0, list(target.shape)
        size = wanted[axis]
        wanted[axis] *= source.parts
        if entry.shape != tuple(wanted):
            raise CheckpointError(
                f"{entry.name!r} in {self._preset} has shape {entry.shape}, but its config calls "
                f"for {tuple(wanted)}"
            )
        own = slice(source.part * size, (source.part + 1) * size)
        by_rows = axis == 0 or target.ndim == 1
        for row, chunk in _chunks(entry, own if by_rows else slice(0, len(target))):
            target[row : row + len(chunk)] = chunk if by_rows else chunk[..., own]


def _chunks(entry: _Entry, rows: slice) -> Iterator[tuple[int, NDArray[Any]]]:
    """Floats from some rows of a tensor, each piece with its place among those rows."""
    dtype = np.dtype(_DTYPES[entry.dtype])
    row_bytes = math.prod(entry.shape[1:]) * dtype.itemsize
    step = max(1, _CHUNK_BYTES // row_bytes)
    with open(entry.file, "rb") as stream:
        stream.seek(entry.start + rows.start * row_bytes)
        for row in range(rows.start, rows.stop, step):
            count = min(step, rows.stop - row)
            chunk = np.frombuffer(stream.read(count * row_bytes), dtype)
            if entry.dtype == "BF16":  # the upper half of a float32
                chunk = np.left_shift(chunk, 16, dtype="uint32").view("float32")
            yield row - rows.start, chunk.reshape(count, *entry.shape[1:])


def _sources_of(root: Layer, names: Names) -> dict[Variable, Source]:
    sources = {}
    for path, node in paths_in(root):
        pattern = ".".join("{}" if type(step) is int else step for step in path)
        if (given := names.get(pattern) or names.get(".".join(map(str, path)))) is None:
            continue
        source = Source(given) if isinstance(given, str) else given
        numbers = [step for step in path if type(step) is int]
        name = source.name.format(*numbers, *[number + 1 for number in numbers])
        if isinstance(node, Variable):
            sources[node] = source._replace(name=name)
        for weight in own_weights(node) if isinstance(node, Layer) else ():
            sources[weight] = source._replace(name=f"{name}.{_SUFFIXES.get(weight.name, 'weight')}")
    return sources
