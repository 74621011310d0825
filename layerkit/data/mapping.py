"""Stages that run the user's functions, run ahead of the reader, or remember."""

import contextlib
import functools
import random
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from layerkit.core.context import Observer, observed_by
from layerkit.core.errors import ArgumentError
from layerkit.core.tree import map_nest
from layerkit.data.batching import stack_elements
from layerkit.data.elements import as_element, values_of
from layerkit.data.sources import Slices
from layerkit.data.stage import SKIPPED, Blocks, Elements, Run, Stage, Table, UnaryStage, Wanted
from layerkit.data.workers import map_in_threads, read_ahead


def call_with(function: Callable[..., Any], element: Any) -> Any:
    """A plain tuple's items are the arguments, as in tf.data."""
    return function(*element) if type(element) is tuple else function(element)


class _WriteWatch(Observer):
    saw_write = False

    def observe(self, op: Any, inputs: Any, attributes: Any, result: Any) -> None:
        self.saw_write |= op.writes


def _global_generators() -> Any:
    _, key, *position = np.random.get_state()
    return random.getstate(), np.asarray(key).tobytes(), position


@contextlib.contextmanager
def _watching_for_state(stage: Stage) -> Iterator[None]:
    before = _global_generators()
    with observed_by(watch := _WriteWatch()):
        yield
    stage.stateful |= watch.saw_write or _global_generators() != before


class Map(UnaryStage):
    def __init__(self, source: Stage, function: Callable[..., Any], workers: int) -> None:
        super().__init__(source)
        self.function, self.workers = function, workers

    def _apply(self, wanted: Wanted, numbered: tuple[int, Any]) -> Any:
        index, element = numbered
        return as_element(call_with(self.function, element)) if wanted(index) else SKIPPED

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        apply = functools.partial(self._apply, wanted)
        with self.source.read(run, wanted) as elements:
            numbered = enumerate(elements)
            for item in numbered:
                if not wanted(item[0]):
                    yield SKIPPED
                    continue
                with _watching_for_state(self):
                    first = apply(item)
                yield first
                break
            if self.workers > 1 and _may_run_ahead(self):
                yield from map_in_threads(apply, numbered, self.workers, 2 * self.workers)
            else:
                for item in numbered:
                    yield apply(item)


def _may_run_ahead(stage: Stage) -> bool:
    """Known once an element has come through. If not, results would depend on timing."""
    return not any(each.stateful for each in stage.upstream())


class Prefetch(UnaryStage):
    def __init__(self, source: Stage, size: int) -> None:
        super().__init__(source)
        self.size = size

    def table(self) -> Table | None:
        return self.source.table()  # a gather is quicker than handing it to a thread

    def blocks(self, run: Run) -> Blocks:
        return self.source.blocks(run)

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        with self.source.read(run, wanted) as elements:
            first: list[Any] = []
            with _watching_for_state(self):  # generators and filters upstream do not watch
                for element in elements:
                    first.append(element)
                    if element is not SKIPPED:
                        break
            yield from first
            yield from read_ahead(elements, self.size) if _may_run_ahead(self) else elements


class Filter(Stage):
    def __init__(self, source: Stage, predicate: Callable[..., Any], stop: bool) -> None:
        super().__init__(source)
        self.predicate, self.stop = predicate, stop

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        with self.sources[0].read(run) as elements:
            for element in elements:
                verdict = call_with(self.predicate, element)
                if verdict is None:
                    raise ArgumentError("the predicate must return True or False, got None")
                if verdict:
                    yield element
                elif self.stop:
                    return


class FlatMap(Stage):
    def __init__(self, source: Stage, function: Callable[[Any], Any]) -> None:
        super().__init__(source)
        self.function = function

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        with self.sources[0].read(run) as elements:
            for element in elements:
                with contextlib.closing(iter(self.function(element))) as inner:
                    yield from inner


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
            self.packed = Slices(map_nest(values_of, stack_elements(kept or [None])))
        except ArgumentError:  # they differ in shape, or there are none
            self.kept = kept
