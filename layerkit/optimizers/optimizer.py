"""The base of optimizers: all that happens around an update rule."""

import math
import numbers
import re
from collections.abc import Iterable, Sequence
from typing import Any

from layerkit import ops
from layerkit.core.context import depends_on
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import (
    ArgumentError,
    DTypeError,
    GradientError,
    StateError,
    UnsupportedError,
    warn,
)
from layerkit.core.naming import snake_case, unique_name
from layerkit.core.serialization import Configurable, is_built_in, serialize
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.core.variable import Variable
from layerkit.distribution.group import active
from layerkit.graph.py_function import py_function
from layerkit.optimizers import gradients as gradient_tools
from layerkit.optimizers.fused import FusedUpdate, Rule, Setting
from layerkit.optimizers.schedules import LearningRateSchedule
from layerkit.optimizers.state import OptimizerState

_COMMON_OPTIONS = (
    "weight_decay",
    "clipnorm",
    "global_clipnorm",
    "clipvalue",
    "use_ema",
    "ema_momentum",
    "ema_overwrite_frequency",
    "loss_scale_factor",
    "gradient_accumulation_steps",
)
_MOST_PLANS = 64


def number(name: str, value: Any, low: float = 0, high: float = math.inf) -> float:
    """A hyperparameter, as a float from `low` to `high`."""
    if isinstance(value, TensorLike) and not isinstance(value, Variable) and value.size == 1:
        value = value.item()
    if not isinstance(value, numbers.Real):
        raise DTypeError(
            f"{name} must be a number, got {value!r:.60}. To change it, set the attribute."
        )
    if math.isnan(value):
        raise ArgumentError(f"{name} must be a number, got NaN")
    if not low <= float(value) <= high:
        allowed = f"at least {low}" if high == math.inf else f"from {low} to {high}"
        raise ArgumentError(f"{name} must be {allowed}, got {value}")
    return float(value)


def _count(name: str, value: Any, least: int) -> int | None:
    if value is not None and (not isinstance(value, numbers.Integral) or value < least):
        raise ArgumentError(f"{name} must be None or a whole number from {least} up, got {value!r}")
    return None if value is None else int(value)


def _listed(variables: Sequence[Variable]) -> str:
    more = f" and {len(variables) - 6} more" if len(variables) > 6 else ""
    return ", ".join(variable.path for variable in variables[:6]) + more


