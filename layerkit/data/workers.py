"""Work done ahead of the reader, in order.

Each function is a generator that owns a pool with a bounded number of tasks. No task ever waits
for the reader, so closing or dropping the generator ends the pool at once.
"""

import collections
import contextlib
import functools
import itertools
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any

from layerkit.core.errors import StateError
from layerkit.native import system

_END = object()
_process_function: Callable[[Any], Any]


class _ThisThread(threading.local):
    is_worker = False


this_thread = _ThisThread()


def map_in_threads(
    function: Callable[[Any], Any], items: Iterable[Any], workers: int, ahead: int
) -> Generator[Any, None, None]:
    from concurrent.futures import ThreadPoolExecutor  # slow to import

    pool = ThreadPoolExecutor(workers, "layerkit", setattr, (this_thread, "is_worker", True))
    return _in_order(pool, function, items, ahead)


def map_in_processes(
    function: Callable[[Any], Any], items: Iterable[Any], workers: int, ahead: int
) -> Generator[Any, None, None]:
    """They start as `multiprocessing` is set to start them: on Windows and macOS, by spawning."""
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor  # slow to import

    workers = min(workers, system.MOST_WORKER_PROCESSES)
    pool = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(function,))
    try:
        yield from _in_order(pool, _call_in_worker, items, ahead)
    except BrokenProcessPool as error:
        raise StateError(
            "a worker process ended abruptly: it was killed, or could not start. Where workers "
            "are spawned, as on Windows and macOS, they import the program again. Define the "
            "dataset's class at the top level of a file, and put the training under "
            '`if __name__ == "__main__":`; or pass use_multiprocessing=False.'
        ) from error


def read_ahead(items: Iterator[Any], ahead: int) -> Generator[Any, None, None]:
    results = map_in_threads(functools.partial(next, items), itertools.repeat(_END), 1, ahead)
    with contextlib.closing(results):
        yield from itertools.takewhile(lambda item: item is not _END, results)


def _start_worker(function: Callable[[Any], Any]) -> None:
    global _process_function
    _process_function, this_thread.is_worker = function, False  # it has generators of its own


def _call_in_worker(item: Any) -> Any:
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
