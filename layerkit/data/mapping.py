"""Stages that run the user's functions, run ahead of the reader, or remember."""

import contextlib
from collections.abc import Callable, Generator, Iterable
from typing import Any

from layerkit.core.errors import ArgumentError, DTypeError, LayerkitError
from layerkit.core.tree import map_nest
from layerkit.data.batching import stack_elements
from layerkit.data.closures import bound_now
from layerkit.data.elements import as_element, column_of
from layerkit.data.sources import Slices
from layerkit.data.stage import (
    SKIPPED,
    Blocks,
    Elements,
    Failure,
    Run,
    Stage,
    Table,
    UnaryStage,
    Wanted,
)
from layerkit.data.user_code import Caller, UserCode
from layerkit.data.workers import map_in_threads, read_ahead


def call_with(function: Callable[..., Any], element: Any) -> Any:
    """A plain tuple's items are the arguments, as in tf.data."""
    return function(*element) if type(element) is tuple else function(element)


def attempt(run: Run, function: Callable[..., Any], *arguments: Any) -> Any:
    """The function's result; or under `ignore_errors`, a Failure for an error that data causes."""
    if run.on_error is None:
        return function(*arguments)
    try:
        return function(*arguments)
    except (LayerkitError, OSError, ValueError) as error:
        return Failure(error)


class FunctionStage(Stage):
    """A stage that calls a user's function for each element."""

    _code: UserCode | None = None

    def functions(self) -> list[Any]:
        raise NotImplementedError

    @property
    def code(self) -> UserCode:
        """Its `subject` is the function, with its free names bound as they were at first."""
        if self._code is None:  # a pickle keeps only the function
            self._code = self._new_code()
        return self._code

    def _new_code(self) -> UserCode:
        return UserCode(bound_now(self.functions()[0]))

    def own_code(self) -> list[Any]:
        return [self.code]

    def caller(self, run: Run, *more: int) -> Caller:
        return self.code.caller(run.draws[self.code], (*run.path, *more))


class Map(FunctionStage, UnaryStage):
    rank: tuple[int, ...] = ()  # whose share of each batch it is given, if it is given a share
    keeps_places = True

    def __init__(self, source: Stage, function: Callable[..., Any], workers: int) -> None:
        super().__init__(source)
        self.function, self.workers = function, workers
        self._code = UserCode(bound_now(function))

    def functions(self) -> list[Any]:
        return [self.function]

    def shared(self, rank: int, size: int) -> Stage:
        stage: Any = super().shared(rank, size)
        stage.rank = (rank,) if size > 1 else ()
        return stage

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        call, function = self.caller(run, *self.rank).call, self.code.subject

        def apply(numbered: tuple[int, Any]) -> Any:
            index, element = numbered
            if not wanted(index):
                return SKIPPED
            if type(element) is Failure:
                return element
            result = attempt(run, call, index, call_with, function, self.shown(element))
            return result if type(result) is Failure else as_element(result)

        with self.source.read(run, wanted) as elements:
            numbered = enumerate(elements)
            for item in numbered:
                yield apply(item)
                if wanted(item[0]):
                    break
            if self.workers > 1 and _may_run_ahead(self):
                yield from map_in_threads(apply, numbered, self.workers, 2 * self.workers)
            else:
                for item in numbered:
                    yield apply(item)


def _may_run_ahead(stage: Stage) -> bool:
    """Known once an element has come through. If not, results would depend on timing."""
    return all(code.may_run_ahead for code in stage.user_code())


class Prefetch(UnaryStage):
    keeps_places = True

    def __init__(self, source: Stage, size: int) -> None:
        super().__init__(source)
        self.size = size

    def table(self) -> Table | None:
        return self.source.table()  # a gather is quicker than handing it to a thread

    def blocks(self, run: Run) -> Blocks:
        return self.source.blocks(run)

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        with self.source.read(run, wanted) as elements:
            for element in elements:
                yield element
                if element is not SKIPPED:
                    break
            yield from read_ahead(elements, self.size) if _may_run_ahead(self) else elements


