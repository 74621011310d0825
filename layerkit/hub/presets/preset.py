"""The files of a published model, in a folder or on the Hub."""

import copy
import os
from pathlib import Path
from typing import Any

from layerkit.checkpoint.io import limits
from layerkit.core.errors import ArgumentError, CheckpointError, MissingFileError
from layerkit.hub.presets.config import Config
from layerkit.hub.presets.downloads import Snapshot
from layerkit.native.system import is_plain_name

Location = str | os.PathLike[str]


class Preset:
    """Files by their names, with forward slashes. Each is downloaded when it is first read."""

    def __init__(self, location: Location) -> None:
        if not isinstance(location, str | os.PathLike):
            raise ArgumentError(f"a preset is 'hf://NAME' or a folder, got {location!r:.60}")
        self._root, self._prefix = os.fspath(location), ""
        self._snapshot = Snapshot(self._root) if self._root.startswith("hf://") else None
        self._folder = Path(self._root).expanduser()
        if self._snapshot is None and not self._folder.is_dir():
            raise MissingFileError(
                f"there is no folder {self._root!r}. A preset is a folder with a config.json, or a "
                "model on the Hugging Face Hub, as 'hf://OWNER/NAME'."
            )

    def __str__(self) -> str:
        return self.describe("").rstrip("/")

    @property
    def is_complete(self) -> bool:
        """Whether a file that it lacks is known not to exist."""
        return self._snapshot is None or self._snapshot.is_complete

    def describe(self, name: str) -> str:
        return f"{self._root.rstrip('/')}/{self._prefix}{name}"

    def within(self, folder: str) -> "Preset":
        inner = copy.copy(self)
        if folder not in ("", "."):
            inner._prefix = f"{self._checked(folder.rstrip('/'))}/"
        return inner

    def _checked(self, name: str) -> str:
        """Names come from the preset's own files, so they are not trusted."""
        steps = name.split("/")
        if {"", ".."} & set(steps) or set(name) & set("\\\0") or not all(map(is_plain_name, steps)):
            raise CheckpointError(f"{self} names {name!r}, which would lie outside it")
        return self._prefix + name

    def has(self, name: str) -> bool:
        if self._snapshot is None:
            return (self._folder / self._checked(name)).is_file()
        return self._checked(name) in self._snapshot.files

    def path(self, name: str) -> Path:
        if not self.has(name):
            why = "" if self.is_complete else " in the cache, and the Hub cannot be reached"
            raise MissingFileError(f"{self} has no {name}{why}")
        inside = self._checked(name)
        return self._folder / inside if self._snapshot is None else self._snapshot.fetch(inside)

    def text(self, name: str) -> str:
        path = self.path(name)
        if (size := path.stat().st_size) > limits.MOST_JSON_BYTES:
            raise limits.past_limit(self.describe(name), "its size", size, limits.MOST_JSON_BYTES)
        try:
            return path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            raise CheckpointError(f"{self.describe(name)} is not UTF-8: {error}") from None

    def json(self, name: str) -> Any:
        return limits.parse_json(self.text(name), self.describe(name))

    def config(self, name: str = "config.json", optional: bool = False) -> Config:
        values = {} if optional and not self.has(name) else self.json(name)
        return Config(values, self.describe(name))
