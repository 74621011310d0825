"""Feeds give the batches to run next, and know their place in the data."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from layerkit.core.tree import flatten, map_nest
from layerkit.distribution.group import Group
from layerkit.training.data_adapters import columns
from layerkit.training.data_adapters.shuffling import Shuffling
from layerkit.training.kernels import shuffled_rows

_WINDOW_BYTES = 2**21  # how much of the order, or of data that must be copied, is held at once


class OneBatch(NamedTuple):
    """A batch in the form that `train_step` is given."""

    data: Any


class RowBatches(NamedTuple):
    """Up to `steps` batches of `size` rows of some arrays, which are the rows `order[first:]`."""

    arrays: Any
    order: NDArray[np.int64] | None  # None for the rows as they lie
    first: int
    size: int
    steps: int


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
    group: Group | None = None  # the ranks among which each batch is divided, if it is
    has_own_seeds = False  # whether its source shuffles by seeds that ranks must agree on
    text_columns: list[Any] = []  # their names, for a model that turns out to want numbers

    def ready(self) -> bool:
        """Whether this pass has another batch."""
        raise NotImplementedError

    def take(self, most: int) -> OneBatch | RowBatches:
        """The next 1 to `most` batches, once `ready`."""
        raise NotImplementedError

    def advance(self, steps: int) -> None:
        """Notes that this many of the batches from `take` have been run."""
        self.position += steps

    def rewind(self) -> None:
        """Ends this pass. Nothing is read for the next until it is asked for."""
        self.position = 0

    def begin_epoch(self) -> None:
        pass

    def end_epoch(self) -> None:
        pass

    def is_unbatched(self) -> bool:
        """Whether it is a Dataset on which `batch` was not called."""
        return False

    def prepare_to_fit(self) -> None:
        """For `fit`, before it starts: takes seeds, and notes what the data is like at first."""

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
    column_names: dict[str, list[Any]] = {}  # of the DataFrames that the data came from
    memory: Shuffling | None = None  # the model's, which keeps those of its first `fit`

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

    def prepare_to_fit(self) -> None:
        if self.column_names and self.memory is not None:
            self.memory.column_names = self.column_names | (self.memory.column_names or {})

    def keep(self, span: range) -> None:
        self.span, self.steps = span, -(-len(span) // self._batch_size)

    def ready(self) -> bool:
        return self.position < self.steps

    def take(self, most: int) -> OneBatch | RowBatches:
        if self.position not in self._window.batches:
            self._load_window()
        batches, size, own_size, arrays, order = self._window
        if self.group is not None:
            self.group.set_share(own_size, size)
        if not (self._numeric and own_size):
            return OneBatch(arrays)
        first, steps = (self.position - batches.start) * own_size, batches.stop - self.position
        return RowBatches(arrays, order, first, own_size, min(most, steps))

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


def take_share(group: Group, batch: Any) -> Any:
    """This rank's rows of a batch that every rank holds."""
    own = slice(group.rank, None, group.size)
    share = map_nest(lambda column: None if column is None else column[own], batch)
    group.set_share(columns.rows_of(share), columns.rows_of(batch))
    return share
