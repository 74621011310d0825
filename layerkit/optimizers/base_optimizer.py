"""The part of an optimizer that holds its variables."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from layerkit import ops
from layerkit.core.context import isolated
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError, ShapeError, StateError
from layerkit.core.pickling import fill_record, flatten_record
from layerkit.core.serialization import Configurable, resolve
from layerkit.core.tensor import Tensor
from layerkit.core.trackable import Kind, Trackable, state_grew
from layerkit.core.variable import Variable
from layerkit.optimizers.exclusions import restore_exclusions, saved_exclusions
from layerkit.optimizers.gradients import check_variables
from layerkit.optimizers.state import SAVED_FIELDS, OptimizerState
from layerkit.optimizers.weight_copies import current_checksums, follow_replaced_weights, note_pause


class VariableList(list[Variable]):
    """Keras 2's `optimizer.variables` was a method, so this list can also be called."""

    def __call__(self) -> "VariableList":
        return self


class BaseOptimizer(Trackable, Configurable):
    _lk_untracked = frozenset({"built", "_lk_optimizer", "_trainable_variables"})
    _lk_kind = Kind.OPTIMIZER
    _lk_optimizer: OptimizerState
    _trainable_variables: list[Variable]
    name: str
    built = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "build" in vars(cls):
            cls.build = _as_one_build(cls.build)  # type: ignore[method-assign]

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        optimizer = super().__new__(cls, *args, **kwargs)
        vars(optimizer)["_lk_optimizer"] = OptimizerState()
        return optimizer

    def _lk_save(self) -> dict[str, Any]:
        return flatten_record(super()._lk_save(), "optimizer", SAVED_FIELDS)

    def _lk_load(self, state: dict[str, Any]) -> None:
        self._lk_optimizer = fill_record(OptimizerState(), state, SAVED_FIELDS)
        super()._lk_load(state)

    def _lk_slot_groups(self) -> list[tuple[str, ...]]:
        """The names of each variable's slots. Keras makes a group for all before the next."""
        return []

    def _lk_copy_names(self) -> tuple[str, ...]:
        """The names of the slots that start as their variable, and stay near it."""
        return ()

    def get_checkpoint_state(self) -> Any:
        """What is spared from weight decay, and checksums of any moving averages."""
        state = saved_exclusions(self._lk_optimizer)
        if checksums := current_checksums(self._lk_optimizer, self._lk_copy_names()):
            state["checksums"] = sorted(checksums)
        return state or None

    def set_checkpoint_state(self, state: Any) -> None:
        """Takes what `get_checkpoint_state` gave."""
        if isinstance(state, dict):
            restore_exclusions(self._lk_optimizer, state)
            self._lk_optimizer.checksums.update(map(tuple, state.get("checksums", ())))

    def _lk_pause(self) -> None:
        """Training stops here for now, and the weights may be replaced."""
        note_pause(self._lk_optimizer, self._lk_copy_names())

    def _lk_go_on(self) -> None:
        """Training goes on, perhaps from other weights."""
        follow_replaced_weights(self._lk_optimizer, self._lk_copy_names())

    def _lk_first_value(self, variable: Variable, slot: str) -> Tensor | None:
        """None means that this variable needs no such slot."""
        return ops.zeros(variable.shape, variable.dtype)

    def _get_variable_index(self, variable: Variable) -> int:
        """The variable's place in the list that `build` got. Keras's subclasses rely on this."""
        if variable not in self._lk_optimizer.indices:
            raise StateError(f"{self.name} was not built for the variable {variable.path!r}")
        return self._lk_optimizer.indices[variable]

    def add_variable(
        self,
        shape: Sequence[int] | None,
        initializer: Any = "zeros",
        dtype: Any = None,
        aggregation: str = "none",
        name: str | None = None,
    ) -> Variable:
        """Makes a variable of the optimizer's own. Keep it in an attribute, for checkpoints.

        Args:
            shape: Its sizes.
            initializer: An initializer or its name, for the first value.
            dtype: By default, floatx.
            aggregation: Accepted for Keras scripts. It concerns TensorFlow's replicas.
            name: A name for display.
        """
        if isinstance(initializer, dict):
            initializer = resolve(initializer, "initializers")
        variable = Variable(initializer, shape, dtype, trainable=False, name=name)
        variable.path = f"{self.name}/{variable.name}"
        self._lk_optimizer.made.append(variable)
        return variable

    def add_variable_from_reference(
        self, reference_variable: Variable, name: str | None = None, initializer: Any = "zeros"
    ) -> Variable:
        """Makes a slot: state for one variable, of its shape and dtype.

        Args:
            reference_variable: The variable that the slot belongs to.
            name: The slot's name, such as "momentum".
            initializer: An initializer or its name, for the first value.
        """
        return _new_slot(
            self, reference_variable, name or "var", resolve(initializer, "initializers")
        )

    def add_optimizer_variables(
        self, trainable_variables: Sequence[Variable], name: Any, initializer: Any = "zeros"
    ) -> Any:
        """A list of one slot for each variable; or, for several names, a tuple of such lists.

        Args:
            trainable_variables: The variables.
            name: The slot's name, or a list of names.
            initializer: An initializer or its name, or one for each slot.
        """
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
        """Makes the state for these variables. The first `apply` calls it if you have not.

        Args:
            variables: Those that will be trained.
        """
        add_slots(self, variables)
        self.built = True
        if type(self).build is BaseOptimizer.build:  # or else the subclass has more to make
            state_grew(self)

    @property
    def variables(self) -> list[Variable]:
        """The optimizer's own variables."""
        return VariableList(self._lk_optimizer.made)

    def get_weights(self) -> list[Any]:
        """Copies of the values of `variables`, as `set_weights` takes them."""
        return [variable.numpy() for variable in self.variables]

    def get_slot_names(self) -> list[str]:
        """The names of the slots that have been made."""
        return list(
            dict.fromkeys(name for each in self._lk_optimizer.slots.values() for name in each)
        )

    def get_slot(self, var: Variable, slot_name: str) -> Variable:
        """The state that the optimizer keeps for a variable under a name.

        Args:
            var: The variable.
            slot_name: Such as "momentum". Keras 2's "m" and "v" serve for Adam's two.
        """
        slots = self._lk_optimizer.slots.get(var, {})
        name = (
            slot_name if slot_name in slots else {"m": "momentum", "v": "velocity"}.get(slot_name)
        )
        if name not in slots:
            raise ArgumentError(
                f"{self.name} has no slot {slot_name!r} for {var.path!r}, but only {list(slots)}"
            )
        return slots[name]

    def set_weights(self, weights: Sequence[Any]) -> None:
        """Assigns one array to each of `variables`. If any does not fit, none is assigned.

        Args:
            weights: A list of arrays, in the order of `variables`.
        """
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
        """`variable.assign(value)`, as Keras's `update_step` hooks spell it.

        Args:
            variable: The variable.
            value: Its new value.
        """
        variable.assign(value)

    def assign_add(self, variable: Variable, value: Any) -> None:
        """`variable.assign_add(value)`

        Args:
            variable: The variable.
            value: What is added.
        """
        variable.assign_add(value)

    def assign_sub(self, variable: Variable, value: Any) -> None:
        """`variable.assign_sub(value)`

        Args:
            variable: The variable.
            value: What is subtracted.
        """
        variable.assign_sub(value)


