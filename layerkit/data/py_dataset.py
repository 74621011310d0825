"""Datasets that are written as a Python class."""

import functools
import itertools
from collections.abc import Generator, Iterable, Iterator
from typing import Any

from layerkit.core.errors import UnsupportedError
from layerkit.core.validation import whole_number
from layerkit.data.stage import Pass
from layerkit.data.user_code import UserCode
from layerkit.data.workers import map_in_processes, map_in_threads


class PyDataset:
    """A source of batches by index. Subclasses define `__getitem__` and `__len__`.

    A batch's random numbers depend on the seed, the pass and its index, and not on the workers. For
    `BackupAndRestore`, `fit` calls the hooks of the finished epochs again. To save the state
    instead, define `get_checkpoint_state` and `set_checkpoint_state`, as on a Trackable.

    Args:
        workers: How many batches are made at once. They still arrive in order.
        use_multiprocessing: Whether the workers are processes rather than threads. Code that draws
            from NumPy's or Python's generators runs in parallel only in processes.
        max_queue_size: How many batches the workers make ahead of the reader.

    Example:
        ```python
        import numpy as np
        import layerkit as keras

        class Squares(keras.utils.PyDataset):
            def __len__(self):
                return 4

            def __getitem__(self, index):
                x = np.arange(8 * index, 8 * index + 8, dtype="float32")[:, None]
                return x, x**2

        model = keras.Sequential([keras.layers.Dense(1)])
        model.compile("adam", "mse")
        model.fit(Squares(workers=2))
        ```
    """

    workers = 1
    use_multiprocessing = False
    max_queue_size = 10

    def __init__(
        self, workers: int = 1, use_multiprocessing: bool = False, max_queue_size: int = 10
    ) -> None:
        self.workers = whole_number("workers", workers, least=0)
        self.use_multiprocessing = use_multiprocessing
        self.max_queue_size = whole_number("max_queue_size", max_queue_size, least=0)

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
        return batches_in_order(self, itertools.count() if count is None else range(count))


def code_of(dataset: PyDataset, *methods: str) -> UserCode:
    """The seeds for what some of its methods draw, which stay with the dataset."""
    name = f"_lk_code_{methods[0].strip('_')}"
    functions = [getattr(dataset, method) for method in methods]
    code: UserCode | None = vars(dataset).get(name)
    if code is None or code.subject != functions[0]:  # a copy of a dataset has the original's
        code = vars(dataset)[name] = UserCode(*functions)
    return code


def batches_in_order(
    dataset: PyDataset, order: Iterable[int], current: Pass | None = None
) -> Generator[Any, None, None]:
    """The batches of the pass `current`, or of a new one."""
    code = code_of(dataset, "__getitem__")
    current = current or code.begin_pass()
    indices, ahead = map(int, order), max(dataset.max_queue_size, dataset.workers)
    if dataset.use_multiprocessing and dataset.workers:
        load = functools.partial(_load_in_process, dataset, current)
        return map_in_processes(load, indices, dataset.workers, ahead)
    return _load_here(dataset, code, current, indices, ahead)


def _load_in_process(dataset: PyDataset, current: Pass, index: int) -> Any:
    return code_of(dataset, "__getitem__").caller(current).call(index, dataset.__getitem__, index)


def _load_here(
    dataset: PyDataset, code: UserCode, current: Pass, indices: Iterator[int], ahead: int
) -> Generator[Any, None, None]:
    caller = code.caller(current)

    def load(index: int) -> Any:
        return caller.call(index, dataset.__getitem__, index)

    for index in itertools.islice(indices, 1):  # which shows whether threads may make the rest
        yield load(index)
    if dataset.workers > 1 and code.may_run_ahead:
        yield from map_in_threads(load, indices, dataset.workers, ahead)
    else:
        yield from (load(index) for index in indices)
