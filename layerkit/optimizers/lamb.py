"""The Lamb optimizer."""

from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.variable import Variable
from layerkit.optimizers.gradients import sum_of_squares
from layerkit.optimizers.moments import MomentsOptimizer, step_number, update_mean, update_scale


class Lamb(MomentsOptimizer):
    """Adam's direction, scaled for each variable to that variable's norm. It suits large batches.

    For a weight `w` with the gradient `g` at step t:

    ```text
    m = beta_1 * m + (1 - beta_1) * g
    v = beta_2 * v + (1 - beta_2) * g^2
    d = m / (1 - beta_1^t) / (sqrt(v / (1 - beta_2^t)) + epsilon)
    w -= rate * norm(w) / norm(d) * d
    ```

    If either norm is zero, their ratio counts as 1.

    Args:
        learning_rate: A number, a LearningRateSchedule, or a function of no arguments.
        beta_1: The share of `m`, the gradient's moving mean, that each step keeps.
        beta_2: The share of `v`, the moving mean of its square, that each step keeps.
        epsilon: What keeps the division finite.
        **kwargs: `Optimizer`'s options: `weight_decay`, `clipnorm`, `clipvalue`, `global_clipnorm`,
            `use_ema`, `ema_momentum`, `ema_overwrite_frequency`, `loss_scale_factor`,
            `gradient_accumulation_steps` and `name`.
    """

    def update_step(self, gradient: Any, variable: Variable, learning_rate: Any) -> None:
        mean, scale = update_mean(self, gradient, variable), update_scale(self, gradient, variable)
        direction = mean / as_tensor(1 - self.beta_1 ** step_number(self), variable.dtype) / scale
        own, proposed = (ops.sqrt(sum_of_squares(x)) for x in (variable.value, direction))
        trust = ops.where((own > 0) & (proposed > 0), own / proposed, 1)
        variable.assign_sub(trust * learning_rate * direction)
