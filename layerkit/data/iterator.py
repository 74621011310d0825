"""One pass over a dataset, and its position."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.core.context import context, isolated
from layerkit.core.errors import OutOfRangeError
from layerkit.core.tracebacks import shorten_traceback
from layerkit.core.trackable import Trackable
from layerkit.core.tree import flatten
from layerkit.data import position
from layerkit.data.element_spec import element_spec
from layerkit.data.elements import is_packed, to_numpy, without_string_tensors
from layerkit.data.optional import Optional
from layerkit.data.stage import SKIPPED, Run, Stage, Table


class _Reading(threading.local):
    now = False  # whether this thread is within a pipeline, making an element


reading = _Reading()


class _ElementCursor:
    """Reads any pipeline, from the element at `start`."""

    def __init__(self, stage: Stage, run: Run, start: int) -> None:
        self.elements = stage.open(run, lambda index: index >= start)
        self.to_pass = start

    def next(self) -> Any:
        outer, reading.now = reading.now, True
        try:
            with isolated():
                while self.to_pass:
                    self.to_pass -= 1
                    next(self.elements, SKIPPED)
                return next(self.elements)
        finally:
            reading.now = outer

    def close(self) -> None:
        self.elements.close()


class _BlockCursor:
    """Reads a pipeline that gives row numbers, from the element at `start`."""

    def __init__(self, stage: Stage, table: Table, run: Run, start: int) -> None:
        self.table, self.blocks = table, stage.blocks(run)
        self.packed = table.batched and all(map(is_packed, flatten(table.columns)))
        self.block: NDArray[Any] = np.empty(0, "int64")
        self.place = start

    def has_more(self) -> bool:
        while self.place >= len(self.block):
            block = next(self.blocks, None)
            if block is None:
                return False
            self.place -= len(self.block)
            self.block = np.ascontiguousarray(block)
        return True

    def next(self) -> Any:
        if not self.has_more():
            raise StopIteration
        self.place += 1
        with isolated():
            return self.table.element(self.block[self.place - 1])

    def close(self) -> None:
        self.blocks, self.place = iter(()), len(self.block)


class DatasetIterator(Trackable):
    """What `iter(dataset)` gives. In a Checkpoint, its position is saved and restored.

    The position is the number of elements given so far, and the seeds of the pass's shuffles and
    random numbers. Restoring makes the same pass again, and passes over those elements, without
    loading them where it can.
    """

    _lk_untracked = frozenset({"_stage", "_run", "_given", "_cursor", "_as_numpy", "_for_model"})
    _for_model = False  # whether text is wanted in NumPy, in which models take it fastest

    def __init__(self, stage: Stage, as_numpy: bool = False) -> None:
        self._stage, self._as_numpy = stage, as_numpy
        self._cursor: _ElementCursor | _BlockCursor | None = None
        self._given, self._run = 0, position.begin_pass(stage)

    def __iter__(self) -> "DatasetIterator":
        return self

    def __next__(self) -> Any:
        if context.recorder is not None:
            context.recorder.refuse("it takes an element from a Dataset")
        try:
            element = (self._cursor or self._open()).next()
        except StopIteration:
            raise
        except Exception as error:
            shorten_traceback(error)
            raise
        self.__dict__["_given"] += 1
        if self._stage.string_tensors:
            element = (without_string_tensors if self._for_model else self._stage.shown)(element)
        return to_numpy(element) if self._as_numpy else element

    @property
    def element_spec(self) -> Any:
        """The same as the dataset's."""
        return element_spec(self._stage)

    def next(self) -> Any:
        """The same as `next(iterator)`."""
        return next(self)

    def get_next(self) -> Any:
        """The next element, or OutOfRangeError at the end."""
        for element in self:
            return element
        raise OutOfRangeError(f"the dataset ended after {self._given} elements")

    def get_next_as_optional(self) -> Optional:
        """The next element, or at the end an empty Optional."""
        for element in self:
            return Optional.from_value(element)
        return Optional.empty(self.element_spec)

    def close(self) -> None:
        """Ends the pass and its threads. Dropping the iterator does the same."""
        (self._cursor or self._open()).close()

    def get_checkpoint_state(self) -> list[int]:
        """The position."""
        return self._position()

    def set_checkpoint_state(self, state: Sequence[int]) -> None:
        """Goes to a position that `get_checkpoint_state` gave."""
        self._seek(state)

    def _open(self) -> _ElementCursor | _BlockCursor:
        if table := self._stage.table():
            self._cursor = _BlockCursor(self._stage, table, self._run, self._given)
        else:
            self._cursor = _ElementCursor(self._stage, self._run, self._given)
        return self._cursor

    def _position(self) -> list[int]:
        return [self._given, *position.as_numbers(self._run)]

    def _seek(self, place: Sequence[int]) -> None:
        position.set_next_pass(self._stage, place[1:])
        self._drop_cursor()
        self._given, self._run = int(place[0]), position.begin_pass(self._stage)

    def _drop_cursor(self) -> None:
        if self._cursor is not None:
            self._cursor.close()
        self._cursor = None

    def _share(self, rank: int, size: int) -> None:
        """From now on each batch is its rows `rank::size`, and the others are not read."""
        self._stage = self._stage.shared(rank, size)
        self._drop_cursor()

    def _peek_rows(self) -> tuple[Any, NDArray[Any], int, int, int] | None:
        """(arrays, order, first, batch_rows, steps), if the next batches are plain rows."""
        cursor = self._cursor or self._open()
        if not (type(cursor) is _BlockCursor and cursor.packed and cursor.has_more()):
            return None
        block, place = cursor.block, cursor.place
        steps, rows = block.shape
        if not rows:
            return None
        return cursor.table.columns, block.reshape(-1), place * rows, rows, steps - place

    def _advance(self, steps: int) -> None:
        """Passes over batches that `_peek_rows` described."""
        assert type(self._cursor) is _BlockCursor
        self._cursor.place += steps
        self._given += steps
