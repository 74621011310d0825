"""The base of optimizers: all that happens around an update rule."""

import math
import numbers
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
from layerkit.core.pickling import is_built_in
from layerkit.core.serialization import serialize
from layerkit.core.settings import epsilon
from layerkit.core.tape import GradientTape
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.core.tracebacks import with_short_traceback
from layerkit.core.trackable import Edges
from layerkit.core.tree import flatten
from layerkit.core.variable import Variable
from layerkit.distribution.group import active
from layerkit.graph.py_function import py_function
from layerkit.optimizers import gradients as gradient_tools
from layerkit.optimizers.base_optimizer import BaseOptimizer, VariableList, add_slots
from layerkit.optimizers.exclusions import find_saved_exclusions, is_excluded
from layerkit.optimizers.fused import FusedUpdate, Rule, Setting
from layerkit.optimizers.schedules import LearningRateSchedule

COMMON_OPTIONS = (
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
    if value is None and name == "epsilon":  # as in Keras 2
        return epsilon()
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


class Optimizer(BaseOptimizer):
    """Updates variables from gradients. The base of all optimizers.

    A subclass makes its state in `build(variables)`, and changes one variable in `update_step`.

    Args:
        learning_rate: A number, a LearningRateSchedule, or a function of no arguments.
        weight_decay: Each step first takes learning_rate * weight_decay of each variable away.
        clipnorm: The largest norm of each gradient. Give at most one of the three ways to clip.
        clipvalue: The largest size of each value of a gradient.
        global_clipnorm: The largest norm of all gradients together.
        use_ema: Whether to keep a moving average of the variables, which `fit` ends with.
        ema_momentum: The share of that average that each step keeps.
        ema_overwrite_frequency: The variables take the average's values every this many steps.
        loss_scale_factor: `scale_loss` multiplies by it, and gradients are divided by it.
        gradient_accumulation_steps: Updates on every this-many calls, with the mean gradient.
        name: A name for display.
        **kwargs: Keras 2's. `lr` is `learning_rate`, `decay` divides each step's rate by
            `1 + decay * iterations`, and `jit_compile` changes nothing.
    """

    _lk_family = "optimizers"
    _lk_untracked = frozenset({"_iterations", "_learning_rate"})
    _lk_revision = 0  # counts changes to untracked attributes, for graphs to see
    _lk_got_decay = False
    decay = 0.0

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
        learning_rate = kwargs.pop("lr", learning_rate)
        kwargs.pop("jit_compile", None)
        if (decay := kwargs.pop("decay", None)) is not None:
            self.decay, self._lk_got_decay = number("decay", decay), True
        if kwargs:
            raise ArgumentError(
                f"{type(self).__name__} has no argument {', '.join(map(repr, kwargs))}"
            )
        if sum(limit is not None for limit in (clipnorm, clipvalue, global_clipnorm)) > 1:
            raise ArgumentError("give only one of clipnorm, clipvalue and global_clipnorm")
        self._trainable_variables = []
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
        self._iterations = scalar_variable(self, 0, "int64", "iteration")
        self._learning_rate: Any = None
        self.learning_rate = learning_rate
        self._lk_optimizer.first_learning_rate = (
            float(learning_rate) if isinstance(learning_rate, numbers.Real) else None
        )

    def _lk_edges(self) -> Edges:
        own = [("iterations", self._iterations), ("learning_rate", self._learning_rate)]
        return [*own, *super()._lk_edges()]

    @property
    def variables(self) -> list[Variable]:
        """The count of calls, the learning rate unless it is a schedule, and then the slots."""
        rate = [self._learning_rate] if isinstance(self._learning_rate, Variable) else []
        return VariableList([self._iterations, *rate, *self._lk_optimizer.made])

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
            value = scalar_variable(
                self, number("learning_rate", value, -math.inf), "float64", "learning_rate"
            )
        self._learning_rate = value
        self._lk_revision += 1

    @property
    def lr(self) -> Any:
        """Keras 2's name for `learning_rate`."""
        return self.learning_rate

    @lr.setter
    def lr(self, value: Any) -> None:
        self.learning_rate = value

    def exclude_from_weight_decay(
        self, var_list: Iterable[Variable] | None = None, var_names: Iterable[str] | None = None
    ) -> None:
        """Spares some variables from weight decay, in place of any spared before.

        Args:
            var_list: Variables.
            var_names: Regular expressions. A variable with one in its name is spared.
        """
        self._lk_optimizer.undecayed = set(var_list or ())
        self._lk_optimizer.undecayed_in_file = []
        self._lk_optimizer.undecayed_names = (
            (var_names,) if isinstance(var_names, str) else tuple(var_names or ())
        )
        self._lk_revision += 1

    def _lk_decay_of(self, variable: Variable) -> float:
        return (
            0.0
            if not self.weight_decay or is_excluded(self._lk_optimizer, variable)
            else self.weight_decay
        )

    def scale_loss(self, loss: Any) -> Any:
        """The loss times `loss_scale_factor`, if there is one.

        Args:
            loss: The loss, before its gradient is taken.
        """
        return loss * self.loss_scale_factor if self.loss_scale_factor else loss

    def _lk_slot_groups(self) -> list[tuple[str, ...]]:
        groups: list[tuple[str, ...]] = [("average",)] if self.use_ema else []
        if self.gradient_accumulation_steps:
            groups.append(("gradient_accumulator",))
        return groups + self._lk_rule_slots()

    def _lk_copy_names(self) -> tuple[str, ...]:
        return ("average",) if self.use_ema else ()

    def _lk_depends_on_step(self) -> bool:
        """Whether a variable's first update depends on how many steps came before it."""
        rule = self._lk_rule()
        return bool(
            rule is None
            or rule.name in ("adam", "adamax")
            or isinstance(self._learning_rate, LearningRateSchedule)
            or _rate_decay(self)
            or self.gradient_accumulation_steps
        )

    def _lk_rule_slots(self) -> list[tuple[str, ...]]:
        return []

    def _lk_rule(self) -> Rule | None:
        """The fused kernel's rule, if it has one for this optimizer."""
        return None

    def update_step(self, gradient: Any, variable: Variable, learning_rate: Any) -> None:
        """Updates one variable, after clipping and weight decay. `iterations` is not yet raised.

        Args:
            gradient: A tensor of the variable's shape.
            variable: The variable to assign to.
            learning_rate: This step's rate.
        """
        rule = self._lk_rule()
        if rule is None:
            raise UnsupportedError(
                f"{type(self).__name__} must define update_step(gradient, variable, learning_rate)"
            )
        update = _fuse(self, rule, [variable], [0], decay=False, advances=False)
        update([as_tensor(gradient, variable.dtype)], as_tensor(learning_rate, "float64"))

    def compute_gradients(
        self, loss: Any, var_list: Any, tape: GradientTape | None = None
    ) -> list[tuple[Any, Variable]]:
        """Gives (gradient, variable) pairs, as in Keras 2.

        Args:
            loss: A function of no arguments, or a tensor that was computed under `tape`.
            var_list: The variables, or a function that gives them once `loss` has run.
            tape: The tape that recorded the loss.
        """
        if not callable(loss) and tape is None:
            raise ArgumentError("give the loss as a function, or pass the `tape` that recorded it")
        tape = tape or GradientTape()
        if callable(loss):
            with tape:
                tape.watch([] if callable(var_list) else var_list)
                loss = loss()
        variables = flatten(var_list() if callable(var_list) else var_list)
        gradients = tape.gradient(loss, variables)
        return [(g if g is None else self.scale_loss(g), v) for g, v in zip(gradients, variables)]

    def minimize(self, loss: Any, var_list: Any, tape: GradientTape | None = None) -> None:
        """Takes one step down a loss, as in Keras 2.

        Args:
            loss: A function of no arguments that gives the loss, or a tensor that `tape` recorded.
            var_list: The variables to train.
            tape: The tape, which a tensor needs.
        """
        self.apply_gradients(self.compute_gradients(loss, var_list, tape))

    @with_short_traceback
    def apply_gradients(
        self, grads_and_vars: Iterable[tuple[Any, Variable]], name: str | None = None
    ) -> Variable:
        """Takes one step, as `apply` does.

        Args:
            grads_and_vars: Pairs of a gradient and its variable.
            name: Keras 2's label, which changes nothing.
        """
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
        """Takes one step.

        Args:
            grads: A gradient for each variable.
            trainable_variables: The variables; by default, those that the optimizer was built for.
        """
        gradients, variables = pair_gradients(self, grads, trainable_variables)
        if not variables:
            return
        for gradient, variable in zip(gradients, variables):
            is_plain = type(gradient) is Tensor and isinstance(variable, Variable)
            if (
                not is_plain
                or gradient._spec is not variable._spec
                or variable.overwrite_with_gradient
            ):
                gradients, variables = conform_gradients(self, gradients, variables)
                if any(getattr(x, "overwrite_with_gradient", False) for x in variables):
                    gradients, variables = _overwrite(self, gradients, variables)
                    if not variables:
                        self._iterations.assign_add(1)
                        return
                break
        state = self._lk_optimizer
        if state.planned_at != self._lk_changed_at:
            state.plans.clear()
        try:
            plan = state.plans[variables]
        except KeyError:
            plan = _plan(self, variables)
        depends_on(self)

        if (group := active()) is not None:
            gradients = group.reduce_gradients(self, gradients, variables)
        due = None  # with accumulation, whether this call updates
        if self.gradient_accumulation_steps:
            due = (self._iterations + 1) % self.gradient_accumulation_steps == 0
            gradients = _accumulate(self, gradients, variables, due)
        gradients = _clip(self, gradients, plan is not None)
        rate = _decayed_rate(self)
        steps_before = as_tensor(self.iterations) if self.use_ema else None
        if plan is None:
            _update_each(self, gradients, variables, rate, due)
        else:
            for update in plan:
                update(gradients, rate)
        for variable in variables:
            if variable.constraint is not None:
                depends_on(variable.constraint)
                variable.assign(variable.constraint(variable.value))
        if steps_before is not None:
            _update_averages(self, variables, steps_before)

    def stateless_apply(
        self,
        optimizer_variables: Sequence[Any],
        grads: Iterable[Any],
        trainable_variables: Sequence[Any],
    ) -> tuple[list[Tensor], list[Tensor]]:
        """The values that a step would lead to from given ones. No variable changes.

        As with `apply`, gradients do not flow through the step.

        Args:
            optimizer_variables: A value for each of `variables`.
            grads: A gradient for each variable that the optimizer was built for.
            trainable_variables: A value for each of those.

        Returns:
            The new values of the trainable variables, and those of the optimizer's.
        """
        from layerkit.graph.stateless import standing_in, values_of

        if not self.built:
            raise StateError("call build(variables) before stateless_apply")
        with standing_in(
            optimizer_variables=(self.variables, optimizer_variables),
            trainable_variables=(self._trainable_variables, trainable_variables),
        ):
            self.apply(grads)
            return values_of((list(self._trainable_variables), list(self.variables)))

    def _lk_begin_step(self) -> None:
        """Updates any state that all variables share, before the calls of `update_step`."""

    def finalize_variable_values(self, var_list: Iterable[Variable]) -> None:
        """With `use_ema`, gives the variables the values of their averages. `fit` ends with it.

        Args:
            var_list: The variables.
        """
        self._lk_go_on()
        for variable in var_list if self.use_ema else ():
            if "average" in self._lk_optimizer.slots.get(variable, ()):
                average = self._lk_optimizer.slots[variable]["average"]
                variable.assign(ops.where(self.iterations > 0, average, variable))
        self._lk_pause()

    def _lk_common_config(self) -> dict[str, Any]:
        rate = self._learning_rate
        rate = float(rate) if isinstance(rate, Variable) else serialize(rate)
        options = {option: getattr(self, option) for option in COMMON_OPTIONS}
        options |= {"decay": self.decay} if _rate_decay(self) else {}
        return {"name": self.name, "learning_rate": rate, **options}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} name={vars(self).get('name')}>"


