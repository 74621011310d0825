"""The processes of an MPI job, and the few exchanges between them."""

import itertools
import pickle
import time
import zlib
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from layerkit.core.errors import StateError
from layerkit.native import system

T = TypeVar("T")

_SAVED = -1.0  # in place of a purpose's checksum: rank 0 has written a file
_SECONDS_AWAKE, _NAP_SECONDS = 0.01, 0.0002


def _wait(request: Any) -> None:
    """Unlike MPI's own wait, this sees Ctrl-C, and leaves the core to ranks that have work."""
    start = time.monotonic()
    while not request.Test():
        is_awake = time.monotonic() - start < _SECONDS_AWAKE
        system.yield_core() if is_awake else time.sleep(_NAP_SECONDS)


class Ranks:
    """Each exchange opens with a meeting, so ranks that have parted ways fail and do not hang."""

    def __init__(self, mpi: Any) -> None:
        self._mpi, self._world = mpi, mpi.COMM_WORLD.Dup()  # apart from the script's own messages
        self.rank: int = self._world.rank
        self.size: int = self._world.size
        self._called_to_meet = self._saving = False

    def is_open(self) -> bool:
        return not self._mpi.Is_finalized()

    def abort(self) -> None:
        self._mpi.COMM_WORLD.Abort(1)

    def on_this_host(self, value: T) -> list[T]:
        host = self._world.Split_type(self._mpi.COMM_TYPE_SHARED)
        values: list[T] = host.allgather(value)
        host.Free()
        return values

    def _hear_rank_0(self, word: float = 0.0) -> float:
        message = np.array([word])
        _wait(self._world.Ibcast(message, 0))
        return float(message[0])

    def meet(self, purpose: str, number: float = 0.0) -> list[float]:
        """Waits until every rank is here for the same purpose, and gives each one's number."""
        while not self._called_to_meet and self._hear_rank_0() == _SAVED:
            pass
        self._called_to_meet = False
        own = np.array([zlib.crc32(purpose.encode()), number], "float64")
        table = np.empty((self.size, 2), own.dtype)
        _wait(self._world.Iallgather(own, table))
        checksums, numbers = table.T.tolist()
        if len(set(checksums)) > 1:
            purposes = self._world.allgather(purpose)
            places = "; ".join(
                f"rank {purposes.index(text)} is at {text}" for text in dict.fromkeys(purposes)
            )
            raise StateError(
                f"the ranks have parted ways: {places}. Every rank must make the same calls, on "
                "the same model and the same number of batches."
            )
        return list(numbers)

    def after_rank_0(self, save: Callable[[], object]) -> None:
        """Only rank 0 saves. Any other that asks waits for it, but rank 0 waits for none."""
        if self._saving:  # one save within another
            save()
        elif self.rank == 0:
            self._saving = True
            try:
                save()
            finally:
                self._saving = False
            self._hear_rank_0(_SAVED)
        elif not self._called_to_meet:
            self._called_to_meet = self._hear_rank_0() != _SAVED

    def gather(self, purpose: str, value: T) -> list[T]:
        """Every rank's value, on every rank."""
        own = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        sizes = [int(size) for size in self.meet(purpose, len(own))]
        joined = memoryview(bytearray(sum(sizes)))
        _wait(self._world.Iallgatherv(own, [joined, sizes]))
        ends = itertools.accumulate(sizes)
        return [pickle.loads(joined[end - size : end]) for end, size in zip(ends, sizes)]

    def broadcast(self, purpose: str, value: T) -> T:
        """Rank 0's value."""
        own = b"" if self.rank else pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        size = int(self.meet(purpose, len(own))[0])
        _wait(self._world.Ibcast(message := bytearray(own or size), 0))
        result: T = pickle.loads(message)
        return result

    def sum_into(self, own: NDArray[Any], total: NDArray[Any]) -> None:
        """Straight after a meeting. MPI gives every rank the same bits."""
        _wait(self._world.Iallreduce(own, total))
