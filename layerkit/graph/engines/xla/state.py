"""Variables' values on a device, and the rules that keep them from being lost."""

import contextlib
import signal
import threading
import weakref
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor, TensorLike, array_over, from_array, own
from layerkit.core.variable import Variable
from layerkit.native import lib, system

# A step uses up its variables' arrays and gives new ones. Nobody may look in between.
LOCK = threading.RLock()
_copies: "weakref.WeakSet[Copy]" = weakref.WeakSet()
_inherited: list[Any] = []


class Copy:
    """One variable's value on a device.

    Attributes:
        array: None if the value is only in the variable's cell.
        is_newer: Whether a step has written the array since the cell last had its value.
    """

    def __init__(self, variable: Variable) -> None:
        self._cell, self._spec = variable._cell, variable._spec
        self.array: Any = None
        self.sharding: Any = None
        self.is_newer = False

    def send(self, sharding: Any) -> Any:
        """The array, once it is on these devices."""
        self.fetch()
        # XLA's CPU may take the memory that it is given for its own, so it is given a copy.
        values = array_over(own(lib.lk_cell_read(self._cell)), self._spec).copy()
        self.array, self.sharding = jax.device_put(values, sharding), sharding
        return self.array

    def fetch(self) -> None:
        if self.is_newer:
            with LOCK:
                if self.is_newer:
                    lib.lk_cell_replace(self._cell, to_host(self.array, self._spec)._data)
                    self.is_newer = False

    def release(self) -> None:
        if self.sharding is not None:
            with LOCK:
                self.fetch()
                self.sharding = self.array = None


def copy_of(variable: Variable) -> Copy:
    with LOCK:
        copy = variable._device_copy
        if not isinstance(copy, Copy):
            copy = variable._device_copy = Copy(variable)
            _copies.add(copy)
        return copy


def to_host(array: Any, spec: Spec) -> Tensor:
    return from_array(np.asarray(array), spec.dtype)


class Result(TensorLike):
    """An output of a queued step. It is fetched, and so waited for, only if somebody reads it."""

    __slots__ = ("_spec", "_array")

    def __init__(self, array: Any, spec: Spec) -> None:
        self._array, self._spec = array, spec

    def _as_tensor(self) -> Tensor:
        return to_host(self._array, self._spec)


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Puts off Ctrl-C and a request to stop, which in mid-step could drop the only new arrays."""
    arrived: list[int] = []
    handlers = {}
    try:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if callable(handler := signal.getsignal(number)):
                    handlers[number] = handler
                    signal.signal(number, lambda number, _: arrived.append(number))
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for each in arrived:
            signal.raise_signal(each)


def _before_fork() -> None:
    """The child cannot reach the device, so it must inherit every value in its cell."""
    LOCK.acquire()
    for copy in list(_copies):
        copy.fetch()


def _in_child() -> None:
    _inherited.extend(copy.array for copy in _copies)  # freeing one would call the device
    LOCK.release()


system.at_fork(before=_before_fork, after_in_parent=LOCK.release, after_in_child=_in_child)
