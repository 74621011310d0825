"""Reads untrusted HDF5 files: no link is followed, and every size is checked."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.checkpoint.io import limits
from layerkit.checkpoint.io.source import Source
from layerkit.core.errors import CheckpointError, LayerkitError
from layerkit.core.optional import require

# What h5py raises for a damaged file.
_FAULTS = (KeyError, OSError, OverflowError, RuntimeError, TypeError, ValueError)
_BUILT_IN_FILTERS = {1, 2, 3, 32000}  # gzip, shuffle, fletcher32 and lzf; others load plugins


class SafeHdf5:
    """An open file, and a context manager. Paths are from the root, which is ""."""

    def __init__(self, source: Source) -> None:
        self.name = source.name
        self._h5py = require("h5py", "reading this file")
        self._most_bytes = limits.most_expanded_bytes(source.size)
        self._counted: set[str] = set()
        self._declared = 0
        with self._reporting_damage():
            self._file = self._h5py.File(source, "r")
        self._groups = {"": self._file}

    def __enter__(self) -> "SafeHdf5":
        return self

    def __exit__(self, *_: Any) -> None:
        self._file.close()

    def __contains__(self, path: str) -> bool:
        return self._find(path) is not None

    def is_group(self, path: str) -> bool:
        return isinstance(self._find(path), self._h5py.Group)

    def names(self, path: str = "") -> list[str]:
        """The names in a group, or none if there is no such group."""
        with self._reporting_damage():
            return list(map(_text, self._find(path))) if self.is_group(path) else []

    def datasets(self, path: str = "") -> Iterator[str]:
        """The path of each dataset under a group. A group that is linked twice is entered once."""
        waiting, seen = [path], set()
        while waiting:
            found = self._find(path := waiting.pop())
            if isinstance(found, self._h5py.Dataset):
                yield path
            elif found is not None and found.id not in seen:
                seen.add(found.id)
                if (depth := path.count("/")) > limits.MOST_JSON_DEPTH:
                    what = "the nesting of its groups"
                    raise limits.past_limit(self.name, what, depth, limits.MOST_JSON_DEPTH)
                waiting += [f"{path}/{name}".lstrip("/") for name in reversed(self.names(path))]

    def attribute(self, path: str, name: str, default: Any = None) -> Any:
        """An attribute, with text as str and arrays as lists."""
        found = self._find(path)
        with self._reporting_damage():
            if found is None or name not in found.attrs:
                return default
            value = found.attrs[name]
        if isinstance(value, np.ndarray | np.generic):
            value = value.tolist()
        return list(map(_text, value)) if isinstance(value, list) else _text(value)

    def describe(self, path: str) -> tuple[tuple[int, ...], np.dtype[Any]]:
        """A dataset's shape and dtype, without reading it."""
        dataset = self._dataset(path)
        return dataset.shape, dataset.dtype

    def read(self, path: str) -> NDArray[Any]:
        """A dataset of numbers."""
        dataset = self._dataset(path)
        with self._reporting_damage():
            return np.asarray(dataset[()])

    def _dataset(self, path: str) -> Any:
        dataset = self._find(path)
        if not isinstance(dataset, self._h5py.Dataset):
            raise limits.damaged(self.name, f"it has no dataset {path!r}")
        with self._reporting_damage():
            if dataset.external or dataset.is_virtual:
                raise self._points_elsewhere(path, "is stored in another file")
            settings = dataset.id.get_create_plist()
            filters = {settings.get_filter(n)[0] for n in range(settings.get_nfilters())}
            if (
                dataset.shape is None
                or dataset.dtype.kind not in "biufcV"
                or dataset.dtype.hasobject
            ):
                raise CheckpointError(f"{self.name}: {path!r} is not an array of numbers")
            count = max(math.prod(dataset.shape), math.prod(dataset.chunks or ()))
        if not filters <= _BUILT_IN_FILTERS:
            raise CheckpointError(f"{self.name}: {path!r} needs an HDF5 plugin, and none is loaded")
        if path not in self._counted:
            self._counted.add(path)
            self._declared += count * dataset.dtype.itemsize
        if self._declared > self._most_bytes:
            what = "its declared size in bytes"
            raise limits.past_limit(self.name, what, self._declared, self._most_bytes)
        return dataset

    def _find(self, path: str) -> Any:
        """Opens one name at a time, after seeing that it is an ordinary link."""
        found, so_far = self._file, ""
        with self._reporting_damage():
            for name in filter(None, path.split("/")):
                so_far += "/" + name
                if so_far in self._groups:
                    found = self._groups[so_far]
                    continue
                is_group = isinstance(found, self._h5py.Group)
                if not is_group or name == "." or (link := found.get(name, getlink=True)) is None:
                    return None
                if not isinstance(link, self._h5py.HardLink):
                    raise self._points_elsewhere(so_far, "is a link")
                if isinstance(found := found[name], self._h5py.Group):
                    self._groups[so_far] = found
        return found

    def _points_elsewhere(self, path: str, how: str) -> CheckpointError:
        return CheckpointError(
            f"{self.name}: {path!r} {how}. layerkit follows no links and no external storage, "
            "since they can read other files."
        )

    @contextlib.contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except LayerkitError:
            raise
        except _FAULTS as error:
            raise limits.damaged(self.name, f"HDF5 cannot read it ({error})") from None


def _text(value: Any) -> Any:
    return value.decode(errors="replace") if isinstance(value, bytes) else value
