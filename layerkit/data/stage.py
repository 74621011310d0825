"""The stages of a pipeline, and the two ways of reading one.

Any stage can give its elements one by one. A stage that only picks and groups the rows of some
arrays can instead give row numbers, many at a time, and so leave a single gather to the reader.
Both ways give the same elements in the same order.
"""

import contextlib
import copy
from collections.abc import Callable, Generator, Iterator
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from layerkit.core.tree import map_nest
from layerkit.data.elements import gather

INFINITE, UNKNOWN = -1, -2

# Says whether the reader needs the element at an index. A stage may give SKIPPED for one that it
# does not, so that skipping, sharding and resuming do not load what they pass over.
Wanted: TypeAlias = Callable[[int], bool]
SKIPPED: Any = object()

Elements: TypeAlias = Generator[Any, None, None]
# Each block has the row numbers of consecutive elements: one each, or a batch of them each.
Blocks: TypeAlias = Iterator[NDArray[Any]]


def everything(index: int) -> bool:
    return True


class Run(NamedTuple):
    """All that decides the order of one pass, which can therefore be made again."""

    shuffles: dict[Any, tuple[int, int]]  # for each shuffle, its seed and the passes before this
    path: tuple[int, ...] = ()  # which repetition this is, of each repeat downstream

    def within(self, repetition: int) -> "Run":
        return Run(self.shuffles, (*self.path, repetition))

    def first(self) -> "Run":
        return Run({stage: (seed, 0) for stage, (seed, _) in self.shuffles.items()})


class Table(NamedTuple):
    columns: Any  # a nest
    batched: bool

    def element(self, rows: Any) -> Any:
        return map_nest(lambda column: gather(column, rows), self.columns)


class Stage:
    # Whether it draws random numbers or writes variables, and so must not run ahead of the reader.
    stateful = False

    def __init__(self, *sources: "Stage") -> None:
        self.sources = sources

    def count(self) -> int:
        return UNKNOWN

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        raise NotImplementedError

    def table(self) -> Table | None:
        """What `blocks` refers to, or None if this stage cannot give blocks."""
        return None

    def blocks(self, run: Run) -> Blocks:
        raise NotImplementedError

    def shared(self, rank: int, size: int) -> "Stage":
        """The same batches, cut to rows `rank::size` as far upstream as can be."""
        return _Share(self, slice(rank, None, size))

    def open(self, run: Run, wanted: Wanted) -> Elements:
        table = self.table()
        if table is None:
            return self.elements(run, wanted)
        each = enumerate(rows for block in self.blocks(run) for rows in block)
        return (table.element(rows) if wanted(index) else SKIPPED for index, rows in each)

    def read(self, run: Run, wanted: Wanted = everything) -> "contextlib.closing[Elements]":
        """The elements, for a `with` block whose end also ends any threads upstream."""
        return contextlib.closing(self.open(run, wanted))

    def upstream(self) -> list["Stage"]:
        """This stage and all that feed it, each once, in a fixed order."""
        found = [self]
        for stage in found:
            found += [source for source in dict.fromkeys(stage.sources) if source not in found]
        return found


class UnaryStage(Stage):
    """A stage with one source, whose elements it neither joins nor splits."""

    @property
    def source(self) -> Stage:
        return self.sources[0]

    def count(self) -> int:
        return self.source.count()

    def shared(self, rank: int, size: int) -> Stage:
        stage = copy.copy(self)
        stage.sources = (self.source.shared(rank, size),)
        return stage


class _Share(UnaryStage):
    def __init__(self, source: Stage, rows: slice) -> None:
        super().__init__(source)
        self.rows = rows

    def table(self) -> Table | None:
        table = self.source.table()
        return table if table and table.batched else None

    def blocks(self, run: Run) -> Blocks:
        return (block[:, self.rows] for block in self.source.blocks(run))

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        with self.source.read(run, wanted) as batches:
            for batch in batches:
                yield batch if batch is SKIPPED else cut_rows(batch, self.rows)


def cut_rows(batch: Any, rows: slice) -> Any:
    return map_nest(lambda leaf: None if leaf is None else leaf[rows], batch)
