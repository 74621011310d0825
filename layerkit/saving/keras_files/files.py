"""The containers: `.keras` zipped or not, `.weights.h5` whole or in shards, and legacy `.h5`."""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.checkpoint.io import limits
from layerkit.checkpoint.io.safe_hdf5 import SafeHdf5
from layerkit.checkpoint.io.safe_zip import Archive
from layerkit.checkpoint.io.source import Source, open_source, sniff
from layerkit.core.errors import CheckpointError

_ONLY_KERAS_2 = ("_layer_checkpoint_dependencies/", "metrics/mean/")
_WEIGHTS, _SHARD_INDEX = "model.weights.h5", "model.weights.json"


class Stored:
    """An array in a file, which is read only when it is asked for."""

    def __init__(self, file: SafeHdf5, path: str) -> None:
        self.path, self._file = path, file
        self.shape, self.dtype = file.describe(path)

    def read(self) -> NDArray[Any]:
        values = self._file.read(self.path)
        if values.dtype.kind != "V":
            return values
        if self._file.attribute(self.path, "dtype") != "bfloat16" or values.dtype.itemsize != 2:
            raise CheckpointError(f"{self._file.name}: {self.path!r} is not an array of numbers")
        return np.asarray(values.view("<u2").astype("uint32") << 16).view("float32")


class Converted:
    """An array of a file that changes on its way in."""

    def __init__(
        self, stored: Stored, shape: tuple[int, ...], change: Callable[[Any], NDArray[Any]]
    ) -> None:
        self.path, self.shape = stored.path, shape
        self.read = lambda: np.asarray(change(stored.read()), order="C")


class KerasFile:
    """What an open file holds, as Keras wrote it.

    Attributes:
        format: ".keras", ".weights.h5" or "legacy .h5".
        version: The version of Keras that wrote it, if it says.
        config, compile_config: The model's entry and the arguments of `compile`, or None.
        layers: In a legacy file, each layer's arrays, in order. The model's own come under "".
        optimizer: In a legacy file, the optimizer's arrays.
        assets: For each other file of a `.keras`, by its path below assets/, what reads it.
    """

    def __init__(self, name: str, format: str, stores: list[SafeHdf5]) -> None:
        self.name, self.format, self._stores = name, format, stores
        self.version = self.backend = ""
        self.config: Any = None
        self.compile_config: Any = None
        self.layers: dict[str, list[Stored]] = {}
        self.optimizer: list[Stored] = []
        self.assets: dict[str, Callable[[], bytes]] = {}

    @property
    def is_legacy(self) -> bool:
        return self.format == "legacy .h5"

    @functools.cached_property
    def release(self) -> tuple[int, ...]:
        """The version as numbers. Keras 1 did not always give one, nor does a `.weights.h5`."""
        numbers = re.findall(r"\d{1,6}", self.version)[:3]
        if numbers or self.is_legacy:
            return tuple(map(int, numbers)) or (1,)
        return (2, 13) if any(path.startswith(_ONLY_KERAS_2) for path in self.arrays) else (3,)

    @functools.cached_property
    def arrays(self) -> dict[str, Stored]:
        """Every array, by its path. Some files from Windows have backslashes in theirs."""
        return {
            path.replace("\\", "/"): Stored(store, path)
            for store in self._stores
            for path in store.datasets()
        }

    @property
    def every_array(self) -> list[Stored]:
        """In a legacy file, those that it lists, in their order."""
        if self.is_legacy:
            return [array for arrays in (*self.layers.values(), self.optimizer) for array in arrays]
        return list(self.arrays.values())


@contextlib.contextmanager
def open_keras_file(source: Source | str) -> Iterator[KerasFile]:
    """Opens a file by its content. A path is that of an unzipped `.keras` or of a shards' index."""
    with contextlib.ExitStack() as stack:
        if isinstance(source, str):
            yield _from_folder(source, stack)
        elif sniff(source) == "zip":
            archive = Archive(source)
            yield _from_members(source.name, archive.names, archive.open, stack)
        else:
            yield _from_hdf5(stack.enter_context(SafeHdf5(source)))


def _from_folder(path: str, stack: contextlib.ExitStack) -> KerasFile:
    folder = path if os.path.isdir(path) else os.path.dirname(path)
    # In a cache such as Hugging Face's, every member is a link into one other folder.
    main = (
        [Path(path, x) for x in ("config.json", _WEIGHTS, _SHARD_INDEX)]
        if folder == path
        else [Path(path)]
    )
    targets = {member.resolve().parent for member in main if member.exists()}
    places = [Path(folder).resolve(), *(targets if len(targets) == 1 else ())]

    def open_member(name: str) -> Source:
        member = os.path.join(folder, name)
        if not any(Path(member).resolve().is_relative_to(place) for place in places):
            raise CheckpointError(
                f"{member} is a link that leads away from the model's other files, and layerkit "
                "does not follow it. Put a copy in its place."
            )
        return stack.enter_context(open_source(member))

    if folder != path:
        shards = _shard_names(_json_of(stack.enter_context(open_source(path))), path)
        stores = [stack.enter_context(SafeHdf5(open_member(name))) for name in shards]
        return KerasFile(path, ".weights.h5", stores)
    names = [
        os.path.relpath(os.path.join(parent, name), folder).replace(os.sep, "/")
        for parent, _, files in os.walk(folder)
        for name in files
    ]
    return _from_members(path, names, open_member, stack)


