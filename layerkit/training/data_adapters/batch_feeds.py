"""Feeds for what gives whole batches: a Dataset, a PyDataset or any iterable."""

import collections
import itertools
from collections.abc import Iterator
from typing import Any

from layerkit.core.errors import ArgumentError, DTypeError
from layerkit.data.batching import Batch
from layerkit.data.dataset import Dataset
from layerkit.data.packing import pack_x_y_sample_weight, unpack_x_y_sample_weight
from layerkit.data.py_dataset import PyDataset, batches_in_order, code_of
from layerkit.data.stage import Pass
from layerkit.data.user_code import UserCode
from layerkit.training.data_adapters import columns
from layerkit.training.data_adapters.feeds import Feed, OneBatch, RowBatches, take_share
from layerkit.training.data_adapters.shuffling import Shuffling
from layerkit.training.data_adapters.source_state import SourceState
from layerkit.training.kernels import shuffled_rows


class BatchFeed(Feed):
    """Batches from an iterator that is opened for each pass."""

    _iterator: Any = None
    _waiting: list[Any]  # the batch that `ready` has fetched, if any

    def __init__(self, source: Any, arity: columns.Arity) -> None:
        self._source, self._arity, self._waiting = source, arity, []
        self.steps = self._length()

    def _length(self) -> int | None:
        raise NotImplementedError

    def _open(self) -> Iterator[Any]:
        """An iterator over this pass from `position` on."""
        raise NotImplementedError

    def ready(self) -> bool:
        if self._iterator is None:
            self._iterator = self._open()
        if not self._waiting:
            if self.group is not None:
                self.group.set_share(None)  # unless a generator reads a Dataset, which sets it
            try:
                self._waiting.append(next(self._iterator))
            except StopIteration:
                return False
        return True

    def take(self, most: int) -> OneBatch | RowBatches:
        batch = columns.read_batch(self._waiting.pop(), self._arity)
        if self.group is not None and self.group.iterator is None:
            batch = take_share(self.group, batch)
        return OneBatch(batch)

    def _close(self) -> None:
        iterator, self._iterator, self._waiting = self._iterator, None, []
        if iterator is not None:
            iterator.close()  # ends its workers

    def rewind(self) -> None:
        self._close()
        self.position = 0


class IterableFeed(BatchFeed):
    """Batches from anything that `for` takes. A generator has only one pass.

    A run is resumed by reading the source again up to its place, with the same random numbers.
    """

    _code: UserCode | None = None
    _items: Any = None  # the source's own, which for an iterator go on from one pass to the next
    _read = 0  # how many of them have been read
    _start: Any = None  # the state from which they began

    def _length(self) -> int | None:
        try:
            return len(self._source)
        except TypeError:
            return None

    def prepare_to_fit(self) -> None:
        self._code = UserCode(self._source)
        self._code.seed()
        self._attributes = SourceState(self._source)

    def _state_now(self) -> dict[str, Any]:
        assert self._code is not None
        return {"draws": tuple(self._code.get_state()), "source": self._attributes.get()}

    def _begin(self) -> None:
        """Starts on the source, and passes over what a resumed run has had."""
        if self._code is None:
            self._items = (item for item in self._source)
        else:
            self._start = self._state_now()
            self._items = self._code.caller(self._code.begin_pass()).items(lambda: self._source)
        collections.deque(itertools.islice(self._items, self._read), maxlen=0)

    def _open(self) -> Iterator[Any]:
        if self._items is None:
            self._begin()
        # One that has an index or is its own iterator may go round for ever, as Keras's do.
        loops = hasattr(self._source, "__getitem__") or isinstance(self._source, Iterator)
        left = max(self.steps - self.position, 0) if loops and self.steps is not None else None
        for item in itertools.islice(self._items, left):
            self._read += 1
            yield item

    def rewind(self) -> None:
        super().rewind()
        if not isinstance(self._source, Iterator):
            self._items, self._read = None, 0  # dropping its iterator ends any workers

    def get_state(self) -> Any:
        if self._code is None:
            return self.position
        start = self._state_now() if self._items is None else self._start
        return {"position": self.position, "read": self._read - len(self._waiting), **start}

    def set_state(self, state: Any) -> None:
        if not isinstance(state, dict) or self._code is None:  # only a position was saved
            self.position = self._read = _position_in(state)
            return
        self.position, self._read = _position_in(state), int(state["read"])
        self._code.set_state(state["draws"])
        self._attributes.set(state["source"])


def _position_in(state: Any) -> int:
    return int(state["position"] if isinstance(state, dict) else state)


