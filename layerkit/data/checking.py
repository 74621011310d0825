"""Stages that pass elements on as they are: checked, without repeats, or without failures."""

import logging
from typing import Any

from layerkit.core.errors import ArgumentError, StateError
from layerkit.core.tree import flatten
from layerkit.data.elements import values_of
from layerkit.data.stage import (
    INFINITE,
    UNKNOWN,
    Elements,
    Run,
    Stage,
    UnaryStage,
    Wanted,
)
from layerkit.ops.strings.string_tensor import as_bytes


class Unique(Stage):
    def elements(self, run: Run, wanted: Wanted) -> Elements:
        seen = set()
        with self.sources[0].read(run) as elements:
            for element in elements:
                if (key := tuple(map(_key, flatten(element)))) not in seen:
                    seen.add(key)
                    yield element


def _key(leaf: Any) -> Any:
    array = values_of(leaf)
    return array.shape, *(as_bytes(array) if array.dtype == object else array).ravel().tolist()


class Counted(UnaryStage):
    """Declares how many elements there are, and raises if there turn out to be more or fewer."""

    def __init__(self, source: Stage, expected: int) -> None:
        super().__init__(source)
        self.expected = expected
        if source.count() not in (UNKNOWN, expected):
            raise ArgumentError(f"expected a cardinality of {expected}, got {source.count()}")

    def count(self) -> int:
        return self.expected

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        given = 0
        with self.source.read(run, wanted) as elements:
            for given, element in enumerate(elements, 1):
                if given > self.expected != INFINITE:
                    raise StateError(f"the dataset has more than its {self.expected} elements")
                yield element
        if given != self.expected:
            expected = "no end" if self.expected == INFINITE else self.expected
            raise StateError(
                f"the dataset ended after {given} elements, but should have {expected}"
            )


class IgnoreErrors(Stage):
    def __init__(self, source: Stage, log: bool) -> None:
        super().__init__(source)
        self.log = log

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        first_errors: list[Exception] = []
        has_given = False

        def note(error: Exception) -> None:
            first_errors[:] = first_errors or [error]
            if self.log:
                logging.getLogger("layerkit").warning("a dataset skipped an element: %s", error)

        with self.sources[0].read(run._replace(on_error=note, keeps_failures=False)) as elements:
            for element in elements:
                has_given = True
                yield element
        if first_errors and not has_given and run.on_error is None:
            raise first_errors[0]  # if nothing works, the fault is the program's and not the data's
