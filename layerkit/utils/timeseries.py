"""Datasets of sliding windows over a time series."""

from typing import Any

import numpy as np

from layerkit.core.errors import ArgumentError
from layerkit.core.validation import one_of, whole_number
from layerkit.data.dataset import Dataset
from layerkit.data.elements import as_columns
from layerkit.data.sources import Slices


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
        data: An array of shape `(steps, ...)`. A batch of windows is
            `(batch, sequence_length, ...)`.
        targets: `targets[i]` goes with the window that starts at `data[i]`. None gives no targets.
        sequence_length: The number of steps in a window.
        sequence_stride: The distance from one window's start to the next.
        sampling_rate: The distance between a window's steps.
        batch_size: None gives single windows.
        shuffle: Whether each pass has a new order of windows.
        seed: Decides those orders.
        start_index: The first step to use; by default, 0.
        end_index: The step before which to stop; by default, the end.
        format: "tf", the only choice.
    """
    one_of("format", format, ["tf"])
    stride = whole_number("sequence_stride", sequence_stride)
    rate = whole_number("sampling_rate", sampling_rate)
    span = (whole_number("sequence_length", sequence_length) - 1) * rate + 1
    start = whole_number("start_index", start_index or 0, least=0)
    end = whole_number("end_index", end_index) if end_index else None
    steps = np.asarray(as_columns(data))
    if end is not None and end > len(steps):
        raise ArgumentError(f"end_index is {end}, but the data has only {len(steps)} steps")
    steps = steps[start:end]
    if len(steps) < span:
        raise ArgumentError(f"a window spans {span} steps, but the data has only {len(steps)}")
    windows = np.moveaxis(np.lib.stride_tricks.sliding_window_view(steps, span, axis=0), -1, 1)
    columns: Any = windows[::stride, ::rate]
    if targets is not None:
        labels = np.asarray(as_columns(targets))[start::stride][: len(columns)]
        if not len(labels):
            raise ArgumentError(f"targets has no item at {start}, where the first window starts")
        columns = columns[: len(labels)], labels
    dataset = Dataset(Slices(columns))
    dataset = dataset.shuffle(len(steps), seed) if shuffle else dataset
    return dataset if batch_size is None else dataset.batch(batch_size)
