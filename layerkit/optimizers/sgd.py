"""The SGD optimizer."""

from typing import Any

from layerkit.optimizers.fused import Rule
from layerkit.optimizers.optimizer import Optimizer, number


class SGD(Optimizer):
    """Gradient descent, with optional momentum.

    For a weight `w` with the gradient `g`:

    ```text
    v = momentum * v - rate * g
    w += v
    ```

    Args:
        learning_rate: A number, a LearningRateSchedule, or a function of no arguments.
        momentum: The share of `v` that each step keeps, from 0 to 1.
        nesterov: Whether to look ahead, with `w += momentum * v - rate * g`.
        **kwargs: `Optimizer`'s options: `weight_decay`, `clipnorm`, `clipvalue`, `global_clipnorm`,
            `use_ema`, `ema_momentum`, `ema_overwrite_frequency`, `loss_scale_factor`,
            `gradient_accumulation_steps` and `name`.
    """

    def __init__(
        self,
        learning_rate: Any = 0.01,
        momentum: float = 0.0,
        nesterov: bool = False,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, *args, **kwargs)
        self.momentum, self.nesterov = number("momentum", momentum, 0, 1), nesterov

    def _lk_rule_slots(self) -> list[tuple[str, ...]]:
        return [("momentum",)] if self.momentum else []

    def _lk_rule(self) -> Rule:
        return Rule("sgd", self.momentum, variant=self.nesterov)
