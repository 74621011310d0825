"""The Ftrl optimizer."""

import math
from typing import Any

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.core.variable import Variable
from layerkit.optimizers.optimizer import Optimizer, number


class Ftrl(Optimizer):
    """Follow the regularised leader, whose L1 penalty sets weights to exactly zero.

    Args:
        learning_rate: A number, a LearningRateSchedule, or a function of no arguments.
        learning_rate_power: How the rate falls with the sum of squared gradients. 0 fixes it.
        initial_accumulator_value: Where that sum starts.
        l1_regularization_strength: The L1 penalty on the solution. More of it gives more zeros.
        l2_regularization_strength: The L2 penalty on the solution.
        l2_shrinkage_regularization_strength: An L2 penalty that is added to the gradient.
        beta: Damps the first steps.
        **kwargs: `Optimizer`'s options: `weight_decay`, `clipnorm`, `clipvalue`, `global_clipnorm`,
            `use_ema`, `ema_momentum`, `ema_overwrite_frequency`, `loss_scale_factor`,
            `gradient_accumulation_steps` and `name`.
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

    def _lk_rule_slots(self) -> list[tuple[str, ...]]:
        return [("accumulator", "linear")]

    def _lk_first_value(self, variable: Variable, slot: str) -> Tensor:
        return ops.full_like(
            variable, self.initial_accumulator_value if slot == "accumulator" else 0
        )

    def update_step(self, gradient: Any, variable: Variable, learning_rate: Any) -> None:
        squares, linear = (
            self._lk_optimizer.slots[variable][name] for name in ("accumulator", "linear")
        )
        before = _stiffness(self, squares)
        after = _stiffness(self, squares.assign_add(ops.square(gradient)))
        pull = 2 * self.l2_shrinkage_regularization_strength - (after - before) / learning_rate
        linear.assign_add(gradient + pull * variable)
        curvature = (after + self.beta) / learning_rate + 2 * self.l2_regularization_strength
        l1 = self.l1_regularization_strength
        variable.assign((ops.clip(linear, -l1, l1) - linear) / curvature)


def _stiffness(optimizer: Ftrl, squares: Any) -> Tensor:
    power = -optimizer.learning_rate_power
    return ops.sqrt(squares) if power == 0.5 else squares**power
