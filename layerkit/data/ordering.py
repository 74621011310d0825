"""Stages that choose elements and their order."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.data.sources import one_after_another
from layerkit.data.stage import (
    FIXED,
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
    """The elements at `start:stop:step`: take, skip and shard.

    Different cuts of one dataset are parts of a split, which must share no element. So the
    shuffles before them keep one order.
    """

    keeps_places = True

    def __init__(self, source: Stage, start: int, stop: int | None, step: int) -> None:
        super().__init__(source)
        self.start, self.stop, self.step = start, stop, step
        if start or stop or step > 1:
            cut = f"shard {start}" if step > 1 else "skip" if start else "take"
            for stage in self._cut_stages():
                stage.cuts |= {cut}

    def _cut_stages(self) -> list[Stage]:
        return self.source.upstream(ends=(Select, Repeat))

    def _for_source(self, run: Run) -> Run:
        if not run.shuffles:
            return run
        split = [stage for stage in self._cut_stages() if _is_split(stage.cuts)]
        before = (each for stage in split for each in stage.upstream(ends=(Repeat,)))
        return run.fixing(each for each in before if each.is_shuffle)

    def count(self) -> int:
        count = self.source.count()
        if self.stop == 0 or (count == INFINITE and self.stop is not None):
            count = self.stop or 0
        return count if count < 0 else len(range(count)[self.start : self.stop : self.step])

    def table(self) -> Table | None:
        return self.source.table()

    def blocks(self, run: Run) -> Blocks:
        passed = 0
        for block in self.source.blocks(self._for_source(run)):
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

        with self.source.read(self._for_source(run), selected) as elements:
            yield from itertools.islice(elements, self.start, self.stop, self.step)


def _is_split(cuts: frozenset[Any]) -> bool:
    return {"take", "skip"} <= cuts or len(cuts - {"take", "skip"}) > 1


class Repeat(UnaryStage):
    keeps_places = True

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


class Seeded(Stage):
    """A stage that draws its own random numbers. A position has its seed and its passes."""

    is_shuffle = True

    def __init__(self, *sources: Stage, seed: int, reshuffle: bool) -> None:
        super().__init__(*sources)
        self.seed, self.reshuffle, self.passes = seed, reshuffle, 0

    def begin_pass(self) -> int:
        self.passes += 1
        return self.passes - 1

    def generators(self, run: Run) -> list[Any]:
        """Two independent ones, for this pass."""
        seed, passes = run.shuffles[self]
        key = () if not self.reshuffle else (0,) if passes == FIXED else (passes, *run.path)
        sequences = (np.random.SeedSequence(seed, spawn_key=(use, *key)) for use in (0, 1))
        return list(map(np.random.default_rng, sequences))


class Shuffle(Seeded):
    """Each new element takes a random place in a buffer, and what was there goes out."""

    keeps_places = True

    def __init__(self, source: Stage, size: int, seed: int, reshuffle: bool) -> None:
        super().__init__(source, seed=seed, reshuffle=reshuffle)
        self.source, self.size = source, size

    def count(self) -> int:
        return self.source.count()

    def table(self) -> Table | None:
        table = self.source.table()
        return None if table is None or table.batched else table

    def blocks(self, run: Run) -> Blocks:
        places, emptying = self.generators(run)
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
        places, emptying = self.generators(run)
        with self.source.read(run) as elements:
            held = list(itertools.islice(elements, self.size))
            for element in elements:
                place = int(places.random() * self.size)
                element, held[place] = held[place], element
                yield element
        for place in emptying.permutation(len(held)).tolist():
            yield held[place]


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
