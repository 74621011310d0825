"""Stages that start a pipeline, or join several."""

import contextlib
import itertools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.pickling import Picklable, note_moved_names
from layerkit.core.tree import flatten, pack_like
from layerkit.data.stage import (
    INFINITE,
    SKIPPED,
    UNKNOWN,
    Blocks,
    Elements,
    Failure,
    Run,
    Stage,
    Table,
    Wanted,
)
from layerkit.data.user_code import UserCode

_BLOCK_ROWS = 2**16


class Slices(Stage):
    """The rows of a nest of columns."""

    def __init__(self, columns: Any, rows: int | None = None) -> None:
        super().__init__()
        self.columns = columns
        self.rows = _common_length(columns) if rows is None else rows

    def count(self) -> int:
        return self.rows

    def table(self) -> Table:
        return Table(self.columns, batched=False)

    def blocks(self, run: Run) -> Blocks:
        for start in range(0, self.rows, _BLOCK_ROWS):
            yield np.arange(start, min(start + _BLOCK_ROWS, self.rows), dtype="int64")


def _common_length(columns: Any) -> int:
    shapes = [tuple(column.shape) for column in flatten(columns) if column is not None]
    if not all(shapes) or not shapes:
        raise ShapeError("from_tensor_slices cuts arrays into rows, and a single value has none")
    if len({shape[0] for shape in shapes}) > 1:
        raise ShapeError(
            f"from_tensor_slices needs as many rows in each array, got shapes "
            f"{', '.join(map(str, shapes))}"
        )
    return int(shapes[0][0])


class Progression(Picklable):
    """A column of evenly spaced numbers that takes no memory."""

    def __init__(self, numbers: range, dtype: str) -> None:
        self.start, self.step, self.dtype = numbers.start, numbers.step, dtype
        self.shape = (len(numbers),)

    def __getitem__(self, rows: Any) -> Any:
        return np.asarray(self.start + self.step * rows, self.dtype)


class Listed(Stage):
    """Elements that are at hand."""

    def __init__(self, items: list[Any]) -> None:
        super().__init__()
        self.items = items

    def count(self) -> int:
        return len(self.items)

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        yield from self.items


class Generated(Stage):
    """Whatever a function's iterable gives, afresh for each pass."""

    _code: UserCode | None = None

    def __init__(
        self, make: Callable[[], Iterable[Any]], convert: Callable[[Any], Any], length: int
    ) -> None:
        super().__init__()
        self.make, self.convert, self.length = make, convert, length

    def count(self) -> int:
        return self.length

    def functions(self) -> list[Any]:
        return [self.make]

    def own_code(self) -> list[Any]:
        self._code = self._code or UserCode(self.make)
        return [self._code]

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        [code] = self.own_code()
        for index, item in enumerate(code.caller(run.draws[code], run.path).items(self.make)):
            yield self.convert(item) if wanted(index) else SKIPPED


def zipped(stages: Any) -> Stage:
    sources = flatten(stages)
    if not sources:
        raise ArgumentError("zip needs at least one dataset")
    if all(type(source) is Slices for source in sources):
        columns = pack_like(stages, [source.columns for source in sources])
        stage = Slices(columns, min(source.rows for source in sources))
        stage.string_tensors = any(source.string_tensors for source in sources)
        return stage
    return Zip(stages)


class Zip(Stage):
    keeps_places = True

    def __init__(self, stages: Any) -> None:
        super().__init__(*flatten(stages))
        self.outline = stages

    def count(self) -> int:
        counts = [source.count() for source in self.sources]
        if UNKNOWN in counts:
            return UNKNOWN
        return min((count for count in counts if count != INFINITE), default=INFINITE)

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        with contextlib.ExitStack() as stack:
            streams = []
            for source in self.sources:
                # A source that left out what failed would pair the rest with the wrong partners.
                is_aligned = run.on_error is None or all(
                    each.keeps_places or not each.sources for each in source.upstream()
                )
                own = run if is_aligned else run._replace(on_error=None)
                streams.append(stack.enter_context(source.read(own, wanted)))
                run = run.redrawing(source.user_code())  # for two views of one dataset
            for index, items in enumerate(zip(*streams)):
                if run.on_error and (failures := [x for x in items if type(x) is Failure]):
                    yield failures[0]
                    continue
                yield pack_like(self.outline, items) if wanted(index) else SKIPPED


def one_after_another(parts: Iterable[tuple[Stage, Run]], wanted: Wanted, stop: bool) -> Elements:
    """With `stop`, an empty part is the last: an endless repeat of nothing must end."""
    given = 0
    for source, run in parts:
        start = given
        with source.read(run, _shifted(wanted, start)) as elements:
            for element in elements:
                given += 1
                yield element
        if stop and given == start:
            return


def _shifted(wanted: Wanted, start: int) -> Wanted:
    return lambda index: wanted(start + index)


class Concatenate(Stage):
    keeps_places = True

    def count(self) -> int:
        counts = [source.count() for source in self.sources]
        return INFINITE if INFINITE in counts else UNKNOWN if UNKNOWN in counts else sum(counts)

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        runs = map(run.within, itertools.count())
        return one_after_another(zip(self.sources, runs), wanted, stop=False)


note_moved_names(__name__, "_Zip")
