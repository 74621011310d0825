"""Cutting data into windows, and into parts."""

from typing import Any

import numpy as np

from layerkit.core.errors import ArgumentError, DTypeError
from layerkit.data import INFINITE_CARDINALITY, Dataset
from layerkit.data.arguments import one_of, whole_number
from layerkit.data.batching import Batch
from layerkit.data.elements import as_columns
from layerkit.data.sources import Slices
from layerkit.data.stage import Passage


def timeseries_dataset_from_array(
    data: Any,
    targets: Any,
    sequence_length: int,
    sequence_stride: int = 1,
    sampling_rate: int = 1,
    batch_size: int | None = 128,
    shuffle: bool = False,
    seed: int | None = None,
    start_index: int | None = None,
    end_index: int | None = None,
    format: str = "tf",
) -> Dataset:
    """A Dataset of (windows, targets) along the first axis of `data`, which is not copied.

    Args:
        targets: `targets[i]` goes with the window that starts at `data[i]`. None gives no targets.
        sequence_length: The number of steps in a window.
        sequence_stride: The distance from one window's start to the next.
        sampling_rate: The distance between a window's steps.
        batch_size: None gives single windows.
        shuffle, seed: Whether each pass has a new order, and what decides it.
        start_index, end_index: Only `data[start_index:end_index]` is used.
        format: "tf", the only choice.
    """
    one_of("format", format, ["tf"])
    stride = whole_number("sequence_stride", sequence_stride)
    rate = whole_number("sampling_rate", sampling_rate)
    span = (whole_number("sequence_length", sequence_length) - 1) * rate + 1
    start = whole_number("start_index", start_index or 0, least=0)
    end = whole_number("end_index", end_index) if end_index else None
    steps = np.asarray(as_columns(data))[start:end]
    if len(steps) < span:
        raise ArgumentError(f"a window spans {span} steps, but the data has only {len(steps)}")
    windows = np.moveaxis(np.lib.stride_tricks.sliding_window_view(steps, span, axis=0), -1, 1)
    columns: Any = windows[::stride, ::rate]
    if targets is not None:
        labels = np.asarray(as_columns(targets))[start::stride][: len(columns)]
        columns = columns[: len(labels)], labels
    dataset = Dataset(Slices(columns))
    dataset = dataset.shuffle(len(steps), seed) if shuffle else dataset
    return dataset if batch_size is None else dataset.batch(batch_size)


def split_dataset(
    dataset: Any,
    left_size: float | None = None,
    right_size: float | None = None,
    shuffle: bool = False,
    seed: int | None = None,
    preferred_backend: str | None = None,
) -> tuple[Dataset, Dataset]:
    """Two Datasets that share no example, from the two ends of a Dataset or of some arrays.

    A Dataset that does more than pick rows is read into memory. A batched one stays batched.

    Args:
        left_size, right_size: A number of examples, or a fraction. One that is None gets the rest.
        shuffle, seed: Whether the examples are shuffled first, once, and what decides it.
        preferred_backend: None, the only choice.
    """
    one_of("preferred_backend", preferred_backend, [None])
    if not isinstance(dataset, Dataset):
        several = isinstance(dataset, list) and all(hasattr(x, "__array__") for x in dataset)
        dataset = Dataset.from_tensor_slices(tuple(dataset) if several else dataset)
    if dataset.cardinality() == INFINITE_CARDINALITY:
        raise ArgumentError("cannot split a dataset that has no end")
    stage = dataset._stage
    while isinstance(stage, Passage):
        stage = stage.source
    examples = (dataset.unbatch() if isinstance(stage, Batch) else dataset).cache()
    is_counted = examples._stage.table() and examples.cardinality() >= 0
    total = len(examples) if is_counted else sum(1 for _ in examples._whole())
    left, right = _count("left_size", left_size, total), _count("right_size", right_size, total)
    if left_size is None and right_size is None:
        raise ArgumentError("give left_size, right_size or both")
    if right_size is None or (isinstance(right_size, float) and (left_size or 0) + right_size == 1):
        right = total - left  # so that rounding loses no example
    left = total - right if left_size is None else left
    if min(left, right) < 1 or left + right > total:
        raise ArgumentError(f"cannot split {total} examples into {left} and {right}")
    if shuffle:
        examples = examples.shuffle(total, seed, reshuffle_each_iteration=False)
    first, last = examples.take(left), examples.skip(total - right)
    if isinstance(stage, Batch):
        return first.batch(stage.size), last.batch(stage.size)
    return first, last


def _count(name: str, size: Any, total: int) -> int:
    if isinstance(size, float) and not 0 < size < 1:
        raise DTypeError(f"{name} must be a whole number, or between 0 and 1; got {size}")
    return round(size * total) if isinstance(size, float) else whole_number(name, size or 0, 0)