def scalar_variable(optimizer: Optimizer, value: Any, dtype: str, name: str) -> Variable:
    variable = Variable(value, (), dtype, trainable=False, name=name)
    variable.path = f"{optimizer.name}/{name}"
    return variable


def _decayed_rate(optimizer: Optimizer) -> Tensor:
    rate = as_tensor(optimizer.learning_rate, "float64")
    if decay := _rate_decay(optimizer):
        return rate / (1 + decay * as_tensor(optimizer.iterations, "float64"))
    return rate


def _rate_decay(optimizer: Optimizer) -> float:
    """A subclass may have an attribute `decay` of its own, which means something else."""
    decay = optimizer.decay
    is_zero = type(decay) is float and not decay
    return decay if is_zero or optimizer._lk_got_decay or is_built_in(type(optimizer)) else 0.0


def refuse_other_model(optimizer: Optimizer, weights: Sequence[Variable], name: str) -> None:
    """For a model that is about to be trained, perhaps as the next fold of a cross-validation."""
    known = optimizer._lk_optimizer.indices
    if known and known.keys().isdisjoint(weights) and optimizer._lk_depends_on_step():
        if steps := int(optimizer._iterations):
            raise StateError(
                f"the optimizer {optimizer.name!r} has taken {steps} steps on another model, so "
                f"its steps on {name!r} would not be those of a new one. Make a new optimizer for "
                "each model."
            )


