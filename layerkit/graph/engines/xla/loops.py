"""Rolls the steps of a recurrence back into one scan.

A recording has every pass of a Python loop, such as that of an RNN over a user's cell. XLA would
compile each, which for a long sequence takes minutes.
"""

import bisect
import collections
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from layerkit.graph.engines.xla.values import Row, Values
from layerkit.graph.ir import Node, Value

_FEWEST_PASSES = 8
_MOST_PERIODS_TRIED = 16  # how often the rarest product may be in a loop's body


class Call(NamedTuple):
    """A node as a pure function from the arrays of `inputs` to those of `outputs`."""

    node: Node
    inputs: list[Value]
    outputs: list[Value]
    function: Callable[..., list[Array]]

    def run(self, values: Values, has_loops: bool) -> None:
        if has_loops and self.outputs and values.regroup(self.node, self.inputs, self.outputs[0]):
            return
        values.update(zip(self.outputs, self.function(*[values[x] for x in self.inputs])))


Column = tuple[Value, ...]  # what one input or output of a call is, in each pass


class Loop:
    """Passes of the same calls. The first is the scan's body, and its values stand for all."""

    def __init__(self, passes: list[list[Call]]) -> None:
        self._passes = passes
        made = [zip(*[call.outputs for call in calls]) for calls in zip(*passes)]
        self._made: dict[Value, Column] = {each[0]: each for some in made for each in some}
        self._inputs = [list(zip(*[call.inputs for call in calls])) for calls in zip(*passes)]
        self._scanned: list[Column] = []
        # For what an earlier pass made: how many passes ago, and the body's value for it.
        self._carried: dict[Column, tuple[int, Value]] = {}
        self._kept: list[Column] = []  # wanted after the loop from every pass
        self._final: list[Column] = []  # or from the last alone

    def sort_inputs(self, state: set[Value]) -> bool:
        """Finds where each input comes from, and says whether the passes are a recurrence."""
        in_body = {value: first for first, column in self._made.items() for value in column}
        for column in dict.fromkeys(itertools.chain.from_iterable(self._inputs)):
            lag = next((at for at, value in enumerate(column) if value in in_body), None)
            if lag is None and len(set(column)) > 1:
                if not state.isdisjoint(column):  # a stack of layers, each with its own weights
                    return False
                self._scanned.append(column)
            elif lag is not None:
                first = in_body[column[lag]]
                if column[lag:] != self._made[first][: len(column) - lag]:
                    return False
                if lag:
                    self._carried[column] = lag, first
        return bool(self._carried) and any(call.node.op.flops for call in self._passes[0])

    def sort_outputs(self, is_wanted: Callable[[Value], bool]) -> None:
        for column in self._made.values():
            if any(map(is_wanted, column[:-1])):
                self._kept.append(column)
            elif is_wanted(column[-1]):
                self._final.append(column)

    def run(self, values: Values) -> None:
        def body(carry: Any, rows: list[Array]) -> tuple[Any, list[Array]]:
            given = dict(zip(self._scanned, rows))
            given.update((column, earlier[0]) for column, earlier in zip(self._carried, carry[0]))
            own: dict[Value, Array] = {}

            def array(column: Column) -> Array:
                if column in given:
                    return given[column]
                return own[column[0]] if column[0] in own else values[column[0]]

            for call, columns in zip(self._passes[0], self._inputs):
                own.update(zip(call.outputs, call.function(*map(array, columns))))
            firsts = [first for _, first in self._carried.values()]
            carried = [[*earlier[1:], own[first]] for earlier, first in zip(carry[0], firsts)]
            final, kept = (
                [own[column[0]] for column in each] for each in (self._final, self._kept)
            )
            return (carried, final), kept

        carried = [[values[x] for x in column[:lag]] for column, (lag, _) in self._carried.items()]
        final = [jnp.zeros(column[0].spec.shape, column[0].spec.dtype) for column in self._final]
        scanned = [values.stacked(column) for column in self._scanned]
        (_, final), stacks = lax.scan(body, (carried, final), scanned, len(self._passes))
        values.update(zip([column[-1] for column in self._final], final))
        for column, stack in zip(self._kept, stacks):
            values.update((value, Row(stack, place)) for place, value in enumerate(column))


def _repeats(calls: list[Call]) -> Iterator[tuple[int, int, int]]:
    """The start, the period and the number of passes of each run of alike calls that repeats."""
    numbers: dict[Any, int] = {}
    kinds, places = [], collections.defaultdict(list)
    for at, call in enumerate(calls):
        specs = [(x.spec.shape, x.spec.dtype) for x in call.inputs]
        kinds.append(numbers.setdefault((call.node.op, call.node.attributes, *specs), len(numbers)))
        if call.node.op.flops:
            places[kinds[-1]].append(at)

    def matches(start: int, period: int, step: int, end: int) -> int:
        """How many calls from `start` on are like the one a period later."""
        return next(
            (abs(at - start) for at in range(start, end, step) if kinds[at] != kinds[at + period]),
            abs(end - start),
        )

    done = 0
    for at, kind in enumerate(kinds):
        later = bisect.bisect(places[kind], at) if at >= done else len(places[kind])
        for period in [each - at for each in places[kind][later : later + _MOST_PERIODS_TRIED]]:
            start = at - matches(at - 1, period, -1, done - 1)
            passes = (at - start + matches(at, period, 1, len(kinds) - period)) // period + 1
            if passes >= _FEWEST_PASSES:
                yield start, period, passes
                done = start + passes * period
                break


def _as_loop(calls: list[Call], period: int, state: set[Value]) -> tuple[int, int, Loop] | None:
    """A loop over the calls from one place to another. The first and last passes may differ."""
    passes = [calls[at : at + period] for at in range(0, len(calls), period)]
    for first, end in itertools.product(range(3), (len(passes), len(passes) - 1)):
        loop = Loop(passes[first:end])
        if loop.sort_inputs(state):
            return first * period, end * period, loop
    return None


def roll_loops(calls: list[Call], state: set[Value], results: set[Value]) -> list[Call | Loop]:
    """The same work, with loops. `state` are the variables' first values."""
    last_use = {x: at for at, call in enumerate(calls) for x in call.inputs}
    last_use.update(dict.fromkeys(results, len(calls)))
    steps: list[Call | Loop] = []
    done = 0
    for start, period, passes in _repeats(calls):
        if found := _as_loop(calls[start : start + period * passes], period, state):
            first, end, loop = found
            steps += [*calls[done : start + first], loop]
            done = start + end
            loop.sort_outputs(lambda value, done=done: last_use.get(value, 0) >= done)  # type: ignore[misc]
    return [*steps, *calls[done:]]
