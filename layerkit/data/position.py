"""How far a pipeline's shuffles and random numbers have gone, as a list of numbers.

It has each shuffle's seed and passes. If a user's code has seeds, -1 follows, and for each piece of
code its passes, the number of its seeds, and those.
"""

import itertools
from collections.abc import Sequence
from typing import Any

from layerkit.core.errors import CheckpointError
from layerkit.data.stage import Pass, Run, Stage
from layerkit.ops.random.seed_generator import drawing

_CODE_FOLLOWS = -1
_WAY_OUT = "build the pipeline as it was"


def _shuffles_of(stage: Stage) -> list[Any]:
    return [each for each in stage.upstream() if each.is_shuffle]


def begin_pass(stage: Stage) -> Run:
    scope = drawing.scope

    def number(shuffle: Any) -> int:
        # A pass that is made for an element of another pipeline depends on that element alone.
        if scope is not None and scope.has_seed_for(shuffle):
            return scope.next_seed(shuffle)
        return int(shuffle.begin_pass())

    shuffles = {each: (each.seed, number(each)) for each in _shuffles_of(stage)}
    return Run(shuffles, {code: code.begin_pass() for code in stage.user_code()})


def next_pass(stage: Stage) -> Run:
    """The pass that would begin now."""
    shuffles = {each: (each.seed, each.passes) for each in _shuffles_of(stage)}
    return Run(shuffles, {code: code.get_state() for code in stage.user_code()})


def as_numbers(run: Run) -> list[int]:
    numbers = [number for pair in run.shuffles.values() for number in pair]
    if any(each.seeds for each in run.draws.values()):
        numbers.append(_CODE_FOLLOWS)
        for seeds, passes in run.draws.values():
            numbers += [passes, len(seeds), *seeds]
    return numbers


def set_next_pass(stage: Stage, state: Sequence[int]) -> None:
    """Makes the pass that `as_numbers` described the next one."""
    numbers = map(int, state)
    pairs = list(itertools.takewhile(lambda number: number != _CODE_FOLLOWS, numbers))
    draws = [
        Pass(tuple(itertools.islice(numbers, max(next(numbers, 0), 0))), passes)
        for passes in numbers
    ]
    shuffles, codes = _shuffles_of(stage), stage.user_code()
    if len(pairs) != 2 * len(shuffles):
        raise CheckpointError(
            f"the saved dataset had {len(pairs) // 2} shuffles, and this one has {len(shuffles)}: "
            f"{_WAY_OUT}"
        )
    for shuffle, seed, passes in zip(shuffles, pairs[::2], pairs[1::2]):
        shuffle.seed, shuffle.passes = seed, passes
    for code, saved in zip(codes, draws):  # a map may have come or gone, and the order still holds
        code.set_state(saved)
