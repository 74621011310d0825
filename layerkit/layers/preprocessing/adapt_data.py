"""The data that `adapt` learns from, a piece at a time."""

import itertools
from collections.abc import Iterable, Iterator, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.core.conversion import is_array_like
from layerkit.core.errors import ArgumentError, DTypeError
from layerkit.core.text import holds_text
from layerkit.core.validation import whole_number
from layerkit.data.dataset import Dataset
from layerkit.data.elements import as_numbers
from layerkit.data.py_dataset import PyDataset
from layerkit.data.stage import INFINITE


def is_stream(data: Any) -> bool:
    """Whether the data gives batches, rather than holding rows."""
    if isinstance(data, list | tuple):
        return bool(data) and (all(map(_is_batch, data)) or _are_uneven_arrays(data))
    holds_rows = isinstance(data, str | bytes | range | dict) or is_array_like(data)
    return not holds_rows and (isinstance(data, Iterable) or hasattr(data, "__getitem__"))


def _is_batch(item: Any) -> bool:
    if isinstance(item, tuple):
        return bool(item) and is_array_like(item[0]) and np.ndim(item[0]) > 0
    return is_array_like(item) and len(item.shape) > 1


def _are_uneven_arrays(items: Any) -> bool:
    return all(map(is_array_like, items)) and len({tuple(item.shape) for item in items}) > 1


def pieces(data: Any, steps: int | None = None) -> Iterator[Any]:
    """Each batch's inputs, less any labels; or data that is not a stream, whole."""
    if not is_stream(data):
        if steps is not None:
            raise ArgumentError(
                "steps counts a dataset's batches. Pass a slice of an array instead."
            )
        yield data
        return
    if steps is not None:
        whole_number("steps", steps)
    elif (isinstance(data, Dataset) and data.cardinality() == INFINITE) or (
        isinstance(data, PyDataset) and data.num_batches is None
    ):
        raise ArgumentError("adapt needs an end to its data: use `take`, or leave out `repeat`")
    elif isinstance(data, Sized) and not isinstance(data, Dataset):
        if isinstance(data, Iterator) or hasattr(data, "__getitem__"):  # it may go round for ever
            steps = len(data)
    for batch in itertools.islice(data._whole() if isinstance(data, Dataset) else data, steps):
        inputs = batch[0] if isinstance(batch, tuple) else batch
        if isinstance(inputs, dict | tuple):
            raise ArgumentError("adapt takes one input, but the data has several: pick it in a map")
        yield inputs


def numbers(piece: Any) -> Any:
    """Something to take slices of. What is on disk stays there."""
    if hasattr(piece, "read_direct") or isinstance(piece, np.memmap):
        return piece
    if not hasattr(piece, "columns") and holds_text(piece):
        raise DTypeError("expected numbers to adapt to, got text")
    return as_numbers(piece)


def finite_chunks(array: Any, most_values: int, piece: Any) -> Iterator[NDArray[Any]]:
    """Slices along the first axis. `piece` is where they came from, for its columns' names."""
    rows = max(most_values * len(array) // max(array.size, 1), 1)
    for start in range(0, len(array), rows):
        chunk = np.asarray(array[start : start + rows])
        if not np.isfinite(chunk).all():
            place = np.argwhere(~np.isfinite(chunk))[0]
            column = getattr(piece, "columns", range(chunk.shape[-1]))[place[-1]]
            raise ArgumentError(
                f"cannot adapt to {chunk[tuple(place)]}, in row {start + place[0]}"
                + (f" and column {column!r}" if chunk.ndim > 1 else "")
                + ". Fill or drop missing values first."
            )
        yield chunk
