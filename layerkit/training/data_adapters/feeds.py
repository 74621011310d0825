"""Feeds hand batches to a step, and know their place in the data."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from layerkit.core.tree import flatten, map_nest
from layerkit.data.packing import pack_x_y_sample_weight, unpack_x_y_sample_weight
from layerkit.training.data_adapters import columns
from layerkit.training.data_adapters.shuffling import Shuffling
from layerkit.training.primitives import shuffled_rows

_WINDOW_BYTES = 2**21  # how much of the order, or of data that must be copied, is held at once


class _Window(NamedTuple):
    """Batches of one size that are ready to run."""

    batches: range
    size: int
    own_size: int  # less than `size` on one of several ranks
    arrays: Any
    order: Any


_NO_WINDOW = _Window(range(0), 0, 0, None, None)


class Feed:
    """One source of batches, gone through in passes.

    Attributes:
        steps: The number of batches in a pass over the data, if it is known.
        position: How many batches of this pass have been run.
    """

    steps: int | None = None
    position = 0
    data: Any = None  # all of it, if it is columns
    group: Any = None  # the ranks among which each batch is divided, if it is
    text_columns: list[Any] = []  # their names, for a model that turns out to want numbers

    def ready(self) -> bool:
        """Whether this pass has another batch."""
        raise NotImplementedError

    def run(self, step: Any, most: int) -> tuple[int, Any]:
        """Runs 1 to `most` batches once `ready`, and gives their number and the step's result."""
        raise NotImplementedError

    def rewind(self) -> None:
        """Ends this pass. Nothing is read for the next until it is asked for."""
        self.position = 0

    def begin_epoch(self) -> None:
        pass

    def end_epoch(self) -> None:
        pass

    def get_state(self) -> Any:
        return self.position

    def set_state(self, state: Any) -> None:
        self.position = state