def _fuse(
    optimizer: Optimizer,
    rule: Rule,
    variables: Sequence[Variable],
    places: Sequence[int],
    decay: bool,
    advances: bool,
) -> FusedUpdate:
    names = [name for group in optimizer._lk_rule_slots() for name in group]
    cells, chosen = [optimizer._iterations], [variables[place] for place in places]
    for variable in chosen:
        cells += [variable, *[optimizer._lk_optimizer.slots[variable][name] for name in names]]
    decays = tuple(decay and bool(optimizer._lk_decay_of(variable)) for variable in chosen)
    period = optimizer.gradient_accumulation_steps or 1
    setting = Setting(rule, len(names), decays, optimizer.weight_decay or 0.0, period, advances)
    return FusedUpdate(cells, places, setting)


def _plan(optimizer: Optimizer, variables: tuple[Variable, ...]) -> list[FusedUpdate] | None:
    """The fused updates, of which the last counts the call; or None to use `update_step`."""
    prepare_variables(optimizer, variables)
    rule, plan = optimizer._lk_rule(), None
    if (
        rule
        and type(optimizer).update_step is Optimizer.update_step
        and len(set(variables)) == len(variables)
    ):
        groups: dict[str, list[int]] = {}
        for place, variable in enumerate(variables):
            groups.setdefault(variable.dtype, []).append(place)
        last = list(groups)[-1]
        plan = [
            _fuse(optimizer, rule, variables, places, True, dtype == last)
            for dtype, places in groups.items()
        ]
    state = optimizer._lk_optimizer
    if state.planned_at != optimizer._lk_changed_at or len(state.plans) >= _MOST_PLANS:
        state.plans, state.planned_at = {}, optimizer._lk_changed_at
    state.plans[variables] = plan
    return plan


