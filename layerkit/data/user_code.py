"""Runs a user's code so that its random numbers depend only on a seed, the pass and the element.

layerkit's own draws come from a scope that each thread has, so such code may run anywhere. NumPy's
and Python's generators are shared by the threads. They are seeded for the call and put back after
it, so code that uses them runs in the reader's thread, or in a process of its own.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from layerkit.core.context import context
from layerkit.data import generators
from layerkit.data.reach import Reach
from layerkit.data.stage import Pass, Stage
from layerkit.data.workers import this_thread
from layerkit.ops.random import seed_generator as seeding
from layerkit.ops.random.seed_generator import DrawScope, SeedGenerator, mixed

_END = object()


class UserCode:
    """A function or an iterable of the user's, with the seeds for what it draws.

    Args:
        subject: What is called, or read.
        *also: Anything else that its calls use.

    Attributes:
        seeds: One for layerkit's draws, one each for NumPy's and Python's global generators, one
            for each other generator that the code reaches, and the own seed of each shuffle among
            those. Empty until a pass begins.
        passes: How many have begun.
    """

    def __init__(self, subject: Any, *also: Any) -> None:
        self.subject, self._also = subject, also
        self.seeds: tuple[int, ...] = ()
        self.passes = 0
        self._global_seed: object = None
        self._was_seen_to_draw = self._was_seen_to_write = False

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()  # its owner makes another

    @functools.cached_property
    def _reach(self) -> Reach:
        return Reach(self.subject, *self._also)

    @functools.cached_property
    def _shared(self) -> list[Any]:
        """The generators that it reaches which hold their state themselves."""
        return [x for x in self._reach.generators if not isinstance(x, SeedGenerator | Stage)]

    @property
    def may_run_ahead(self) -> bool:
        """Whether other threads may run it. This is known once it has made an element."""
        reach = self._reach
        draws = reach.draws_globally or self._was_seen_to_draw or self._shared
        return not (draws or reach.has_variables or self._was_seen_to_write)

    def seed(self) -> None:
        """Takes seeds, unless it has some that are newer than the last `set_random_seed`."""
        if not self.seeds or self._global_seed is not seeding.global_seed_token():
            self.set_state(Pass(self._new_seeds(), 0))

    def _new_seeds(self) -> tuple[int, ...]:
        own, reach = seeding.pipeline_seed(), self._reach
        if reach.draws_globally:  # so that `np.random.seed` alone makes the program repeat
            shared = list(map(generators.draw_seed, generators.global_generators()))
        else:
            shared = [mixed(own, "numpy"), mixed(own, "python")]
        others = map(_seed_from, reach.generators)
        return own, *shared, *others, *(shuffle.seed for shuffle in self._shuffles())

    def _shuffles(self) -> list[Any]:
        return [each for each in self._reach.generators if isinstance(each, Stage)]

    def get_state(self) -> Pass:
        """The pass that is next."""
        return Pass(self.seeds, self.passes)

    def set_state(self, state: Sequence[Any]) -> None:
        self.seeds, self.passes = tuple(map(int, state[0])), int(state[1])
        self._global_seed = seeding.global_seed_token()
        for shuffle, seed in zip(self._shuffles(), self.seeds[3 + len(self._reach.generators) :]):
            shuffle.seed = seed

    def begin_pass(self) -> Pass:
        if seeding.drawing.scope is not None:  # it is read for one element of another pipeline
            return Pass(self._new_seeds(), 0)
        self.seed()
        self.passes += 1
        return Pass(self.seeds, self.passes - 1)

    def caller(self, current: Pass, path: tuple[int, ...] = ()) -> "Caller":
        """What makes the calls of one pass. `path` tells apart the repetitions within it."""
        return Caller(self, current, path)


def _seed_from(generator: Any) -> int:
    if isinstance(generator, SeedGenerator):
        return seeding.seed_from(generator)
    if isinstance(generator, Stage):
        return generator.begin_pass()
    return generators.draw_seed(generator)


class Caller:
    def __init__(self, code: UserCode, current: Pass, path: tuple[int, ...]) -> None:
        self._code, self._place = code, (current.number, *path)
        found = [*generators.global_generators(), *code._reach.generators]
        self._own, *seeds = current.seeds
        seeds += [mixed(self._own, place) for place in range(len(seeds), len(found))]
        self._seeds = dict(zip(map(id, found), seeds))
        self._is_first = True

    def call(self, index: int, function: Callable[..., Any], *arguments: Any) -> Any:
        """Calls a function with the random numbers of the element at `index`."""
        scope = DrawScope(self._own, self._seeds, (*self._place, index))
        return self._run(scope, {}, function, arguments)

    def items(self, make: Callable[[], Iterable[Any]]) -> Iterator[Any]:
        """The items of `make()`, whose draws go on from each to the next, and from no other."""
        scope, states = DrawScope(self._own, self._seeds, self._place), dict[int, Any]()
        iterator = None

        def advance() -> Any:
            nonlocal iterator
            iterator = iter(make()) if iterator is None else iterator
            return next(iterator, _END)

        while (item := self._run(scope, states, advance, (), resumes=True)) is not _END:
            yield item

    def _generators(self) -> list[Any]:
        code, reach = self._code, self._code._reach
        if this_thread.is_worker:
            return []
        may_draw = reach.draws_globally or reach.has_libraries or code._was_seen_to_draw
        if may_draw or self._is_first:
            return [*generators.global_generators(), *code._shared]
        return code._shared

    def _run(
        self,
        scope: DrawScope,
        states: dict[int, Any],
        function: Callable[..., Any],
        arguments: tuple[Any, ...],
        resumes: bool = False,
    ) -> Any:
        code, used = self._code, self._generators()
        outside = list(map(generators.get_state, used))
        outer = seeding.drawing.scope, context.observers
        try:
            for each in used:
                if id(each) in states:
                    generators.set_state(each, states[id(each)])
                else:
                    generators.set_seed(each, mixed(self._seeds[id(each)], *scope.place))
            # The first call shows what the code does through the libraries that it calls.
            is_watched = self._is_first and not (
                code._reach.draws_globally or code._was_seen_to_draw
            )
            before = list(map(generators.get_state, used[:2])) if is_watched else []
            self._is_first = False
            seeding.drawing.scope, context.observers = scope, (*outer[1], scope)
            result = function(*arguments)
            for each, state in zip(used, before):
                code._was_seen_to_draw |= not generators.same_state(
                    state, generators.get_state(each)
                )
            if resumes:
                states.update({id(each): generators.get_state(each) for each in used})
            return result
        finally:
            seeding.drawing.scope, context.observers = outer
            code._was_seen_to_write |= scope.saw_write
            for each, state in zip(used, outside):
                generators.set_state(each, state)