def add_slots(optimizer: BaseOptimizer, variables: Iterable[Variable]) -> None:
    """Takes on these variables, and makes whichever of their slots are missing."""
    variables, before = list(variables), len(optimizer._lk_optimizer.made)
    check_variables(variables)
    for variable in variables:
        if variable not in optimizer._lk_optimizer.indices:
            optimizer._lk_optimizer.indices[variable] = len(optimizer._trainable_variables)
            optimizer._trainable_variables.append(variable)
    with isolated():
        for group in optimizer._lk_slot_groups():
            for variable in variables:
                for name in group:
                    if name not in optimizer._lk_optimizer.slots.get(variable, ()):
                        is_copy = name in optimizer._lk_copy_names()
                        value = (
                            variable.value if is_copy else optimizer._lk_first_value(variable, name)
                        )
                        if value is not None:
                            _new_slot(optimizer, variable, name, value)
        if len(optimizer._lk_optimizer.made) > before:
            note_pause(optimizer._lk_optimizer, optimizer._lk_copy_names())
    if optimizer.built and len(optimizer._lk_optimizer.made) > before:
        state_grew(optimizer)


def _new_slot(optimizer: BaseOptimizer, variable: Variable, name: str, value: Any) -> Variable:
    slots = optimizer._lk_optimizer.slots.setdefault(variable, {})
    if name in slots:
        name = f"{name}_{len(slots)}"
    label = f"{variable.path.replace('/', '_')}_{name}"
    slot = slots[name] = optimizer.add_variable(
        variable.shape if callable(value) else None, value, variable.dtype, name=label
    )
    return slot


def _as_one_build(build: Callable[..., None]) -> Callable[..., None]:
    """Makes a subclass's `build` run outside tapes and graphs, then resumes a pending restore."""

    @functools.wraps(build)
    def wrapper(self: BaseOptimizer, *args: Any, **kwargs: Any) -> None:
        with isolated():
            build(self, *args, **kwargs)
        if type(self).build is wrapper:
            self.built = True
            state_grew(self)

    return wrapper
