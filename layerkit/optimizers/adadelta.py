"""The Adadelta optimizer."""

from typing import Any

from layerkit.optimizers.fused import Rule
from layerkit.optimizers.optimizer import Optimizer, number


class Adadelta(Optimizer):
    """Scales each gradient by the ratio of the recent steps' size to the recent gradients'.

    For a weight `w` with the gradient `g`:

    ```text
    v = rho * v + (1 - rho) * g^2
    d = g * sqrt(u + epsilon) / sqrt(v + epsilon)
    u = rho * u + (1 - rho) * d^2
    w -= rate * d
    ```

    Args:
        learning_rate: A number, a LearningRateSchedule, or a function of no arguments.
        rho: The share of `u` and `v` that each step keeps.
        epsilon: What keeps the division finite, and sizes the first steps.
        **kwargs: `Optimizer`'s options: `weight_decay`, `clipnorm`, `clipvalue`, `global_clipnorm`,
            `use_ema`, `ema_momentum`, `ema_overwrite_frequency`, `loss_scale_factor`,
            `gradient_accumulation_steps` and `name`.
    """

    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: float = 0.95,
        epsilon: float = 1e-7,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, *args, **kwargs)
        self.rho, self.epsilon = number("rho", rho, 0, 1), number("epsilon", epsilon)

    def _lk_rule_slots(self) -> list[tuple[str, ...]]:
        return [("accumulated_grad", "accumulated_delta_var")]

    def _lk_rule(self) -> Rule:
        return Rule("adadelta", self.rho, epsilon=self.epsilon)