class PyDatasetFeed(BatchFeed):
    """Batches from a PyDataset.

    A run is resumed by calling the hooks of its epochs again, with the same random numbers.
    """

    _pass: Pass | None = None
    _in_epoch = False

    def __init__(
        self, source: PyDataset, arity: columns.Arity, shuffling: Shuffling | None
    ) -> None:
        super().__init__(source, arity)
        self._shuffling = shuffling if self.steps else None
        self._loading = code_of(source, "__getitem__")
        self._hooks = code_of(source, "on_epoch_end", "on_epoch_begin")

    def _length(self) -> int | None:
        steps: int | None = self._source.num_batches
        return steps

    def prepare_to_fit(self) -> None:
        self._loading.seed()
        self._hooks.seed()
        self._attributes = SourceState(self._source)

    def _open(self) -> Iterator[Any]:
        self.steps = steps = self._length()
        order: Any = range(self.position, 2**62 if steps is None else steps)
        if self._shuffling is not None and steps is not None:
            order = shuffled_rows(self._shuffling.key(), steps, self.position, len(order))
        self._pass = self._pass or self._loading.begin_pass()
        batches: Iterator[Any] = batches_in_order(self._source, order, self._pass)
        return batches

    def _call_hook(self, index: int, hook: Any) -> None:
        self._close()  # batches that were made ahead would not show what the hook changes
        self._hooks.seed()
        self._hooks.caller(self._hooks.get_state()).call(index, hook)

    def begin_epoch(self) -> None:
        if not self._in_epoch:
            self._call_hook(0, self._source.on_epoch_begin)
            self._in_epoch = True

    def end_epoch(self) -> None:
        self._call_hook(1, self._source.on_epoch_end)
        self._hooks.passes += 1
        self._in_epoch = False

    def rewind(self) -> None:
        if self._shuffling is not None and self.position:
            self._shuffling.end_pass()
        self._pass = None
        super().rewind()

    def get_state(self) -> Any:
        return {
            "position": self.position,
            "draws": tuple(self._pass or self._loading.get_state()),
            "hooks": tuple(self._hooks.get_state()),
            "in_epoch": self._in_epoch,
            "source": self._attributes.get(),
        }

    def set_state(self, state: Any) -> None:
        if isinstance(state, dict) and "hooks" in state:
            seeds, epochs = state["hooks"]
            if not self._attributes.is_whole:
                self._hooks.set_state((seeds, self._hooks.passes))
                while self._hooks.passes < epochs:
                    self.begin_epoch()
                    self.end_epoch()
                if state["in_epoch"]:
                    self.begin_epoch()
            self._hooks.set_state((seeds, epochs))
            self._loading.set_state(state["draws"])
            self._attributes.set(state["source"])
            self._in_epoch = state["in_epoch"]
        self.position = _position_in(state)


class DatasetFeed(BatchFeed):
    """Batches from a Dataset. One that only shuffles and batches arrays runs as fast as they do."""

    has_own_seeds = True
    _rows: Any = None

    def is_unbatched(self) -> bool:
        return not any(isinstance(stage, Batch) for stage in self._source._stage.upstream())

    def _length(self) -> int | None:
        steps = int(self._source.cardinality())
        return steps if steps >= 0 else None

    def prepare_to_fit(self) -> None:
        for code in self._source._stage.user_code():
            code.seed()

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

    def take(self, most: int) -> OneBatch | RowBatches:
        if self._rows is None:
            batch = columns.read_batch(self._waiting.pop(), self._arity)
            if self.group is not None:
                self.group.set_share(columns.rows_of(batch))
            return OneBatch(batch)
        arrays, order, first, size, steps = self._rows
        if self.group is not None:
            self.group.set_share(size)
        batch = pack_x_y_sample_weight(*unpack_x_y_sample_weight(arrays))
        return RowBatches(batch, order, first, size, min(most, steps))

    def advance(self, steps: int) -> None:
        super().advance(steps)
        if self._rows is not None:
            self._iterator._advance(steps)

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


def batch_feed(
    x: Any, y: Any, sample_weight: Any, shuffling: Shuffling | None, arity: columns.Arity
) -> Feed:
    if not (hasattr(x, "__iter__") or hasattr(x, "__getitem__")):
        called = " Call it to get a generator." if callable(x) else ""
        raise DTypeError(
            "x must be arrays, a Dataset, a PyDataset or an iterable of batches; got "
            f"{x!r:.60}.{called}"
        )
    for name, value in (("y", y), ("sample_weight", sample_weight)):
        if value is not None:
            raise ArgumentError(
                f"{name} cannot be passed beside a {type(x).__name__}: its batches must be (x, y) "
                "or (x, y, sample_weight)"
            )
    if isinstance(x, PyDataset):
        return PyDatasetFeed(x, arity, shuffling)
    return DatasetFeed(x, arity) if isinstance(x, Dataset) else IterableFeed(x, arity)
