"""The ScheduleFreeAdamW optimizer."""

from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.variable import Variable
from layerkit.optimizers.moments import MomentsOptimizer, step_number, update_scale
from layerkit.optimizers.optimizer import number


class ScheduleFreeAdamW(MomentsOptimizer):
    """Takes Adam's steps, less momentum, on a hidden copy z of each variable.

    The variable is `beta_1` times the mean of all z so far, plus `1 - beta_1` times the latest.
    That averaging takes the place of a schedule.

    Args:
        learning_rate: A number, a LearningRateSchedule, or a function of no arguments.
        beta_1: The mean's share in the variable.
        beta_2: The share of the gradient's moving mean square that each step keeps.
        epsilon: What keeps the division finite.
        warmup_steps: The number of steps over which the rate rises from zero.
        **kwargs: `Optimizer`'s options: `weight_decay`, `clipnorm`, `clipvalue`, `global_clipnorm`,
            `use_ema`, `ema_momentum`, `ema_overwrite_frequency`, `loss_scale_factor`,
            `gradient_accumulation_steps` and `name`.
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

    def _lk_copy_names(self) -> tuple[str, ...]:
        return (*super()._lk_copy_names(), "momentum")

    def update_step(self, gradient: Any, variable: Variable, learning_rate: Any) -> None:
        hidden, step = (
            self._lk_optimizer.slots[variable]["momentum"],
            as_tensor(step_number(self), variable.dtype),
        )
        hidden.assign(ops.where(step == 1, variable, hidden))  # it may have changed since `build`
        if self.warmup_steps:
            learning_rate = learning_rate * ops.minimum(step / self.warmup_steps, 1)
        mean_part = variable - (1 - self.beta_1) * hidden
        hidden.assign_sub(learning_rate * gradient / update_scale(self, gradient, variable))
        mean_part += (self.beta_1 * hidden - mean_part) / step
        variable.assign(mean_part + (1 - self.beta_1) * hidden)
