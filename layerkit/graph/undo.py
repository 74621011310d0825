"""Takes back what a recorded call wrote, so that a device can make the same call."""

from collections.abc import Iterable

from layerkit.core.context import isolated
from layerkit.core.tensor import Tensor
from layerkit.core.variable import Variable


class Undo:
    def __init__(self) -> None:
        self._before: dict[Variable, Tensor] = {}
        # While a value is held, any write moves its variable to other memory, and so shows.
        self._latest: dict[Variable, Tensor] = {}
        self._missed_a_write = False

    def _check(self, variables: Iterable[Variable]) -> None:
        for variable in variables:
            if variable in self._latest and self._latest[variable]._data != variable.value._data:
                self._missed_a_write = True

    def before_write(self, variables: list[Variable]) -> None:
        with isolated():
            self._check(variables)
            self._before.update({v: v.value for v in variables if v not in self._before})

    def after_use(self, variables: list[Variable], is_write: bool) -> None:
        with isolated():
            self._check(() if is_write else variables)
            self._latest.update({variable: variable.value for variable in variables})

    def saw_every_write(self) -> bool:
        """False if, say, a layer built in mid-call drew from a stream that the call uses too."""
        with isolated():
            self._check(self._latest)
        return not self._missed_a_write

    def restore(self) -> None:
        self._latest.clear()
        with isolated():
            while self._before:
                variable, value = self._before.popitem()
                variable.assign(value)
