"""Stages that choose among datasets or elements, by chance or as they are told."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError, OutOfRangeError
from layerkit.core.validation import as_int
from layerkit.data.ordering import Seeded
from layerkit.data.stage import INFINITE, UNKNOWN, Elements, Run, Stage, Wanted

_END = object()


def as_weights(weights: Any, what: str, count: int | None = None) -> NDArray[Any]:
    array = np.array(as_tensor(weights, "float64"))
    is_vector = array.ndim == 1 and count in (None, len(array))
    if not (is_vector and np.isfinite(array).all() and (array >= 0).all() and array.any()):
        raise ArgumentError(
            f"{what} must be {count or 'some'} numbers, none negative and not all 0; got {array}"
        )
    return array


def _streams(stack: contextlib.ExitStack, sources: Sequence[Stage], run: Run) -> list[Elements]:
    """Each has a pass of its own, even if two come from one dataset."""
    return [stack.enter_context(each.read(run.within(i))) for i, each in enumerate(sources)]


class RandomNumbers(Seeded):
    def count(self) -> int:
        return INFINITE

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        generator = self.generators(run)[0]
        while True:
            yield as_tensor(generator.integers(2**32), "int64")


class Sample(Seeded):
    """Takes each element from a source drawn by weight. The weights may be a last source."""

    def __init__(
        self, sources: Sequence[Stage], weights: Any, stop: bool, seed: int, redraw: bool
    ) -> None:
        is_source = isinstance(weights, Stage)
        super().__init__(*sources, *[weights] * is_source, seed=seed, reshuffle=redraw)
        self.weights = None if is_source else as_weights(weights, "weights", len(sources))
        self.stop = stop

    def count(self) -> int:
        if self.weights is None:
            return UNKNOWN
        counts = [each.count() for each, weight in zip(self.sources, self.weights) if weight]
        if self.stop:
            return INFINITE if set(counts) == {INFINITE} else UNKNOWN
        return INFINITE if INFINITE in counts else UNKNOWN

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        generator = self.generators(run)[0]
        with contextlib.ExitStack() as stack:
            streams = _streams(stack, self.sources, run)
            each: Iterator[Any] = itertools.repeat(self.weights)
            if self.weights is None:
                each = (as_weights(x, "weights", len(streams)) for x in streams.pop())
            is_open = np.ones(len(streams))
            for weights in each:
                if not (bounds := np.cumsum(weights * is_open))[-1]:
                    return
                choice = int(bounds.searchsorted(generator.random() * bounds[-1], "right"))
                if (element := next(streams[choice], _END)) is not _END:
                    yield element
                elif self.stop:
                    return
                else:
                    is_open[choice] = 0


class Choose(Stage):
    """The last source says from which of the others each element comes."""

    def __init__(self, sources: Sequence[Stage], choices: Stage, stop: bool) -> None:
        super().__init__(*sources, choices)
        self.stop = stop

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        with contextlib.ExitStack() as stack:
            *streams, choices = _streams(stack, self.sources, run)
            ended = set()
            for choice in choices:
                if not 0 <= (index := as_int(choice, "a choice")) < len(streams):
                    raise OutOfRangeError(f"a choice must be in [0, {len(streams)}), got {index}")
                if (element := next(streams[index], _END)) is not _END:
                    yield element
                    continue
                ended.add(index)
                if self.stop or len(ended) == len(streams):
                    return


class Resample(Seeded):
    """Drops pairs of a class and an element at random, until the classes have the wanted shares."""

    def __init__(self, source: Stage, target: Any, initial: Any, seed: int) -> None:
        super().__init__(source, seed=seed, reshuffle=True)
        self.target = as_weights(target, "target_dist")
        classes = len(self.target)
        self.initial = None if initial is None else as_weights(initial, "initial_dist", classes)

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        generator, seen = self.generators(run)[0], np.full(len(self.target), 10.0)
        with self.sources[0].read(run) as pairs:
            for pair in pairs:
                if not 0 <= (label := as_int(pair[0], "a class")) < len(seen):
                    raise OutOfRangeError(f"a class must be in [0, {len(seen)}), got {label}")
                seen[label] += 1
                shares = seen if self.initial is None else self.initial
                lack = np.divide(self.target, shares, np.zeros(len(seen)), where=shares > 0)
                if generator.random() * lack.max() < lack[label]:
                    yield pair
