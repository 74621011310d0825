"""Reading a checkpoint's variables by name, without the objects that hold them."""

import os
from typing import Any

from layerkit.checkpoint.format.reading import open_saved
from layerkit.core.dtype_objects import DType
from layerkit.core.errors import MissingFileError
from layerkit.tf.train.folders import as_path, existing_file, latest_checkpoint

_ENDING = "/.ATTRIBUTES/VARIABLE_VALUE"


class CheckpointReader:
    """What `load_checkpoint` gives. A key is a variable's path, with TensorFlow's ending."""

    def __init__(self, path: str) -> None:
        self._path = path
        with open_saved(path) as saved:
            nodes, self._values = saved.manifest.nodes, saved.manifest.values
            self._numbers = {
                key + _ENDING: nodes[index]["value"]
                for index, key in saved.manifest.paths(0).items()
                if nodes[index]["kind"] == "variable"
            }

    def get_variable_to_shape_map(self) -> dict[str, list[int]]:
        """Each key's shape."""
        return {key: self._values[number]["shape"] for key, number in self._numbers.items()}

    def get_variable_to_dtype_map(self) -> dict[str, DType]:
        """Each key's dtype."""
        return {key: DType(self._values[number]["dtype"]) for key, number in self._numbers.items()}

    def has_tensor(self, tensor_str: str) -> bool:
        """Whether `tensor_str` is a key."""
        return tensor_str in self._numbers

    def get_tensor(self, tensor_str: str) -> Any:
        """The NumPy array with the key `tensor_str`."""
        if tensor_str not in self._numbers:
            raise MissingFileError(
                f"{self._path} has no {tensor_str!r}: see tf.train.list_variables"
            )
        with open_saved(self._path) as saved:
            (array,) = saved.read([("array", self._numbers[tensor_str])]).values()
        return array[()]


def load_checkpoint(ckpt_dir_or_file: Any) -> CheckpointReader:
    """A reader of a checkpoint, or of a folder's latest."""
    path = as_path(ckpt_dir_or_file)
    latest = latest_checkpoint(path) if os.path.isdir(path) else None
    return CheckpointReader(existing_file(latest or path))


def list_variables(ckpt_dir_or_file: Any) -> list[tuple[str, list[int]]]:
    """The sorted keys of `load_checkpoint(ckpt_dir_or_file)`, each with its shape."""
    return sorted(load_checkpoint(ckpt_dir_or_file).get_variable_to_shape_map().items())


def load_variable(ckpt_dir_or_file: Any, name: str) -> Any:
    """The NumPy array with the key `name` in `load_checkpoint(ckpt_dir_or_file)`."""
    return load_checkpoint(ckpt_dir_or_file).get_tensor(name.removesuffix(":0"))
