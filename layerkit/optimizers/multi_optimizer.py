"""Different optimizers for different variables."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping, Sequence
from typing import Any

from layerkit.core.context import depends_on
from layerkit.core.errors import ArgumentError, DTypeError, StateError
from layerkit.core.serialization import Configurable, serialize
from layerkit.core.trackable import Edges, Trackable
from layerkit.core.variable import Variable
from layerkit.optimizers.base_optimizer import VariableList
from layerkit.optimizers.optimizer import (
    Optimizer,
    conform_gradients,
    pair_gradients,
    prepare_variables,
    scalar_variable,
)


class _NoLearningRateError(StateError, AttributeError):
    pass


def _checked(optimizer: Any) -> Optimizer:
    if not isinstance(optimizer, Optimizer) or isinstance(optimizer, MultiOptimizer):
        raise DTypeError(f"expected a single optimizer such as Adam(), got {optimizer!r:.80}")
    return optimizer


class OptimizerMap(Trackable, Configurable, MutableMapping[str, Optimizer]):
    """Chooses an optimizer by a variable's path.

    Args:
        default_optimizer: For the variables that no key matches.
        optimizer_map: Optimizers by key: a path, or a regular expression for the whole of one.
    """

    _lk_family = "optimizers"
    __eq__, __hash__ = object.__eq__, object.__hash__

    def __init__(
        self, default_optimizer: Optimizer, optimizer_map: Mapping[str, Optimizer] | None = None
    ) -> None:
        self.default_optimizer = _checked(default_optimizer)
        self.optimizer_map: dict[str, Optimizer] = {}
        self.update(optimizer_map or {})

    def __getitem__(self, key: str) -> Optimizer:
        if key in self.optimizer_map:
            return self.optimizer_map[key]
        matches = [pattern for pattern in self.optimizer_map if re.fullmatch(pattern, key)]
        if len(matches) > 1:
            raise ArgumentError(f"the path {key!r} matches more than one key: {matches}")
        return self.optimizer_map[matches[0]] if matches else self.default_optimizer

    def __setitem__(self, key: str, optimizer: Optimizer) -> None:
        self.optimizer_map[key] = _checked(optimizer)

    def __delitem__(self, key: str) -> None:
        del self.optimizer_map[key]

    def __contains__(self, key: object) -> bool:
        return key in self.optimizer_map

    def __iter__(self) -> Iterator[str]:
        return iter(self.optimizer_map)

    def __len__(self) -> int:
        return len(self.optimizer_map)

    def __call__(self, variable: Variable) -> Optimizer:
        return self[variable.path]


class MultiOptimizer(Optimizer):
    """Hands each variable to an optimizer of its own choice.

    Args:
        optimizer_map: An OptimizerMap, or a function from a variable to its optimizer.
        loss_scale_factor: As in `Optimizer`. It is set on each of the optimizers.
        name: A name for display.
    """

    _lk_untracked = frozenset({"_lk_chosen", "_lk_used"})

    def __init__(
        self,
        optimizer_map: Callable[[Variable], Optimizer],
        loss_scale_factor: float | None = None,
        name: str | None = None,
    ) -> None:
        if not callable(optimizer_map):
            raise DTypeError(
                f"expected an OptimizerMap or a function of a variable, got {optimizer_map!r:.80}"
            )
        super().__init__(0.0, loss_scale_factor=loss_scale_factor, name=name)
        # Unused, but Keras's files have a place for it.
        self._learning_rate = scalar_variable(self, 0, "float64", "learning_rate")
        self._lk_optimizer.first_learning_rate = None
        self.optimizer_map = optimizer_map
        self._lk_chosen: dict[Variable, Optimizer] = {}
        self._lk_used: list[Optimizer] = []

    @property
    def optimizers(self) -> list[Optimizer]:
        """Those of the map with its default last, or those that the function has given so far."""
        chooser = self.optimizer_map
        mapped = (
            [*chooser.values(), chooser.default_optimizer]
            if isinstance(chooser, OptimizerMap)
            else []
        )
        return list(dict.fromkeys([*mapped, *self._lk_used]))

    @property
    def learning_rate(self) -> Any:
        """There is none: each of `optimizers` has its own."""
        raise _NoLearningRateError(
            "a MultiOptimizer has no one learning rate; see its `optimizers`"
        )

    @learning_rate.setter
    def learning_rate(self, value: Any) -> None:
        if "optimizer_map" in vars(self):
            raise _NoLearningRateError("set the learning rate on each of the `optimizers` instead")

    @property
    def variables(self) -> list[Variable]:
        """The count of steps, a placeholder, and then each optimizer's variables."""
        inner = [variable for each in self.optimizers for variable in each.variables]
        return VariableList(super().variables + inner)

    def _lk_pause(self) -> None:
        for optimizer in self.optimizers:
            optimizer._lk_pause()

    def _lk_go_on(self) -> None:
        for optimizer in self.optimizers:
            optimizer._lk_go_on()

    def _lk_depends_on_step(self) -> bool:
        return any(optimizer._lk_depends_on_step() for optimizer in self.optimizers)

    def _lk_edges(self) -> Edges:
        return [("iterations", self._iterations), ("optimizers", tuple(self.optimizers))]

    def build(self, variables: Sequence[Variable]) -> None:
        """Chooses each variable's optimizer, and builds them all."""
        super().build(variables)
        for optimizer, places in _grouped(self, variables).items():
            prepare_variables(optimizer, [variables[place] for place in places])

    def apply(
        self, grads: Iterable[Any], trainable_variables: Iterable[Variable] | None = None
    ) -> None:
        """Takes one step with each optimizer that has a gradient."""
        gradients, variables = pair_gradients(self, grads, trainable_variables)
        if not variables:
            return
        if not self._lk_chosen.keys() >= set(variables):
            self.build(variables)
        depends_on(self)
        gradients, variables = conform_gradients(self, gradients, variables)
        for optimizer, places in _grouped(self, variables).items():
            optimizer.apply([gradients[i] for i in places], [variables[i] for i in places])
        self._iterations.assign(self._iterations + 1)

    def exclude_from_weight_decay(
        self, var_list: Iterable[Variable] | None = None, var_names: Iterable[str] | None = None
    ) -> None:
        """Refused: call it on those of `optimizers` that have weight decay."""
        raise StateError("call exclude_from_weight_decay on each of the `optimizers` instead")

    def finalize_variable_values(self, var_list: Iterable[Variable]) -> None:
        """Lets each optimizer finalize its own variables."""
        known = [variable for variable in var_list if variable in self._lk_chosen]
        for optimizer, places in _grouped(self, known).items():
            optimizer.finalize_variable_values([known[place] for place in places])

    def get_config(self) -> dict[str, Any]:
        """The map, the loss's scale and the name."""
        config = {
            name: getattr(self, name) for name in ("optimizer_map", "loss_scale_factor", "name")
        }
        return dict(serialize(config))


def _grouped(multi: MultiOptimizer, variables: Sequence[Variable]) -> dict[Optimizer, list[int]]:
    groups: dict[Optimizer, list[int]] = {}
    for place, variable in enumerate(variables):
        if variable not in multi._lk_chosen:
            optimizer = multi._lk_chosen[variable] = _checked(multi.optimizer_map(variable))
            if optimizer not in multi._lk_used:
                multi._lk_used.append(optimizer)
                if multi.loss_scale_factor:
                    optimizer.loss_scale_factor = multi.loss_scale_factor
        groups.setdefault(multi._lk_chosen[variable], []).append(place)
    return groups