class Filter(FunctionStage):
    def __init__(self, source: Stage, predicate: Callable[..., Any], stop: bool) -> None:
        super().__init__(source)
        self.predicate, self.stop = predicate, stop
        self._code = UserCode(bound_now(predicate))

    def functions(self) -> list[Any]:
        return [self.predicate]

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        call, predicate = self.caller(run).call, self.code.subject
        with self.sources[0].read(run) as elements:
            for index, element in enumerate(elements):
                verdict = attempt(run, call, index, call_with, predicate, self.shown(element))
                if verdict is None:
                    raise ArgumentError("the predicate must return True or False, got None")
                if type(verdict) is Failure:
                    yield verdict
                elif verdict:
                    yield element
                elif self.stop:
                    return


class Scan(FunctionStage):
    """A map that also hands a state from each element to the next."""

    def __init__(self, source: Stage, state: Any, function: Callable[..., Any]) -> None:
        super().__init__(source)
        self.state, self.function = state, function
        self._code = self._new_code()

    def functions(self) -> list[Any]:
        return [self.function]

    def count(self) -> int:
        return self.sources[0].count()

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        call, state = self.caller(run).call, self.state
        with self.sources[0].read(run) as elements:
            for index, element in enumerate(elements):
                pair = call(index, self.code.subject, self.shown(state), self.shown(element))
                if not isinstance(pair, tuple | list) or len(pair) != 2:
                    raise DTypeError(f"scan_func must give a state and an element: {pair!r:.60}")
                state = as_element(pair[0])
                yield as_element(pair[1])


class FlatMap(FunctionStage):
    gives_batches = False

    def __init__(
        self, source: Stage, function: Callable[..., Any], read: Callable[[Any], Iterable[Any]]
    ) -> None:
        """`read` begins a pass over what the function gives."""
        super().__init__(source)
        self.function, self.read_result = function, read
        self._code = UserCode(bound_now(function))

    def functions(self) -> list[Any]:
        return [self.function]

    def _inner(self, element: Any, run: Run) -> Any:
        inner: Any = self.read_result(call_with(self.code.subject, self.shown(element)))
        if run.on_error is not None:
            inner._run = inner._run._replace(on_error=run.on_error)
        return inner

    def inner_passes(self, run: Run) -> Generator[Any, None, None]:
        """An iterator over the dataset that each element gives."""
        call = self.caller(run).call
        with self.sources[0].read(run) as elements:
            for index, element in enumerate(elements):
                inner = attempt(run, call, index, self._inner, element, run)
                yield inner if run.on_error is None else _until_failure(inner, run)

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        with contextlib.closing(self.inner_passes(run)) as passes:
            for inner in passes:
                with contextlib.closing(inner):
                    yield from inner


def _until_failure(inner: Any, run: Run) -> Elements:
    if type(inner) is Failure:
        yield inner
        return
    with contextlib.closing(inner):
        while (element := attempt(run, next, inner, SKIPPED)) is not SKIPPED:
            yield element


class Cache(Stage):
    """Keeps the first whole pass: as columns if it can, so that later passes are gathers."""

    def __init__(self, source: Stage) -> None:
        super().__init__(source)
        self.source = source
        self.packed: Slices | None = None
        self.kept: list[Any] | None = None

    def count(self) -> int:
        return (self.packed or self.source).count() if self.kept is None else len(self.kept)

    def table(self) -> Table | None:
        return (self.packed or self.source).table()

    def blocks(self, run: Run) -> Blocks:
        return (self.packed or self.source).blocks(run.first())

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        if self.kept is not None:
            yield from self.kept
            return
        kept = []
        with self.source.read(run.first()) as elements:
            for element in elements:
                kept.append(element)
                yield element
        try:
            self.packed = Slices(map_nest(column_of, stack_elements(kept or [None])))
        except ArgumentError:  # they differ in shape, or there are none
            self.kept = kept
