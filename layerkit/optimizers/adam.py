"""The Adam optimizer."""

from typing import Any

from layerkit.optimizers.fused import Rule
from layerkit.optimizers.moments import MomentsOptimizer


class Adam(MomentsOptimizer):
    """w -= rate * sqrt(1 - beta_2^t) / (1 - beta_1^t) * m / (sqrt(v) + epsilon)

    m and v are moving means of g and of g^2. `amsgrad` uses the largest v so far.
    """

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        amsgrad: bool = False,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, beta_1, beta_2, epsilon, *args, **kwargs)
        self.amsgrad = amsgrad

    def _lk_rule_slots(self) -> list[tuple[str, ...]]:
        return super()._lk_rule_slots() + ([("velocity_hat",)] if self.amsgrad else [])

    def _lk_rule(self) -> Rule:
        return Rule("adam", self.beta_1, self.beta_2, self.epsilon)
