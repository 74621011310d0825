"""The Adadelta optimizer."""

from typing import Any

from layerkit.optimizers.fused import Rule
from layerkit.optimizers.optimizer import Optimizer, number


class Adadelta(Optimizer):
    """w -= rate * d, for d = g * sqrt(mean(d^2) + epsilon) / sqrt(mean(g^2) + epsilon).

    The means are moving ones, which keep a share `rho` at each step.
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
