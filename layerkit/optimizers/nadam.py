"""The Nadam optimizer."""

from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.tensor import Tensor
from layerkit.core.variable import Variable
from layerkit.optimizers.base_optimizer import VariableList
from layerkit.optimizers.moments import MomentsOptimizer, step_number, update_mean, update_scale
from layerkit.optimizers.optimizer import number, scalar_variable


class Nadam(MomentsOptimizer):
    """Adam with Nesterov's momentum: each step mixes the gradient with its next moving mean.

    The momentum of that mix at step t is `beta_1 * (1 - 0.96^t / 2)`.

    Args:
        learning_rate: A number, a LearningRateSchedule, or a function of no arguments.
        beta_1: The share of the gradient's moving mean that each step keeps.
        beta_2: The share of the moving mean of its square that each step keeps.
        epsilon: What keeps the division finite.
        schedule_decay: Keras 2's factor for the exponent t above.
        **kwargs: `Optimizer`'s options: `weight_decay`, `clipnorm`, `clipvalue`, `global_clipnorm`,
            `use_ema`, `ema_momentum`, `ema_overwrite_frequency`, `loss_scale_factor`,
            `gradient_accumulation_steps` and `name`.
    """

    schedule_decay = 1.0

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        *args: Any,
        schedule_decay: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, beta_1, beta_2, epsilon, *args, **kwargs)
        if schedule_decay is not None:
            self.schedule_decay = number("schedule_decay", schedule_decay)
        self.momentum_product = scalar_variable(self, 1, "float64", "momentum_product")

    @property
    def variables(self) -> list[Variable]:
        """Those of `Optimizer`, and once it is built the product of the momenta so far."""
        return VariableList([*super().variables, *[self.momentum_product] * self.built])

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments, with `schedule_decay` only if it was given."""
        config = super().get_config()
        if "schedule_decay" not in vars(self):
            config.pop("schedule_decay", None)
        return config

    def _lk_begin_step(self) -> None:
        self.momentum_product.assign(self.momentum_product * _momentum_at(self, step_number(self)))

    def update_step(self, gradient: Any, variable: Variable, learning_rate: Any) -> None:
        now, ahead = (_momentum_at(self, step_number(self) + later) for later in (0, 1))
        product = self.momentum_product.value
        of_mean = as_tensor(ahead / (1 - product * ahead), variable.dtype)
        of_gradient = as_tensor((1 - now) / (1 - product), variable.dtype)
        mean, scale = update_mean(self, gradient, variable), update_scale(self, gradient, variable)
        variable.assign_sub(learning_rate * (of_mean * mean + of_gradient * gradient) / scale)


def _momentum_at(optimizer: Nadam, step: Tensor) -> Tensor:
    return optimizer.beta_1 * (1 - 0.5 * 0.96 ** (step * optimizer.schedule_decay))
