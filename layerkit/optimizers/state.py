"""The part of an optimizer that holds its variables."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from layerkit import initializers, ops
from layerkit.core.context import isolated
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError, ShapeError, StateError
from layerkit.core.tensor import Tensor
from layerkit.core.trackable import Trackable
from layerkit.core.variable import Variable
from layerkit.optimizers.gradients import check_variables


class OptimizerState(Trackable):
    # The model's variables are not edges: saving an optimizer must not save its model.
    _untracked = frozenset({"built", "_indices", "_trainable_variables", "_slots", "_made"})
    _holds_weights = False
    name: str
    built = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "build" in vars(cls):
            cls.build = _as_one_build(cls.build)  # type: ignore[method-assign]

    def _start_state(self) -> None:
        self._trainable_variables: list[Variable] = []
        self._indices: dict[Variable, int] = {}
        self._slots: dict[Variable, dict[str, Variable]] = {}
        self._made: list[Variable] = []  # slots and others, in the order they were made

    def _slot_groups(self) -> list[tuple[str, ...]]:
        """The names of each variable's slots. Keras makes a group for all before the next."""
        return []

    def _first_value(self, variable: Variable, slot: str) -> Tensor | None:
        """None means that this variable needs no such slot."""
        return ops.zeros(variable.shape, variable.dtype)

    def _add_slots(self, variables: Iterable[Variable]) -> None:
        """Takes on these variables, and makes whichever of their slots are missing."""
        variables, before = list(variables), len(self._made)
        check_variables(variables)
        for variable in variables:
            if variable not in self._indices:
                self._indices[variable] = len(self._trainable_variables)
                self._trainable_variables.append(variable)
        with isolated():
            for group in self._slot_groups():
                for variable in variables:
                    for name in group:
                        if name not in self._slots.get(variable, ()):
                            if (value := self._first_value(variable, name)) is not None:
                                self._new_slot(variable, name, value)
        if self.built and len(self._made) > before:
            self._state_grew()

    def _new_slot(self, variable: Variable, name: str, value: Any) -> Variable:
        slots = self._slots.setdefault(variable, {})
        if name in slots:
            name = f"{name}_{len(slots)}"
        label = f"{variable.path.replace('/', '_')}_{name}"
        slot = slots[name] = self.add_variable(
            variable.shape if callable(value) else None, value, variable.dtype, name=label
        )
        return slot

    def _get_variable_index(self, variable: Variable) -> int:
        """The variable's place in the list that `build` got. Keras's subclasses rely on this."""
        if variable not in self._indices:
            raise StateError(f"{self.name} was not built for the variable {variable.path!r}")
        return self._indices[variable]

    def add_variable(
        self,
        shape: Sequence[int] | None,
        initializer: Any = "zeros",
        dtype: Any = None,
        aggregation: str = "none",
        name: str | None = None,
    ) -> Variable:
        """Makes a variable of the optimizer's own. Keep it in an attribute, for checkpoints."""
        if isinstance(initializer, dict):
            initializer = initializers.get(initializer)
        variable = Variable(initializer, shape, dtype, trainable=False, name=name)
        variable.path = f"{self.name}/{variable.name}"
        self._made.append(variable)
        return variable

    def add_variable_from_reference(
        self, reference_variable: Variable, name: str | None = None, initializer: Any = "zeros"
    ) -> Variable:
        """Makes a slot: state for one variable, of its shape and dtype."""
        return self._new_slot(reference_variable, name or "var", initializers.get(initializer))

    def add_optimizer_variables(
        self, trainable_variables: Sequence[Variable], name: Any, initializer: Any = "zeros"
    ) -> Any:
        """A list of one slot for each variable; or, for several names, a tuple of such lists."""
        names = [name] if isinstance(name, str) else list(name)
        starts = (
            initializer if isinstance(initializer, list | tuple) else [initializer] * len(names)
        )
        if len(starts) != len(names):
            raise ArgumentError(f"expected one initializer for each of {names}, got {len(starts)}")
        lists: tuple[list[Variable], ...] = tuple([] for _ in names)
        for variable in trainable_variables:
            for slots, slot_name, start in zip(lists, names, starts):
                slots.append(self.add_variable_from_reference(variable, slot_name, start))
        return lists[0] if isinstance(name, str) else lists

    def build(self, variables: Sequence[Variable]) -> None:
        """Makes the state for these variables. The first `apply` calls it if you have not."""
        self._add_slots(variables)
        self.built = True
        if type(self).build is OptimizerState.build:  # or else the subclass has more to make
            self._state_grew()

    @property
    def variables(self) -> list[Variable]:
        """The optimizer's own variables."""
        return list(self._made)

    def set_weights(self, weights: Sequence[Any]) -> None:
        """Assigns one array to each of `variables`. If any does not fit, none is assigned."""
        targets = self.variables
        if len(weights) != len(targets):
            unbuilt = "" if self.built else " Call build(model.trainable_variables) first."
            raise ArgumentError(
                f"{self.name} has {len(targets)} variables, got {len(weights)} values.{unbuilt}"
            )
        pairs = [
            (target, as_tensor(value, target.dtype)) for target, value in zip(targets, weights)
        ]
        if misfits := [(target, value) for target, value in pairs if target.shape != value.shape]:
            target, value = misfits[0]
            raise ShapeError(f"{target.path} has shape {target.shape}, but got {value.shape}")
        for target, value in pairs:
            target.assign(value)

    def assign(self, variable: Variable, value: Any) -> None:
        """`variable.assign(value)`, as Keras's `update_step` hooks spell it."""
        variable.assign(value)

    def assign_add(self, variable: Variable, value: Any) -> None:
        """`variable.assign_add(value)`"""
        variable.assign_add(value)

    def assign_sub(self, variable: Variable, value: Any) -> None:
        """`variable.assign_sub(value)`"""
        variable.assign_sub(value)


def _as_one_build(build: Callable[..., None]) -> Callable[..., None]:
    """Makes a subclass's `build` run outside tapes and graphs, and lets waiting restores land."""

    @functools.wraps(build)
    def wrapper(self: OptimizerState, *args: Any, **kwargs: Any) -> None:
        with isolated():
            build(self, *args, **kwargs)
        if type(self).build is wrapper:
            self.built = True
            self._state_grew()

    return wrapper
