"""The optimizers whose rule is written in ops. Each also takes the options of `Optimizer`."""

import math
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.tensor import Tensor
from layerkit.core.variable import Variable
from layerkit.optimizers.gradients import sum_of_squares
from layerkit.optimizers.optimizer import Optimizer, number
from layerkit.optimizers.rules import _Moments

__all__ = ["Adafactor", "Ftrl", "Lamb", "Nadam", "ScheduleFreeAdamW"]


def _step(optimizer: Optimizer) -> Tensor:
    """The number of this update, from 1. Powers of it are worked out in float64."""
    return as_tensor(optimizer.iterations + 1, "float64")


def _blend(mean: Variable, value: Tensor, share: Any) -> Tensor:
    """Moves a mean a share of the way to `value`, and gives the result."""
    result = mean + (value - mean) * share
    mean.assign(result)
    return result


def _mean(optimizer: _Moments, gradient: Tensor, variable: Variable) -> Tensor:
    """Updates the gradient's moving mean, and gives it."""
    return _blend(optimizer._slots[variable]["momentum"], gradient, 1 - optimizer.beta_1)


def _scale(optimizer: _Moments, gradient: Tensor, variable: Variable) -> Tensor:
    """Updates the moving mean square, and gives its unbiased root plus epsilon."""
    share = 1 - optimizer.beta_2
    square = _blend(optimizer._slots[variable]["velocity"], ops.square(gradient), share)
    bias = as_tensor(1 - optimizer.beta_2 ** _step(optimizer), variable.dtype)
    return ops.sqrt(square / bias) + optimizer.epsilon


