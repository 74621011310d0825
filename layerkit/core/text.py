"""Text, which tensors cannot hold, as NumPy arrays of Python strings."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.core.errors import DTypeError, ShapeError
from layerkit.core.tensor import TensorLike

_TEXT = (str, bytes, os.PathLike)


def holds_text(value: Any) -> bool:
    """Whether this is a string or a path, or a list, array or Series that has one."""
    while isinstance(value, list | tuple) and value:
        value = next((item for item in value if not isinstance(item, list) or item), None)
    if isinstance(value, TensorLike) or not hasattr(value, "__array__"):
        return isinstance(value, _TEXT)
    array = np.asarray(value)
    if array.dtype != object:
        return array.dtype.kind in "SUT"
    return not array.size or any(isinstance(item, _TEXT) for item in array.flat)


def as_text(value: Any) -> NDArray[Any]:
    """An array of Python strings, each as long as it needs to be."""
    array = np.asarray(value, dtype=object)
    if not set(map(type, array.flat)) <= {str, bytes}:
        array = np.array([_one_text(item) for item in array.flat], object).reshape(array.shape)
    return array


def _one_text(item: Any) -> str | bytes:
    if isinstance(item, _TEXT):
        return bytes(item) if isinstance(item, bytes) else str(os.fspath(item))
    if isinstance(item, list | tuple | np.ndarray):
        raise ShapeError('rows of text must be of equal length: pad the short ones with ""')
    raise DTypeError(
        f"expected text, got the {type(item).__name__} {item!r:.40}. If it stands for a missing "
        'value, fill it first, as with series.fillna("").'
    )
