"""Stages whose elements are datasets, or come from datasets that a function makes."""

import collections
import contextlib
import itertools
from collections.abc import Callable, Iterable
from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.tree import map_nest
from layerkit.core.validation import as_int, whole_number
from layerkit.data.closures import bound_now
from layerkit.data.mapping import FlatMap, FunctionStage, call_with
from layerkit.data.sources import Listed
from layerkit.data.stage import SKIPPED, Elements, Run, Stage, Wanted
from layerkit.data.user_code import UserCode

_END = object()
AsDataset = Callable[[Stage], Any]


def _listed(elements: Iterable[Any], like: Stage) -> Stage:
    stage = Listed(list(elements))
    stage.string_tensors = like.string_tensors
    return stage


class Window(Stage):
    """Each leaf of an element is a dataset, of that leaf in some of the source's elements."""

    gives_batches = False

    def __init__(
        self, source: Stage, size: int, shift: int, stride: int, whole: bool, wrap: AsDataset
    ) -> None:
        super().__init__(source)
        self.span, self.shift, self.stride = (size - 1) * stride + 1, shift, stride
        self.whole, self.wrap = whole, wrap

    def count(self) -> int:
        count = self.sources[0].count()
        if count < 0:
            return count
        return len(range(0, count - (self.span - 1) * self.whole, self.shift))

    def _window(self, held: Iterable[Any]) -> Any:
        chosen = itertools.islice(held, 0, None, self.stride)
        return map_nest(lambda *leaves: self.wrap(_listed(leaves, self)), *chosen)

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        held: collections.deque[Any] = collections.deque()
        with self.sources[0].read(run) as elements:
            for index in itertools.count():
                held.extend(itertools.islice(elements, self.span - len(held)))
                if len(held) < (self.span if self.whole else 1):
                    return
                yield self._window(held) if wanted(index) else SKIPPED
                for _ in range(self.shift):
                    if (held.popleft() if held else next(elements, _END)) is _END:
                        return


class Interleave(FlatMap):
    """Takes `block` elements in turn from each of `cycle` datasets, replacing those that end."""

    def __init__(self, source: Stage, function: Any, read: Any, cycle: int, block: int) -> None:
        super().__init__(source, function, read)
        self.cycle, self.block = cycle, block

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        turns: collections.deque[Any] = collections.deque()
        with contextlib.closing(self.inner_passes(run)) as passes:
            try:
                unopened = self.cycle
                while unopened or turns:
                    inner = None if unopened else turns.popleft()
                    unopened -= bool(unopened)
                    if inner is None and (inner := next(passes, None)) is None:
                        unopened = 0
                        continue
                    turns.append(inner)
                    given = 0
                    for element in itertools.islice(inner, self.block):
                        given += 1
                        yield element
                    if given < self.block:
                        turns[-1] = None  # a new dataset takes its next turn
            finally:
                for inner in filter(None, turns):
                    inner.close()


class GroupByWindow(FunctionStage):
    """Collects elements by their key, and gives what a function makes of each full group."""

    gives_batches: bool | None = False

    def __init__(
        self, source: Stage, key: Any, reduce: Any, size: Any, wrap: AsDataset, read: Any
    ) -> None:
        super().__init__(source)
        self.key, self.reduce, self.size, self.wrap, self.read_result = (
            key,
            reduce,
            size,
            wrap,
            read,
        )
        self._code = self._new_code()

    def functions(self) -> list[Any]:
        return [self.key, self.reduce, self.size]

    def _new_code(self) -> UserCode:
        return UserCode(tuple(map(bound_now, self.functions())))

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        call, turns = self.caller(run).call, itertools.count()
        key_of, reduce, size_of = self.code.subject
        groups: dict[int, list[Any]] = {}
        sizes: dict[int, int] = {}

        def begin(key: int) -> Any:
            window = self.wrap(_listed(groups.pop(key), self))
            return self.read_result(reduce(as_tensor(key, "int64"), window))

        def flush(key: int) -> Elements:
            with contextlib.closing(call(next(turns), begin, key)) as inner:
                yield from inner

        with self.sources[0].read(run) as elements:
            for element in elements:
                key = as_int(call(next(turns), call_with, key_of, self.shown(element)), "a key")
                if key not in sizes:
                    size = call(next(turns), size_of, as_tensor(key, "int64"))
                    sizes[key] = whole_number("a window's size", size)
                groups.setdefault(key, []).append(element)
                if len(groups[key]) == sizes[key]:
                    yield from flush(key)
        for key in sorted(groups):
            yield from flush(key)