class Nadam(_Moments):
    """Adam with Nesterov's momentum, which at step t is beta_1 * (1 - 0.96^t / 2)."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, beta_1, beta_2, epsilon, *args, **kwargs)
        self.momentum_product = self._scalar(1, "float64", "momentum_product")

    @property
    def variables(self) -> list[Variable]:
        """Those of `Optimizer`, and once it is built the product of the momenta so far."""
        return [*super().variables, self.momentum_product] if self.built else super().variables

    def _momentum_at(self, step: Tensor) -> Tensor:
        return self.beta_1 * (1 - 0.5 * 0.96**step)

    def _begin_step(self) -> None:
        self.momentum_product.assign(self.momentum_product * self._momentum_at(_step(self)))

    def update_step(self, gradient: Any, variable: Variable, learning_rate: Any) -> None:
        now, ahead = (self._momentum_at(_step(self) + later) for later in (0, 1))
        product = self.momentum_product.value
        of_mean = as_tensor(ahead / (1 - product * ahead), variable.dtype)
        of_gradient = as_tensor((1 - now) / (1 - product), variable.dtype)
        mean, scale = _mean(self, gradient, variable), _scale(self, gradient, variable)
        variable.assign_sub(learning_rate * (of_mean * mean + of_gradient * gradient) / scale)


class Lamb(_Moments):
    """Adam's direction, scaled for each variable so that its norm is the variable's own."""

    def update_step(self, gradient: Any, variable: Variable, learning_rate: Any) -> None:
        mean, scale = _mean(self, gradient, variable), _scale(self, gradient, variable)
        direction = mean / as_tensor(1 - self.beta_1 ** _step(self), variable.dtype) / scale
        own, proposed = (ops.sqrt(sum_of_squares(x)) for x in (variable.value, direction))
        trust = ops.where((own > 0) & (proposed > 0), own / proposed, 1)
        variable.assign_sub(trust * learning_rate * direction)


class Ftrl(Optimizer):
    """Follow the regularised leader, whose L1 penalty sets weights to exactly zero.

    Args:
        learning_rate_power: How the rate falls with the sum of squared gradients. 0 fixes it.
        initial_accumulator_value: Where that sum starts.
        l1_regularization_strength, l2_regularization_strength: The penalties on the solution.
        l2_shrinkage_regularization_strength: An L2 penalty that is added to the gradient.
        beta: Damps the first steps.
    """

    def __init__(
        self,
        learning_rate: Any = 0.001,
        learning_rate_power: float = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0,
        l2_shrinkage_regularization_strength: float = 0.0,
        beta: float = 0.0,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, *args, **kwargs)
        self.learning_rate_power = number("learning_rate_power", learning_rate_power, -math.inf, 0)
        self.initial_accumulator_value = number(
            "initial_accumulator_value", initial_accumulator_value
        )
        self.l1_regularization_strength = number("the L1 strength", l1_regularization_strength)
        self.l2_regularization_strength = number("the L2 strength", l2_regularization_strength)
        self.l2_shrinkage_regularization_strength = number(
            "the shrinkage", l2_shrinkage_regularization_strength
        )
        self.beta = number("beta", beta)

    def _rule_slots(self) -> list[tuple[str, ...]]:
        return [("accumulator", "linear")]

    def _first_value(self, variable: Variable, slot: str) -> Tensor:
        return ops.full_like(
            variable, self.initial_accumulator_value if slot == "accumulator" else 0
        )

    def _stiffness(self, squares: Any) -> Tensor:
        power = -self.learning_rate_power
        return ops.sqrt(squares) if power == 0.5 else squares**power

    def update_step(self, gradient: Any, variable: Variable, learning_rate: Any) -> None:
        squares, linear = (self._slots[variable][name] for name in ("accumulator", "linear"))
        before = self._stiffness(squares)
        after = self._stiffness(squares.assign_add(ops.square(gradient)))
        pull = 2 * self.l2_shrinkage_regularization_strength - (after - before) / learning_rate
        linear.assign_add(gradient + pull * variable)
        curvature = (after + self.beta) / learning_rate + 2 * self.l2_regularization_strength
        l1 = self.l1_regularization_strength
        variable.assign((ops.clip(linear, -l1, l1) - linear) / curvature)


class Adafactor(Optimizer):
    """Scales the gradient by a mean square that, for a matrix, is a row factor times a column one.

    Args:
        beta_2_decay: At step t, the mean square moves a share t^beta_2_decay of the way.
        epsilon_1: Is added to the squared gradient.
        epsilon_2: Steps are in proportion to the variable's root mean square, or at least to this.
        clip_threshold: The largest root mean square of a scaled gradient.
        relative_step: Whether a fixed learning rate is capped at 1 / sqrt(t).
    """

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta_2_decay: float = -0.8,
        epsilon_1: float = 1e-30,
        epsilon_2: float = 1e-3,
        clip_threshold: float = 1.0,
        relative_step: bool = True,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, *args, **kwargs)
        self.beta_2_decay = number("beta_2_decay", beta_2_decay, -math.inf, 0)
        self.epsilon_1, self.epsilon_2 = (
            number("epsilon_1", epsilon_1),
            number("epsilon_2", epsilon_2),
        )
        self.clip_threshold, self.relative_step = (
            number("clip_threshold", clip_threshold),
            relative_step,
        )

    def _rule_slots(self) -> list[tuple[str, ...]]:
        return [("row_factor", "column_factor", "velocity")]

    def _first_value(self, variable: Variable, slot: str) -> Tensor:
        shape = variable.shape
        if slot.endswith("_factor"):  # a vector's are unused scalars, which Keras's files hold
            shape = (
                ()
                if len(shape) < 2
                else shape[:-1]
                if slot == "row_factor"
                else shape[:-2] + shape[-1:]
            )
        return ops.zeros(shape, variable.dtype)

    def update_step(self, gradient: Any, variable: Variable, learning_rate: Any) -> None:
        slots, step = self._slots[variable], as_tensor(_step(self), variable.dtype)
        if self.relative_step and not callable(self._learning_rate):
            learning_rate = ops.minimum(learning_rate, ops.rsqrt(step))
        squares, share = ops.square(gradient) + self.epsilon_1, step**self.beta_2_decay
        if variable.ndim < 2:
            mean_square = _blend(slots["velocity"], squares, share)
        else:
            rows = _blend(slots["row_factor"], ops.mean(squares, -1), share)
            columns = _blend(slots["column_factor"], ops.mean(squares, -2), share)
            rows /= ops.mean(rows, -1, keepdims=True)
            mean_square = ops.expand_dims(rows, -1) * ops.expand_dims(columns, -2)
            slots["velocity"].assign(mean_square)
        direction = ops.divide_no_nan(gradient, ops.sqrt(mean_square))
        own, proposed = (ops.sqrt(ops.mean(ops.square(x))) for x in (variable, direction))
        size = (
            learning_rate
            * ops.maximum(own, self.epsilon_2)
            / ops.maximum(proposed / self.clip_threshold, 1)
        )
        variable.assign_sub(size * direction)


class ScheduleFreeAdamW(_Moments):
    """Takes Adam's steps, less momentum, on a hidden copy z of each variable.

    The variable is beta_1 times the mean of all z so far, plus (1 - beta_1) times the latest. The
    rate rises from zero over `warmup_steps`.
    """

    def __init__(
        self,
        learning_rate: Any = 0.0025,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        warmup_steps: int = 0,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, beta_1, beta_2, epsilon, *args, **kwargs)
        self.warmup_steps = int(number("warmup_steps", warmup_steps))

    def _first_value(self, variable: Variable, slot: str) -> Tensor | None:
        return variable.value if slot == "momentum" else super()._first_value(variable, slot)

    def update_step(self, gradient: Any, variable: Variable, learning_rate: Any) -> None:
        hidden, step = self._slots[variable]["momentum"], as_tensor(_step(self), variable.dtype)
        if self.warmup_steps:
            learning_rate = learning_rate * ops.minimum(step / self.warmup_steps, 1)
        mean_part = variable - (1 - self.beta_1) * hidden
        hidden.assign_sub(learning_rate * gradient / _scale(self, gradient, variable))
        mean_part += (self.beta_1 * hidden - mean_part) / step
        variable.assign(mean_part + (1 - self.beta_1) * hidden)
