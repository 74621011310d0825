"""The Lion optimizer."""

from typing import Any

from layerkit.optimizers.fused import Rule
from layerkit.optimizers.optimizer import Optimizer, number


class Lion(Optimizer):
    """Moves every weight by the same amount, along the sign of its momentum.

    For a weight `w` with the gradient `g`:

    ```text
    w -= rate * sign(beta_1 * m + (1 - beta_1) * g)
    m = beta_2 * m + (1 - beta_2) * g
    ```

    Args:
        learning_rate: A number, a LearningRateSchedule, or a function of no arguments.
        beta_1: The momentum's share in the step's direction.
        beta_2: The share of the momentum that each step keeps.
        **kwargs: `Optimizer`'s options: `weight_decay`, `clipnorm`, `clipvalue`, `global_clipnorm`,
            `use_ema`, `ema_momentum`, `ema_overwrite_frequency`, `loss_scale_factor`,
            `gradient_accumulation_steps` and `name`.
    """

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta_1: float = 0.9,
        beta_2: float = 0.99,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, *args, **kwargs)
        self.beta_1, self.beta_2 = number("beta_1", beta_1, 0, 1), number("beta_2", beta_2, 0, 1)

    def _lk_rule_slots(self) -> list[tuple[str, ...]]:
        return [("momentum",)]

    def _lk_rule(self) -> Rule:
        return Rule("lion", self.beta_1, self.beta_2)
