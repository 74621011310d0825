"""The RMSprop optimizer."""

from typing import Any

from layerkit.optimizers.fused import Rule
from layerkit.optimizers.optimizer import Optimizer, number


class RMSprop(Optimizer):
    """Divides the gradient by the root of its moving mean square.

    For a weight `w` with the gradient `g`:

    ```text
    v = rho * v + (1 - rho) * g^2
    step = momentum * step + rate * g / sqrt(v + epsilon)
    w -= step
    ```

    Args:
        learning_rate: A number, a LearningRateSchedule, or a function of no arguments.
        rho: The share of `v` that each step keeps.
        momentum: The share of the last step that is taken again.
        epsilon: What keeps the division finite.
        centered: Whether the square of the gradient's moving mean is taken from `v` in the divisor.
        **kwargs: `Optimizer`'s options: `weight_decay`, `clipnorm`, `clipvalue`, `global_clipnorm`,
            `use_ema`, `ema_momentum`, `ema_overwrite_frequency`, `loss_scale_factor`,
            `gradient_accumulation_steps` and `name`.
    """

    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: float = 0.9,
        momentum: float = 0.0,
        epsilon: float = 1e-7,
        centered: bool = False,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, *args, **kwargs)
        self.rho, self.momentum = number("rho", rho, 0, 1), number("momentum", momentum, 0, 1)
        self.epsilon, self.centered = number("epsilon", epsilon), centered

    def _lk_rule_slots(self) -> list[tuple[str, ...]]:
        used = {"velocity": True, "momentum": self.momentum, "average_gradient": self.centered}
        return [(name,) for name in used if used[name]]

    def _lk_rule(self) -> Rule:
        return Rule("rmsprop", self.momentum, self.rho, self.epsilon, self.centered)