def prepare_variables(optimizer: Optimizer, variables: Sequence[Variable]) -> None:
    gradient_tools.check_variables(variables)
    if not optimizer.built:
        optimizer.build(list(variables))
    new = [variable for variable in variables if variable not in optimizer._lk_optimizer.indices]
    if new and optimizer._trainable_variables and not is_built_in(type(optimizer).build):
        raise StateError(
            f"{optimizer.name} was built without {_listed(new)}. Call build with all the variables "
            "before the first step, or make a new optimizer."
        )
    add_slots(optimizer, variables)
    if optimizer._lk_optimizer.undecayed_in_file:
        find_saved_exclusions(optimizer._lk_optimizer, optimizer._trainable_variables)


def pair_gradients(
    optimizer: Optimizer, grads: Iterable[Any], given: Iterable[Variable] | None
) -> tuple[list[Any], tuple[Variable, ...]]:
    if "_iterations" not in optimizer.__dict__:
        raise StateError(
            f"{type(optimizer).__name__}.__init__ must call super().__init__(learning_rate)"
        )
    if given is None and not optimizer.built:
        raise StateError("give the variables too: apply(grads, variables), or call build first")
    if isinstance(grads, TensorLike) or isinstance(given, TensorLike):
        raise ArgumentError("expected a list of gradients and a list of variables, got a tensor")
    gradients, variables = (
        list(grads),
        tuple(optimizer._trainable_variables if given is None else given),
    )
    if len(gradients) != len(variables):
        raise ArgumentError(f"got {len(gradients)} gradients for {len(variables)} variables")
    return gradients, variables