def _bytes_of(member: Source) -> bytes:
    if member.size > limits.MOST_JSON_BYTES:
        what = "the size of a text in it, in bytes,"
        raise limits.past_limit(member.name, what, member.size, limits.MOST_JSON_BYTES)
    return member.at(0, member.size)


def _json_of(member: Source) -> dict[str, Any]:
    return _parsed(_bytes_of(member), member.name)


def _parsed(text: Any, name: str) -> dict[str, Any]:
    value = limits.parse_json(text, name) if isinstance(text, str | bytes) else None
    if not isinstance(value, dict):
        raise limits.damaged(name, "a config in it is not a JSON object")
    return value


def _shard_names(index: dict[str, Any], name: str) -> list[str]:
    if not isinstance(places := index.get("weight_map"), dict):
        raise CheckpointError(f"{name} is JSON, but not an index of weights: it has no weight_map")
    shards = [x for each in places.values() for x in (each if isinstance(each, list) else [each])]
    if not all(isinstance(shard, str) and re.fullmatch(r"[^/\\\0]+", shard) for shard in shards):
        raise CheckpointError(f"{name} names a shard that is not a file beside it")
    return list(dict.fromkeys(shards))


def _from_members(
    name: str, names: list[str], open_member: Callable[[str], Source], stack: contextlib.ExitStack
) -> KerasFile:
    if "config.json" not in names and any(x.endswith("saved_model.pb") for x in names):
        raise CheckpointError(
            f"{name} holds a TensorFlow SavedModel, which layerkit does not read. Load it in the "
            "Keras that wrote it, and save it as .h5 or .keras."
        )
    config = _json_of(open_member("config.json"))
    members = [_WEIGHTS]
    if _WEIGHTS not in names and _SHARD_INDEX in names:
        members = _shard_names(_json_of(open_member(_SHARD_INDEX)), name)
    file = KerasFile(
        name, ".keras", [stack.enter_context(SafeHdf5(open_member(x))) for x in members]
    )
    if "metadata.json" in names:
        file.version = str(_json_of(open_member("metadata.json")).get("keras_version", ""))
    file.config, file.compile_config = config, config.pop("compile_config", None)
    for member in names:
        if member.startswith("assets/") and not member.endswith("/"):
            path = member.removeprefix("assets/").replace("\\", "/")
            file.assets[path] = functools.partial(lambda x: _bytes_of(open_member(x)), member)
    return file


def _from_hdf5(store: SafeHdf5) -> KerasFile:
    root = "model_weights" if store.is_group("model_weights") else ""
    if (layers := _names(store, root, "layer_names")) is None:
        file = KerasFile(store.name, ".weights.h5", [store])
        if not any(name.endswith("vars") or name == "layers" for name in store.names()):
            if not any("vars/" in path for path in file.arrays):
                raise CheckpointError(
                    f"{store.name} is an HDF5 file, but holds no Keras model or weights. Its top "
                    f"level has {store.names()[:8]}."
                )
        return file
    file = KerasFile(store.name, "legacy .h5", [store])
    file.version, file.backend = (
        str(store.attribute("", key) or store.attribute(root, key, ""))
        for key in ("keras_version", "backend")
    )
    file.config, file.compile_config = (
        None if (text := store.attribute("", key)) is None else _parsed(text, store.name)
        for key in ("model_config", "training_config")
    )
    file.layers = {name: _listed(store, f"{root}/{name}") for name in layers}
    file.layers[""] = _listed(store, f"{root}/top_level_model_weights")
    file.optimizer = _listed(store, "optimizer_weights")
    return file


def _names(store: SafeHdf5, group: str, key: str) -> list[str] | None:
    """A list of names, which past 64 KB is split over key0, key1 and so on."""
    parts = [store.attribute(group, key)]
    if parts == [None]:
        parts = []
        while (part := store.attribute(group, f"{key}{len(parts)}")) is not None:
            parts.append(part)
    if not all(isinstance(part, list) for part in parts):
        raise limits.damaged(store.name, f"its {key} are not a list")
    return [str(name) for part in parts for name in part] if parts else None


def _listed(store: SafeHdf5, group: str) -> list[Stored]:
    names = _names(store, group, "weight_names") or []
    return [Stored(store, f"{group}/{name}".lstrip("/")) for name in names]