class Optimizer(OptimizerState, Configurable):
    """Updates variables from gradients.

    A subclass makes its state in `build(variables)`, and changes one variable in `update_step`.

    Args:
        learning_rate: A number, a LearningRateSchedule, or a function of no arguments.
        weight_decay: Each step first takes learning_rate * weight_decay of each variable away.
        clipnorm: The largest norm of each gradient.
        clipvalue: The largest size of each value of a gradient.
        global_clipnorm: The largest norm of all gradients together.
        use_ema: Whether to keep a moving average of the variables, which `fit` ends with.
        ema_momentum: The share of that average that each step keeps.
        ema_overwrite_frequency: The variables take the average's values every this many steps.
        loss_scale_factor: `scale_loss` multiplies by it, and gradients are divided by it.
        gradient_accumulation_steps: Updates on every this-many calls, with the mean gradient.
        name: A name for display.
    """

    _family = "optimizers"
    _untracked = frozenset({"_plans", "_warned_of", "_iterations", "_learning_rate", "_undecayed"})
    _revision = 0  # counts changes to untracked attributes, for graphs to see

    def __init__(
        self,
        learning_rate: Any,
        weight_decay: float | None = None,
        clipnorm: float | None = None,
        clipvalue: float | None = None,
        global_clipnorm: float | None = None,
        use_ema: bool = False,
        ema_momentum: float = 0.99,
        ema_overwrite_frequency: int | None = None,
        loss_scale_factor: float | None = None,
        gradient_accumulation_steps: int | None = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        if kwargs:
            hint = " Use learning_rate, or a schedule." if kwargs.keys() & {"lr", "decay"} else ""
            raise ArgumentError(
                f"{type(self).__name__} has no argument {', '.join(map(repr, kwargs))}.{hint}"
            )
        if sum(limit is not None for limit in (clipnorm, clipvalue, global_clipnorm)) > 1:
            raise ArgumentError("give only one of clipnorm, clipvalue and global_clipnorm")
        self._plans: dict[tuple[Variable, ...], list[FusedUpdate] | None] = {}
        self._start_state()
        self.name = name or unique_name(snake_case(type(self).__name__))

        def optional(option: str, value: Any) -> float | None:
            return None if value is None else number(option, value)

        self.weight_decay = optional("weight_decay", weight_decay)
        self.clipnorm = optional("clipnorm", clipnorm)
        self.clipvalue = optional("clipvalue", clipvalue)
        self.global_clipnorm = optional("global_clipnorm", global_clipnorm)
        self.loss_scale_factor = optional("loss_scale_factor", loss_scale_factor)
        self.use_ema, self.ema_momentum = use_ema, number("ema_momentum", ema_momentum, 0, 1)
        self.ema_overwrite_frequency = _count("ema_overwrite_frequency", ema_overwrite_frequency, 1)
        self.gradient_accumulation_steps = _count(
            "gradient_accumulation_steps", gradient_accumulation_steps, 2
        )
        self._undecayed: set[Variable] = set()
        self._undecayed_names: tuple[str, ...] = ()
        self._warned_of: set[Variable] = set()
        self._iterations = self._scalar(0, "int64", "iteration")
        self._learning_rate: Any = None
        self.learning_rate = learning_rate
        self._first_learning_rate = (
            float(learning_rate) if isinstance(learning_rate, numbers.Real) else None
        )

    def _scalar(self, value: Any, dtype: str, name: str) -> Variable:
        variable = Variable(value, (), dtype, trainable=False, name=name)
        variable.path = f"{self.name}/{name}"
        return variable

    def _edges(self) -> Iterable[tuple[Any, Any]]:
        own = [("iterations", self._iterations), ("learning_rate", self._learning_rate)]
        return [*own, *super()._edges()]

    def _mark_changed(self) -> None:
        super()._mark_changed()
        self.__dict__["_plans"] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_plans": {}}

    @property
    def variables(self) -> list[Variable]:
        """The count of calls, the learning rate unless it is a schedule, and then the slots."""
        rate = [self._learning_rate] if isinstance(self._learning_rate, Variable) else []
        return [self._iterations, *rate, *self._made]

    @property
    def iterations(self) -> Any:
        """How many updates there have been."""
        period = self.gradient_accumulation_steps
        return self._iterations // period if period else self._iterations

    @property
    def learning_rate(self) -> Any:
        """The rate for the next update. Unless it comes from a schedule, it can be set."""
        rate = self._learning_rate
        if isinstance(rate, LearningRateSchedule):
            depends_on(rate)
            return rate(as_tensor(self.iterations))
        return py_function(lambda: as_tensor(rate(), "float64")) if callable(rate) else rate

    @learning_rate.setter
    def learning_rate(self, value: Any) -> None:
        if not callable(value) and self._learning_rate is not None:
            if not isinstance(self._learning_rate, Variable):
                raise DTypeError(
                    "the learning rate comes from a schedule, and so cannot be set. Make the "
                    "optimizer with a number if you want to change it."
                )
            if value is not self._learning_rate:
                self._learning_rate.assign(value)
            return
        if not callable(value) and not isinstance(value, Variable):
            value = self._scalar(
                number("learning_rate", value, -math.inf), "float64", "learning_rate"
            )
        self._learning_rate = value
        self._revision += 1

    def exclude_from_weight_decay(
        self, var_list: Iterable[Variable] | None = None, var_names: Iterable[str] | None = None
    ) -> None:
        """Spares these variables, and those whose names match one of these regular expressions."""
        self._undecayed = set(var_list or ())
        self._undecayed_names = (
            (var_names,) if isinstance(var_names, str) else tuple(var_names or ())
        )
        self._revision += 1

    def _is_spared(self, variable: Variable) -> bool:
        named = any(re.search(pattern, variable.name) for pattern in self._undecayed_names)
        return named or variable in self._undecayed

    def _decay_of(self, variable: Variable) -> float:
        return 0.0 if not self.weight_decay or self._is_spared(variable) else self.weight_decay

    def scale_loss(self, loss: Any) -> Any:
        """The loss times `loss_scale_factor`, if there is one."""
        return loss * self.loss_scale_factor if self.loss_scale_factor else loss

    def _slot_groups(self) -> list[tuple[str, ...]]:
        groups: list[tuple[str, ...]] = [("average",)] if self.use_ema else []
        if self.gradient_accumulation_steps:
            groups.append(("gradient_accumulator",))
        return groups + self._rule_slots()

    def _rule_slots(self) -> list[tuple[str, ...]]:
        return []

    def _rule(self) -> Rule | None:
        """The fused kernel's rule, if it has one for this optimizer."""
        return None

    def update_step(self, gradient: Any, variable: Variable, learning_rate: Any) -> None:
        """Updates one variable, after clipping and weight decay. `iterations` is not yet raised."""
        rule = self._rule()
        if rule is None:
            raise UnsupportedError(
                f"{type(self).__name__} must define update_step(gradient, variable, learning_rate)"
            )
        update = self._fuse(rule, [variable], [0], decay=False, advances=False)
        update([as_tensor(gradient, variable.dtype)], as_tensor(learning_rate, "float64"))

    def _fuse(
        self,
        rule: Rule,
        variables: Sequence[Variable],
        places: Sequence[int],
        decay: bool,
        advances: bool,
    ) -> FusedUpdate:
        names = [name for group in self._rule_slots() for name in group]
        cells, chosen = [self._iterations], [variables[place] for place in places]
        for variable in chosen:
            cells += [variable, *[self._slots[variable][name] for name in names]]
        decays = tuple(decay and bool(self._decay_of(variable)) for variable in chosen)
        period = self.gradient_accumulation_steps or 1
        setting = Setting(rule, len(names), decays, self.weight_decay or 0.0, period, advances)
        return FusedUpdate(cells, places, setting)

    def _plan(self, variables: tuple[Variable, ...]) -> list[FusedUpdate] | None:
        """The fused updates, of which the last counts the call; or None to use `update_step`."""
        self._take_on(variables)
        rule, plan = self._rule(), None
        if (
            rule
            and type(self).update_step is Optimizer.update_step
            and len(set(variables)) == len(variables)
        ):
            groups: dict[str, list[int]] = {}
            for place, variable in enumerate(variables):
                groups.setdefault(variable.dtype, []).append(place)
            last = list(groups)[-1]
            plan = [
                self._fuse(rule, variables, places, True, dtype == last)
                for dtype, places in groups.items()
            ]
        if len(self._plans) >= _MOST_PLANS:
            self._plans.clear()
        self._plans[variables] = plan
        return plan

    def _take_on(self, variables: Sequence[Variable]) -> None:
        gradient_tools.check_variables(variables)
        if not self.built:
            self.build(list(variables))
        new = [variable for variable in variables if variable not in self._indices]
        if new and self._trainable_variables and not is_built_in(type(self).build):
            raise StateError(
                f"{self.name} was built without {_listed(new)}. Call build with all the variables "
                "before the first step, or make a new optimizer."
            )
        self._add_slots(variables)

    def apply_gradients(self, grads_and_vars: Iterable[tuple[Any, Variable]]) -> Variable:
        """The same as `apply`, from (gradient, variable) pairs."""
        gradients, variables = [], []
        for pair in grads_and_vars:
            if not isinstance(pair, (tuple, list)) or len(pair) != 2:
                raise ArgumentError(
                    "expected (gradient, variable) pairs, as from zip(grads, variables)"
                )
            gradients.append(pair[0])
            variables.append(pair[1])
        self.apply(gradients, variables)
        return self._iterations

    def apply(
        self, grads: Iterable[Any], trainable_variables: Iterable[Variable] | None = None
    ) -> None:
        """Takes one step. The variables are by default those that the optimizer was built for."""
        gradients, variables = self._paired(grads, trainable_variables)
        if not variables:
            return
        for gradient, variable in zip(gradients, variables):
            if type(gradient) is not Tensor or gradient._spec is not getattr(
                variable, "_spec", None
            ):
                gradients, variables = self._conformed(gradients, variables)
                break
        try:
            plan = self._plans[variables]
        except KeyError:
            plan = self._plan(variables)
        depends_on(self)

        if (group := active()) is not None:
            gradients = group.reduce_gradients(self, gradients, variables)
        due = None  # with accumulation, whether this call updates
        if self.gradient_accumulation_steps:
            due = (self._iterations + 1) % self.gradient_accumulation_steps == 0
            gradients = self._accumulate(gradients, variables, due)
        gradients = self._clip(gradients, plan is not None)
        rate = as_tensor(self.learning_rate, "float64")
        steps_before = as_tensor(self.iterations) if self.use_ema else None
        if plan is None:
            self._update_each(gradients, variables, rate, due)
        else:
            for update in plan:
                update(gradients, rate)
        for variable in variables:
            if variable.constraint is not None:
                depends_on(variable.constraint)
                variable.assign(variable.constraint(variable.value))
        if steps_before is not None:
            self._update_averages(variables, steps_before)

    def _paired(
        self, grads: Iterable[Any], given: Iterable[Variable] | None
    ) -> tuple[list[Any], tuple[Variable, ...]]:
        if "_iterations" not in self.__dict__:
            raise StateError(
                f"{type(self).__name__}.__init__ must call super().__init__(learning_rate)"
            )
        if given is None and not self.built:
            raise StateError("give the variables too: apply(grads, variables), or call build first")
        if isinstance(grads, TensorLike) or isinstance(given, TensorLike):
            raise ArgumentError(
                "expected a list of gradients and a list of variables, got a tensor"
            )
        gradients, variables = (
            list(grads),
            tuple(self._trainable_variables if given is None else given),
        )
        if len(gradients) != len(variables):
            raise ArgumentError(f"got {len(gradients)} gradients for {len(variables)} variables")
        return gradients, variables

    def _conformed(
        self, gradients: list[Any], variables: tuple[Variable, ...]
    ) -> tuple[list[Any], tuple[Variable, ...]]:
        """Leaves out the variables that have no gradient, and converts the others' gradients."""
        gradient_tools.check_variables(variables)
        missing = [variable for gradient, variable in zip(gradients, variables) if gradient is None]
        if len(missing) == len(variables):
            raise GradientError(
                f"there is no gradient for any of {_listed(missing)}. The loss must be computed "
                "from them under the tape, with ops all the way: NumPy, float(), argmax and "
                "casts to integers break the connection."
            )
        if missing and not self._warned_of.issuperset(missing):
            self._take_on(variables)
            self._warned_of.update(missing)
            warn(f"the loss does not depend on {_listed(missing)}, which will not be trained")
        pairs = [pair for pair in zip(gradients, variables) if pair[0] is not None]
        return [gradient_tools.conform(*pair) for pair in pairs], tuple(pair[1] for pair in pairs)

    def _accumulate(
        self, gradients: list[Any], variables: Sequence[Variable], due: Tensor
    ) -> list[Any]:
        means = []
        for gradient, variable in zip(gradients, variables):
            accumulator = self._slots[variable]["gradient_accumulator"]
            total = accumulator + as_tensor(gradient)
            accumulator.assign(ops.where(due, 0, total))
            means.append(total / self.gradient_accumulation_steps)
        return means

    def _clip(self, gradients: list[Any], keeps_rows: bool) -> list[Any]:
        convert: Any = gradient_tools.merge_rows if keeps_rows else as_tensor
        gradients = [g if type(g) is Tensor else convert(g) for g in gradients]
        if self.loss_scale_factor:
            gradients = gradient_tools.map_values(lambda g: g / self.loss_scale_factor, gradients)
        if self.clipnorm:
            return gradient_tools.clip_by_norm(gradients, self.clipnorm)
        if self.global_clipnorm:
            return gradient_tools.clip_by_global_norm(gradients, self.global_clipnorm)
        return (
            gradient_tools.clip_by_value(gradients, self.clipvalue) if self.clipvalue else gradients
        )

    def _begin_step(self) -> None:
        """Updates any state that all variables share, before the calls of `update_step`."""

    def _update_each(
        self, gradients: list[Any], variables: Sequence[Variable], rate: Tensor, due: Tensor | None
    ) -> None:
        # A graph cannot branch, so a call that only accumulates is worked out and then undone.
        undone = [] if due is None else [(v, v.value) for v in (*variables, *self.variables)]
        self._begin_step()
        for gradient, variable in zip(gradients, variables):
            own_rate = as_tensor(rate, variable.dtype)
            if decay := self._decay_of(variable):
                variable.assign_sub(variable * (own_rate * decay))
            self.update_step(gradient, variable, own_rate)
        for variable, before in undone:
            variable.assign(ops.where(due, variable, before))
        self._iterations.assign_add(1)

    def _update_averages(self, variables: Sequence[Variable], steps_before: Tensor) -> None:
        frequency = self.ema_overwrite_frequency
        for variable in variables:
            average = self._slots[variable]["average"]
            blend = self.ema_momentum * average + (1 - self.ema_momentum) * variable
            average.assign(ops.where(steps_before == 0, variable, blend))
            if frequency:
                variable.assign(ops.where((steps_before + 1) % frequency == 0, average, variable))

    def finalize_variable_values(self, var_list: Iterable[Variable]) -> None:
        """With `use_ema`, gives the variables the values of their averages. `fit` ends with it."""
        for variable in var_list if self.use_ema else ():
            if "average" in self._slots.get(variable, ()):
                average = self._slots[variable]["average"]
                variable.assign(ops.where(self.iterations > 0, average, variable))

    def _common_config(self) -> dict[str, Any]:
        rate = self._learning_rate
        rate = float(rate) if isinstance(rate, Variable) else serialize(rate)
        options = {option: getattr(self, option) for option in _COMMON_OPTIONS}
        return {"name": self.name, "learning_rate": rate, **options}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} name={vars(self).get('name')}>"
