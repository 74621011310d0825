"""Running code on values that stand in for its variables, which are left as they are."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from layerkit.core.context import Observer, context, remove_observer
from layerkit.core.conversion import as_tensor
from layerkit.core.custom_gradient import attach_gradient
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.tree import map_nest
from layerkit.core.variable import Variable
from layerkit.ops.random.seed_generator import global_generator


class StandIns(Observer):
    """Answers this thread's reads of variables, and turns its writes onto copies."""

    def __init__(self, given: dict[Variable, Tensor]) -> None:
        self._given = given
        self._copies: dict[Variable, Variable] = {}

    def observe_read(self, variable: Any, value: Any) -> Tensor | None:
        given = self._given.get(variable)
        if variable not in self._copies:
            return given
        written = self._copies[variable].value
        if given is not None and variable.trainable:  # as a variable's gradient outlasts a write
            attach_gradient([given], [written], lambda _, upstream: upstream)
        return written

    def operands_of_write(self, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        # The global stream is nobody's state. If it stood still, each call would draw the same.
        return tuple(
            self._copy(x) if isinstance(x, Variable) and x is not global_generator.state else x
            for x in inputs
        )

    def _copy(self, variable: Variable) -> Variable:
        if variable not in self._copies:
            self._copies[variable] = Variable(variable.value, trainable=False, name=variable.name)
        return self._copies[variable]


@contextlib.contextmanager
def standing_in(**groups: tuple[Sequence[Variable], Iterable[Any]]) -> Iterator[None]:
    """Each keyword names an argument of the caller's, and gives its variables and their values."""
    given: dict[Variable, Tensor] = {}
    for name, (variables, values) in groups.items():
        if len(values := list(values)) != len(variables):
            raise ArgumentError(f"expected {len(variables)} {name}, got {len(values)}")
        for variable, value in zip(variables, values):
            given[variable] = tensor = as_tensor(value, variable.dtype)
            if tensor.shape != variable.shape:
                raise ShapeError(
                    f"{variable.path} has shape {variable.shape}, but {name} has {tensor.shape} "
                    "in its place"
                )
    if context.recorder is not None:
        context.recorder.refuse("it calls a stateless method")
    stand_ins = StandIns(given)
    context.observers = (stand_ins, *context.observers)  # first, so that it answers for the rest
    try:
        yield
    finally:
        remove_observer(stand_ins)


def values_of(nest: Any) -> Any:
    """The nest with each variable replaced by what it reads as now."""
    return map_nest(lambda x: x.value if isinstance(x, Variable) else x, nest)
