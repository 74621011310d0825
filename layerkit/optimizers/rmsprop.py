"""The RMSprop optimizer."""

from typing import Any

from layerkit.optimizers.fused import Rule
from layerkit.optimizers.optimizer import Optimizer, number


class RMSprop(Optimizer):
    """v = rho * v + (1 - rho) * g^2, then w -= rate * g / sqrt(v + epsilon).

    `momentum` smooths the steps. `centered` takes the square of g's moving mean away from v.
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
