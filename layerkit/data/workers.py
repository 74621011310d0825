"""Work done ahead of the reader, in order.

Each function is a generator that owns a pool with a bounded number of tasks. No task ever waits
for the reader, so closing or dropping the generator ends the pool at once.
"""

import collections
import contextlib
import functools
import itertools
import random
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any

import numpy as np

_END = object()
_process_function: Callable[[Any], Any]


def map_in_threads(
    function: Callable[[Any], Any], items: Iterable[Any], workers: int, ahead: int
) -> Generator[Any, None, None]:
    from concurrent.futures import ThreadPoolExecutor  # slow to import

    return _in_order(ThreadPoolExecutor(workers, "layerkit"), function, items, ahead)


def map_in_processes(
    function: Callable[[Any], Any], items: Iterable[Any], workers: int, ahead: int
) -> Generator[Any, None, None]:
    from concurrent.futures import ProcessPoolExecutor  # slow to import

    pool = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(function,))
    # Workers would otherwise repeat each other's random numbers, and their own in the next epoch.
    seeded = zip(items, itertools.count(random.getrandbits(31)))
    return _in_order(pool, _call_in_worker, seeded, ahead)


def read_ahead(items: Iterator[Any], ahead: int) -> Generator[Any, None, None]:
    results = map_in_threads(functools.partial(next, items), itertools.repeat(_END), 1, ahead)
    with contextlib.closing(results):
        yield from itertools.takewhile(lambda item: item is not _END, results)


def _start_worker(function: Callable[[Any], Any]) -> None:
    global _process_function
    _process_function = function


def _call_in_worker(task: tuple[Any, int]) -> Any:
    item, seed = task
    random.seed(seed)
    np.random.seed(seed)
    return _process_function(item)


def _in_order(
    pool: Any, function: Callable[[Any], Any], items: Iterable[Any], ahead: int
) -> Generator[Any, None, None]:
    pending: collections.deque[Any] = collections.deque()
    items, failure = iter(items), None
    try:
        while True:
            try:
                for item in itertools.islice(items, ahead + 1 - len(pending)):
                    pending.append(pool.submit(function, item))
            except Exception as error:  # raised in its turn, after the elements before it
                items, failure = iter(()), error
            if not pending:
                break
            yield pending.popleft().result()
        if failure is not None:
            raise failure
    finally:
        # The garbage collector may close this in a worker, which cannot wait for itself.
        with contextlib.suppress(RuntimeError):
            pool.shutdown(cancel_futures=True)
