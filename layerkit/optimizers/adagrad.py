"""The Adagrad optimizer."""

from typing import Any

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.core.variable import Variable
from layerkit.optimizers.fused import Rule
from layerkit.optimizers.optimizer import Optimizer, number


class Adagrad(Optimizer):
    """Takes smaller steps for a weight the more gradient it has had.

    For a weight `w` with the gradient `g`:

    ```text
    a += g^2
    w -= rate * g / sqrt(a + epsilon)
    ```

    Args:
        learning_rate: A number, a LearningRateSchedule, or a function of no arguments.
        initial_accumulator_value: Where `a` starts.
        epsilon: What keeps the division finite.
        **kwargs: `Optimizer`'s options: `weight_decay`, `clipnorm`, `clipvalue`, `global_clipnorm`,
            `use_ema`, `ema_momentum`, `ema_overwrite_frequency`, `loss_scale_factor`,
            `gradient_accumulation_steps` and `name`.
    """

    def __init__(
        self,
        learning_rate: Any = 0.001,
        initial_accumulator_value: float = 0.1,
        epsilon: float = 1e-7,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, *args, **kwargs)
        self.initial_accumulator_value = number(
            "initial_accumulator_value", initial_accumulator_value
        )
        self.epsilon = number("epsilon", epsilon)

    def _lk_rule_slots(self) -> list[tuple[str, ...]]:
        return [("accumulator",)]

    def _lk_first_value(self, variable: Variable, slot: str) -> Tensor:
        return ops.full_like(variable, self.initial_accumulator_value * (slot == "accumulator"))

    def _lk_rule(self) -> Rule:
        return Rule("adagrad", epsilon=self.epsilon)
