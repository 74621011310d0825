"""Whole files as string tensors."""

import os
from typing import Any

from layerkit.checkpoint.io import atomic
from layerkit.core.dtypes import STRING
from layerkit.core.symbolic import SymbolicTensor
from layerkit.data.files import local_path, matching_paths, naming_errors, opened
from layerkit.ops.strings.string_tensor import StringTensor, wrap_bytes
from layerkit.tf_ops.strings.mapping import is_symbolic_text, one_string


def read_file(filename: Any, name: str | None = None) -> Any:
    """All the bytes of a local file, as a scalar string tensor."""
    if is_symbolic_text(filename):
        if filename._origin is not None:
            filename._view()  # a saved model must not be able to read files
        return SymbolicTensor((), STRING)
    with opened(local_path(filename)) as file:
        return wrap_bytes(file.read())


def write_file(filename: Any, contents: Any, name: str | None = None) -> None:
    """Makes one string the whole of a local file, whose folders are made if need be.

    A file that is there already is replaced only once the new one is whole.
    """
    path, data = local_path(filename), one_string(contents, "contents")
    with naming_errors("write", path):
        if os.path.isfile(path):
            atomic.write(path, [data])
            return
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, "wb") as file:
            file.write(data)


def matching_files(pattern: Any, name: str | None = None) -> StringTensor:
    """A sorted vector of the paths that match one or more glob patterns."""
    return StringTensor(matching_paths(pattern))


match_filenames_once = matching_files
