"""The Lamb optimizer."""

from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.variable import Variable
from layerkit.optimizers.gradients import sum_of_squares
from layerkit.optimizers.moments import MomentsOptimizer, step_number, update_mean, update_scale


class Lamb(MomentsOptimizer):
    """Adam's direction, scaled for each variable so that its norm is the variable's own."""

    def update_step(self, gradient: Any, variable: Variable, learning_rate: Any) -> None:
        mean, scale = update_mean(self, gradient, variable), update_scale(self, gradient, variable)
        direction = mean / as_tensor(1 - self.beta_1 ** step_number(self), variable.dtype) / scale
        own, proposed = (ops.sqrt(sum_of_squares(x)) for x in (variable.value, direction))
        trust = ops.where((own > 0) & (proposed > 0), own / proposed, 1)
        variable.assign_sub(trust * learning_rate * direction)
