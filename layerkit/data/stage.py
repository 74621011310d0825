"""The stages of a pipeline, and the two ways of reading one.

Any stage can give its elements one by one. A stage that only picks and groups the rows of some
arrays can instead give row numbers, many at a time, and so leave a single gather to the reader.
Both ways give the same elements in the same order.
"""

import contextlib
import copy
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from layerkit.core.pickling import Picklable
from layerkit.core.tree import map_nest
from layerkit.data.elements import gather, with_string_tensors
from layerkit.ops.strings.string_tensor import uses_string_tensors

INFINITE: int = -1
UNKNOWN: int = -2

# Says whether the reader needs the element at an index. A stage may give SKIPPED for one that it
# does not, so that skipping, sharding and resuming do not load what they pass over.
Wanted: TypeAlias = Callable[[int], bool]
SKIPPED: Any = object()

Elements: TypeAlias = Generator[Any, None, None]
# Each block has the row numbers of consecutive elements: one each, or a batch of them each.
Blocks: TypeAlias = Iterator[NDArray[Any]]


def everything(index: int) -> bool:
    return True


class Failure(NamedTuple):
    """Stands in the place of an element that could not be made, upstream of `ignore_errors`."""

    error: Exception


class Pass(NamedTuple):
    """All that decides the random numbers of a user's function in one pass."""

    seeds: tuple[int, ...]
    number: int


FIXED = -1  # in place of a shuffle's pass: the order of its first, however it is repeated


class Run(NamedTuple):
    """All that decides the order and the random numbers of one pass, which can be made again."""

    shuffles: dict[Any, tuple[int, int]]  # for each shuffle, its seed and the passes before this
    draws: dict[Any, Pass]  # for each UserCode
    path: tuple[int, ...] = ()  # which repetition this is, of each repeat downstream
    on_error: Callable[[Exception], None] | None = None  # is told of each element that is left out
    keeps_failures: bool = False  # whether the reader wants a Failure in the place of each

    def within(self, repetition: int) -> "Run":
        return self._replace(path=(*self.path, repetition))

    def first(self) -> "Run":
        shuffles = {stage: (seed, min(n, 0)) for stage, (seed, n) in self.shuffles.items()}
        draws = {code: Pass(seeds, 0) for code, (seeds, _) in self.draws.items()}
        return self._replace(shuffles=shuffles, draws=draws, path=())

    def fixing(self, shuffles: Iterable[Any]) -> "Run":
        fixed = {each: (self.shuffles[each][0], FIXED) for each in shuffles}
        return self._replace(shuffles=self.shuffles | fixed)

    def redrawing(self, codes: Iterable[Any]) -> "Run":
        """The same order with other draws, for code that runs a second time in one pass."""
        again = {
            each: Pass(self.draws[each].seeds, self.draws[each].number + 2**40) for each in codes
        }
        return self._replace(draws=self.draws | again)


class Table(NamedTuple):
    columns: Any  # a nest
    batched: bool

    def element(self, rows: Any) -> Any:
        return map_nest(lambda column: gather(column, rows), self.columns)


class Stage(Picklable):
    is_shuffle = False
    cuts: frozenset[Any] = frozenset()  # the ways in which take, skip and shard have cut it
    gives_batches: bool | None = None  # None if it does whenever its sources do
    keeps_places = False  # whether it passes a Failure on as it would an element
    string_tensors = False  # whether users get its text as string tensors, and not in NumPy
    spec: Any = None  # of its elements, once that is known

    def __init__(self, *sources: "Stage") -> None:
        self.sources = sources
        if uses_string_tensors() or any(source.string_tensors for source in sources):
            self.string_tensors = True

    def shown(self, element: Any) -> Any:
        """An element as users get it. Between stages, text may be in either form."""
        return with_string_tensors(element) if self.string_tensors else element

    def count(self) -> int:
        return UNKNOWN

    def functions(self) -> list[Any]:
        """What it calls of the user's."""
        return []

    def own_code(self) -> list[Any]:
        """A UserCode for each of those."""
        return []

    def user_code(self) -> list[Any]:
        """Every UserCode of the pipeline that ends here, in a fixed order."""
        return list(dict.fromkeys(code for stage in self.upstream() for code in stage.own_code()))

    def begin_pass(self) -> int:
        """For a shuffle: the number of the pass that begins."""
        raise NotImplementedError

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
        if table is None and run.on_error is None:
            return self.elements(run, wanted)
        if table is None:
            elements = self.elements(run._replace(keeps_failures=self.keeps_places), wanted)
            return elements if run.keeps_failures else _without_failures(elements, run)
        each = enumerate(rows for block in self.blocks(run) for rows in block)
        return (table.element(rows) if wanted(index) else SKIPPED for index, rows in each)

    def read(self, run: Run, wanted: Wanted = everything) -> "contextlib.closing[Elements]":
        """The elements, for a `with` block whose end also ends any threads upstream."""
        return contextlib.closing(self.open(run, wanted))

    def upstream(self, ends: tuple[type, ...] = ()) -> list["Stage"]:
        """This stage and all that feed it, each once, in a fixed order, and none beyond `ends`."""
        found, seen = [self], {self}
        for stage in found:
            for source in () if isinstance(stage, ends) else stage.sources:
                if source not in seen:
                    seen.add(source)
                    found.append(source)
        return found


def _without_failures(elements: Elements, run: Run) -> Elements:
    assert run.on_error is not None
    with contextlib.closing(elements):
        for element in elements:
            if type(element) is Failure:
                run.on_error(element.error)
            else:
                yield element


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
