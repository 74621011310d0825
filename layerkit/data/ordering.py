"""Stages that choose elements and their order."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.core.errors import CheckpointError
from layerkit.data.sources import one_after_another
from layerkit.data.stage import (
    INFINITE,
    UNKNOWN,
    Blocks,
    Elements,
    Run,
    Stage,
    Table,
    UnaryStage,
    Wanted,
)


class Select(UnaryStage):
    """The elements at `start:stop:step`: take, skip and shard."""

    def __init__(self, source: Stage, start: int, stop: int | None, step: int) -> None:
        super().__init__(source)
        self.start, self.stop, self.step = start, stop, step

    def count(self) -> int:
        count = self.source.count()
        if self.stop == 0 or (count == INFINITE and self.stop is not None):
            count = self.stop or 0
        return count if count < 0 else len(range(count)[self.start : self.stop : self.step])

    def table(self) -> Table | None:
        return self.source.table()

    def blocks(self, run: Run) -> Blocks:
        passed = 0
        for block in self.source.blocks(run):
            first = self.start - passed
            stop = None if self.stop is None else self.stop - passed
            yield block[first if first >= 0 else first % self.step : stop : self.step]
            passed += len(block)
            if self.stop is not None and passed >= self.stop:
                return

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        def selected(index: int) -> bool:
            place, between = divmod(index - self.start, self.step)
            within = place >= 0 and (self.stop is None or index < self.stop)
            return within and not between and wanted(place)

        with self.source.read(run, selected) as elements:
            yield from itertools.islice(elements, self.start, self.stop, self.step)


class Repeat(UnaryStage):
    def __init__(self, source: Stage, times: int | None) -> None:
        super().__init__(source)
        self.times = times

    def count(self) -> int:
        count = self.source.count()
        if count == 0 or self.times == 0:
            return 0
        if self.times is None:
            return INFINITE
        return count if count in (INFINITE, UNKNOWN) else count * self.times

    def _runs(self, run: Run) -> Iterable[Run]:
        return map(run.within, itertools.islice(itertools.count(), self.times))

    def table(self) -> Table | None:
        return self.source.table()

    def blocks(self, run: Run) -> Blocks:
        for each in self._runs(run):
            given = 0
            for block in self.source.blocks(each):
                given += len(block)
                yield block
            if not given:
                return

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        parts = ((self.source, each) for each in self._runs(run))
        return one_after_another(parts, wanted, stop=True)


class Shuffle(Stage):
    """Each new element takes a random place in a buffer, and what was there goes out."""

    def __init__(self, source: Stage, size: int, seed: int, reshuffle: bool) -> None:
        super().__init__(source)
        self.source, self.size, self.seed, self.reshuffle = source, size, seed, reshuffle
        self.passes = 0

    def count(self) -> int:
        return self.source.count()

    def _generators(self, run: Run) -> list[Any]:
        """One for places in the buffer, and one for the order in which it is emptied."""
        seed, passes = run.shuffles[self]
        key = (passes, *run.path) if self.reshuffle else ()
        sequences = (np.random.SeedSequence(seed, spawn_key=(use, *key)) for use in (0, 1))
        return list(map(np.random.default_rng, sequences))

    def table(self) -> Table | None:
        table = self.source.table()
        return None if table is None or table.batched else table

    def blocks(self, run: Run) -> Blocks:
        places, emptying = self._generators(run)
        parts, room = [np.empty(0, "int64")], self.size
        for block in self.source.blocks(run):
            if room:
                parts.append(block[:room])
                block, room = block[room:], max(room - len(block), 0)
                parts = parts if room else [np.concatenate(parts)]
            if len(block):
                yield _exchange(parts[0], block, places.random(len(block)) * self.size)
        held = np.concatenate(parts)
        emptying.shuffle(held)
        yield held

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        places, emptying = self._generators(run)
        with self.source.read(run) as elements:
            held = list(itertools.islice(elements, self.size))
            for element in elements:
                place = int(places.random() * self.size)
                element, held[place] = held[place], element
                yield element
        for place in emptying.permutation(len(held)).tolist():
            yield held[place]


def shuffles_of(stage: Stage) -> list[Shuffle]:
    return [each for each in stage.upstream() if isinstance(each, Shuffle)]


def shuffle_state(shuffles: Sequence[Shuffle]) -> list[int]:
    return [number for shuffle in shuffles for number in (shuffle.seed, shuffle.passes)]


def set_shuffle_state(shuffles: Sequence[Shuffle], state: Sequence[int]) -> None:
    if len(state) != 2 * len(shuffles):
        raise CheckpointError(
            f"the saved dataset had {len(state) // 2} shuffles, and this one has {len(shuffles)}: "
            "build the pipeline as it was"
        )
    for shuffle, seed, passes in zip(shuffles, state[::2], state[1::2]):
        shuffle.seed, shuffle.passes = seed, passes


def _exchange(held: NDArray[Any], arriving: NDArray[Any], places: NDArray[Any]) -> NDArray[Any]:
    """Puts each arriving row in its place in `held`, in turn, and gives the rows pushed out."""
    # Sorted by place and then by time, each row pushes out the one before it.
    keys = np.sort(places.astype("int64") * len(arriving) + np.arange(len(arriving)))
    places, times = np.divmod(keys, len(arriving))
    arriving = arriving[times]
    is_first = np.diff(places, prepend=-1) != 0
    leaving = np.empty_like(arriving)
    leaving[times] = np.where(is_first, held[places], np.roll(arriving, 1))
    is_last = np.roll(is_first, -1)
    held[places[is_last]] = arriving[is_last]
    return leaving
