"""Datasets that are written as a Python class."""

import itertools
from collections.abc import Generator, Iterable, Iterator
from typing import Any

from layerkit.core.errors import UnsupportedError
from layerkit.core.validation import whole_number
from layerkit.data.workers import map_in_processes, map_in_threads


class PyDataset:
    """A source of batches by index. Subclasses define `__getitem__` and `__len__`.

    Args:
        workers: How many batches are made at once. They still arrive in order.
        use_multiprocessing: Whether the workers are processes rather than threads.
        max_queue_size: How many batches the workers make ahead of the reader.
    """

    workers = 1
    use_multiprocessing = False
    max_queue_size = 10

    def __init__(
        self, workers: int = 1, use_multiprocessing: bool = False, max_queue_size: int = 10
    ) -> None:
        self.workers = whole_number("workers", workers, least=0)
        self.use_multiprocessing = use_multiprocessing
        self.max_queue_size = whole_number("max_queue_size", max_queue_size)

    def __getitem__(self, index: int) -> Any:
        """The batch at `index`: x, (x, y) or (x, y, sample_weight)."""
        raise UnsupportedError(f"{type(self).__name__} must define __getitem__(self, index)")

    @property
    def num_batches(self) -> int | None:
        """The number of batches in an epoch: `len(self)`, or None for no end."""
        return len(self) if hasattr(self, "__len__") else None

    def on_epoch_begin(self) -> None:
        """Called by `fit` before each epoch."""

    def on_epoch_end(self) -> None:
        """Called by `fit` after each epoch."""

    def __iter__(self) -> Iterator[Any]:
        count = self.num_batches
        return self._batches(itertools.count() if count is None else range(count))

    def _batches(self, order: Iterable[int]) -> Generator[Any, None, None]:
        indices, ahead = map(int, order), max(self.max_queue_size, self.workers)
        if self.use_multiprocessing and self.workers:
            return map_in_processes(self.__getitem__, indices, self.workers, ahead)
        if self.workers > 1:
            return map_in_threads(self.__getitem__, indices, self.workers, ahead)
        return (self[index] for index in indices)