def conform_gradients(
    optimizer: Optimizer, gradients: list[Any], variables: tuple[Variable, ...]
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
    if missing and not optimizer._lk_optimizer.warned_of.issuperset(missing):
        prepare_variables(optimizer, variables)
        optimizer._lk_optimizer.warned_of.update(missing)
        warn(f"the loss does not depend on {_listed(missing)}, which will not be trained")
    pairs = [pair for pair in zip(gradients, variables) if pair[0] is not None]
    return [gradient_tools.conform(*pair) for pair in pairs], tuple(pair[1] for pair in pairs)


def _overwrite(
    optimizer: Optimizer, gradients: list[Any], variables: tuple[Variable, ...]
) -> tuple[list[Any], tuple[Variable, ...]]:
    """Gives variables marked `overwrite_with_gradient` their gradients, and gives the others."""
    prepare_variables(optimizer, variables)
    others, period = [], optimizer.gradient_accumulation_steps
    for gradient, variable in zip(gradients, variables):
        if not getattr(variable, "overwrite_with_gradient", False):
            others.append((gradient, variable))
            continue
        value = as_tensor(gradient)
        if (group := active()) is not None:
            value = group.mean(value, "a gradient that overwrites")
        if period:  # as in Keras, the largest of the calls' gradients counts
            largest = optimizer._lk_optimizer.slots[variable]["gradient_accumulator"]
            turn = optimizer._iterations % period
            largest.assign(ops.where(turn == 0, value, ops.maximum(value, largest)))
            value = ops.where(turn == period - 1, largest, variable)
        variable.assign(value)
    return [gradient for gradient, _ in others], tuple(variable for _, variable in others)


def _accumulate(
    optimizer: Optimizer, gradients: list[Any], variables: Sequence[Variable], due: Tensor
) -> list[Any]:
    means = []
    for gradient, variable in zip(gradients, variables):
        accumulator = optimizer._lk_optimizer.slots[variable]["gradient_accumulator"]
        total = accumulator + as_tensor(gradient)
        accumulator.assign(ops.where(due, 0, total))
        means.append(total / optimizer.gradient_accumulation_steps)
    return means


def _clip(optimizer: Optimizer, gradients: list[Any], keeps_rows: bool) -> list[Any]:
    convert: Any = gradient_tools.merge_rows if keeps_rows else as_tensor
    if {*map(type, gradients)} != {Tensor}:
        gradients = [g if type(g) is Tensor else convert(g) for g in gradients]
    if optimizer.loss_scale_factor:
        gradients = gradient_tools.map_values(lambda g: g / optimizer.loss_scale_factor, gradients)
    if optimizer.clipnorm:
        return gradient_tools.clip_by_norm(gradients, optimizer.clipnorm)
    if optimizer.global_clipnorm:
        return gradient_tools.clip_by_global_norm(gradients, optimizer.global_clipnorm)
    return (
        gradient_tools.clip_by_value(gradients, optimizer.clipvalue)
        if optimizer.clipvalue
        else gradients
    )


def _update_each(
    optimizer: Optimizer,
    gradients: list[Any],
    variables: Sequence[Variable],
    rate: Tensor,
    due: Tensor | None,
) -> None:
    # A graph cannot branch, so a call that only accumulates is worked out and then undone.
    undone = [] if due is None else [(v, v.value) for v in (*variables, *optimizer.variables)]
    optimizer._lk_begin_step()
    for gradient, variable in zip(gradients, variables):
        own_rate = as_tensor(rate, variable.dtype)
        if decay := optimizer._lk_decay_of(variable):
            variable.assign_sub(variable * (own_rate * decay))
        optimizer.update_step(gradient, variable, own_rate)
    for variable, before in undone:
        variable.assign(ops.where(due, variable, before))
    optimizer._iterations.assign_add(1)


def _update_averages(
    optimizer: Optimizer, variables: Sequence[Variable], steps_before: Tensor
) -> None:
    frequency = optimizer.ema_overwrite_frequency
    for variable in variables:
        average = optimizer._lk_optimizer.slots[variable]["average"]
        blend = optimizer.ema_momentum * average + (1 - optimizer.ema_momentum) * variable
        average.assign(ops.where(steps_before == 0, variable, blend))
        if frequency:
            variable.assign(ops.where((steps_before + 1) % frequency == 0, average, variable))
