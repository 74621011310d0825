"""The data that `adapt` learns from, a piece at a time."""

import itertools
from collections.abc import Iterable, Iterator, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.console.progress_bar import track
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
    for batch in batches(data, steps):
        if isinstance(inputs := inputs_in(batch), dict | tuple):
            raise ArgumentError("adapt takes one input, but the data has several: pick it in a map")
        yield inputs


def batches(stream: Any, steps: int | None = None) -> Iterator[Any]:
    """One pass over a stream, or its first `steps` batches."""
    if steps is not None:
        whole_number("steps", steps)
    elif (isinstance(stream, Dataset) and stream.cardinality() == INFINITE) or (
        isinstance(stream, PyDataset) and stream.num_batches is None
    ):
        raise ArgumentError("adapt needs an end to its data: use `take`, or leave out `repeat`")
    elif isinstance(stream, Sized) and not isinstance(stream, Dataset):
        if isinstance(stream, Iterator) or hasattr(stream, "__getitem__"):  # it may never end
            steps = len(stream)
    return itertools.islice(stream._whole() if isinstance(stream, Dataset) else stream, steps)


def length_of(stream: Any) -> int | None:
    """The number of batches, if it is known."""
    if isinstance(stream, Dataset):
        return count if (count := int(stream.cardinality())) > 0 else None
    if isinstance(stream, PyDataset):
        return stream.num_batches
    return len(stream) if isinstance(stream, list | tuple) else None


def inputs_in(batch: Any) -> Any:
    """A batch less any labels."""
    return batch[0] if isinstance(batch, tuple) else batch


def numbers(piece: Any) -> Any:
    """Something to take slices of. What is on disk stays there."""
    if hasattr(piece, "read_direct") or isinstance(piece, np.memmap):
        return piece
    if not hasattr(piece, "columns") and holds_text(piece):
        raise DTypeError("expected numbers to adapt to, got text")
    return as_numbers(piece)


def finite_chunks(array: Any, most_values: int, piece: Any, title: str) -> Iterator[NDArray[Any]]:
    """Slices along the first axis. `piece` is where they came from, for its columns' names."""
    rows = max(most_values * len(array) // max(array.size, 1), 1)
    starts = range(0, len(array), rows)
    for start in track(starts, title, len(starts), "chunk"):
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