class ArrayFeed(Feed):
    """Batches of the rows `span` of a nest of columns.

    The core reads arrays of its own dtypes where they lie. Anything else is copied a window of
    batches at a time, so that no more than that is ever in memory.
    """

    steps: int

    def __init__(
        self,
        data: Any,
        span: range,
        batch_size: int,
        shuffling: Shuffling | None = None,
        whole_batches: bool = False,
    ) -> None:
        self.data, self._batch_size = data, batch_size
        self._shuffling, self._whole_batches = shuffling, whole_batches
        self.keep(span)
        leaves = [column for column in flatten(data) if column is not None]
        self._numeric = all(map(columns.is_numeric, leaves))
        self._in_place = all(map(columns.is_native, leaves))
        row_bytes = 8 if self._in_place else max(8, sum(map(columns.row_bytes, leaves)))
        self._window_steps = max(1, _WINDOW_BYTES // (row_bytes * batch_size) * self._numeric)
        self._window: _Window = _NO_WINDOW

    def keep(self, span: range) -> None:
        self.span, self.steps = span, -(-len(span) // self._batch_size)

    def ready(self) -> bool:
        return self.position < self.steps

    def run(self, step: Any, most: int) -> tuple[int, Any]:
        if self.position not in self._window.batches:
            self._load_window()
        batches, size, own_size, arrays, order = self._window
        if self.group is not None:
            self.group.deal(own_size, size)
        if not (self._numeric and own_size):
            return 1, step.run_batch(arrays)
        first, steps = (self.position - batches.start) * own_size, batches.stop - self.position
        return step.run_rows(arrays, order, first, own_size, min(most, steps))

    def _load_window(self) -> None:
        first = self.position * self._batch_size
        size = own_size = min(self._batch_size, len(self.span) - first)
        steps = min(self._window_steps, (len(self.span) - first) // size)
        rows, order = self._rows(first, steps * size), None
        if self.group is not None:
            rows = np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows
            rows = rows.reshape(steps, size)[:, self.group.rank :: self.group.size].ravel()
            own_size = len(rows) // steps
        if self._in_place and own_size and not isinstance(rows, slice):
            arrays, order = self.data, rows
        else:
            arrays = map_nest(lambda column: columns.read_rows(column, rows), self.data)
        batches = range(self.position, self.position + steps)
        self._window = _Window(batches, size, own_size, arrays, order)

    def _rows(self, first: int, count: int) -> slice | NDArray[np.int64]:
        """The rows at these places in the pass."""
        start, size = self.span.start, self._batch_size
        if self._shuffling is None or (self._whole_batches and count < size):
            return slice(start + first, start + first + count)
        key = self._shuffling.key()
        if self._whole_batches:
            batches = shuffled_rows(key, len(self.span) // size, first // size, count // size)
            return (start + batches[:, None] * size + np.arange(size)).ravel()
        order = shuffled_rows(key, len(self.span), first, count)
        return order + start if start else order

    def rewind(self) -> None:
        if self._shuffling is not None and self.position:
            self._shuffling.end_pass()
            self._window = _NO_WINDOW
        self.position = 0


def take_share(group: Any, batch: Any) -> Any:
    """This rank's rows of a batch that every rank holds."""
    own = slice(group.rank, None, group.size)
    share = map_nest(lambda column: None if column is None else column[own], batch)
    group.deal(columns.rows_of(share), columns.rows_of(batch))
    return share


class IterableFeed(Feed):
    """Batches from anything that `for` takes. A generator has only one pass."""

    _iterator: Any = None
    _waiting: list[Any]  # the batch that `ready` has fetched, if any

    def __init__(self, source: Any) -> None:
        self._source, self._waiting = source, []
        self.steps = self._length()

    def _length(self) -> int | None:
        try:
            return len(self._source)
        except TypeError:
            return None

    def _open(self) -> Iterator[Any]:
        """An iterator over this pass from `position` on."""
        iterator = iter(self._source)
        for _ in zip(range(self.position), iterator):  # only when a run is resumed
            pass
        return iterator

    def ready(self) -> bool:
        if self._iterator is None:
            self._iterator = self._open()
        if not self._waiting:
            if self.group is not None:
                self.group.deal(None)  # a generator may take the batch from a Dataset, which deals
            try:
                self._waiting.append(next(self._iterator))
            except StopIteration:
                return False
        return True

    def run(self, step: Any, most: int) -> tuple[int, Any]:
        batch = step.read(self._waiting.pop())
        if self.group is not None and self.group.dealer is None:
            batch = take_share(self.group, batch)
        return 1, step.run_batch(batch)

    def rewind(self) -> None:
        iterator, self._iterator, self._waiting, self.position = self._iterator, None, [], 0
        if iterator is not self._source and hasattr(iterator, "close"):
            iterator.close()  # ends its workers


class IndexedFeed(IterableFeed):
    """Batches from a PyDataset."""

    def __init__(self, source: Any, shuffling: Shuffling | None) -> None:
        super().__init__(source)
        self._shuffling = shuffling if self.steps else None

    def _length(self) -> int | None:
        steps: int | None = self._source.num_batches
        return steps

    def _open(self) -> Iterator[Any]:
        self.steps = steps = self._length()
        order: Any = range(self.position, 2**62 if steps is None else steps)
        if self._shuffling is not None and steps is not None:
            order = shuffled_rows(self._shuffling.key(), steps, self.position, len(order))
        batches: Iterator[Any] = self._source._batches(order)
        return batches

    def begin_epoch(self) -> None:
        self._source.on_epoch_begin()

    def end_epoch(self) -> None:
        self._source.on_epoch_end()

    def rewind(self) -> None:
        if self._shuffling is not None and self.position:
            self._shuffling.end_pass()
        super().rewind()


class DatasetFeed(IterableFeed):
    """Batches from a Dataset. One that only shuffles and batches arrays runs as fast as they do."""

    _rows: Any = None

    def _length(self) -> int | None:
        steps = int(self._source.cardinality())
        return steps if steps >= 0 else None

    def _open(self, place: Any = None) -> Any:
        iterator = self._source._whole()
        if place is not None:
            iterator._seek(place)
        if self.group is not None:
            iterator._share(self.group.rank, self.group.size)
        return iterator

    def ready(self) -> bool:
        self._iterator = self._iterator or self._open()
        self._rows = None if self._waiting else self._iterator._peek_rows()
        return self._rows is not None or super().ready()

    def run(self, step: Any, most: int) -> tuple[int, Any]:
        if self._rows is None:
            batch = step.read(self._waiting.pop())
            if self.group is not None:
                self.group.deal(columns.rows_of(batch))
            return 1, step.run_batch(batch)
        arrays, order, first, size, steps = self._rows
        if self.group is not None:
            self.group.deal(size)
        batch = pack_x_y_sample_weight(*unpack_x_y_sample_weight(arrays))
        done, result = step.run_rows(batch, order, first, size, min(most, steps))
        self._iterator._advance(done)
        return done, result

    def get_state(self) -> Any:
        if self._iterator is None:
            return self.position, None, self._source.get_checkpoint_state()
        return self.position, self._iterator._position(), None

    def set_state(self, state: Any) -> None:
        self.rewind()
        self.position, place, shuffles = state
        if place is not None:
            self._iterator = self._open(place)
        elif shuffles is not None:
            self._source.set_checkpoint_state(shuffles)
