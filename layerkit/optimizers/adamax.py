"""The Adamax optimizer."""

from layerkit.optimizers.fused import Rule
from layerkit.optimizers.moments import MomentsOptimizer


class Adamax(MomentsOptimizer):
    """u = max(beta_2 * u, |g|), then w -= rate / (1 - beta_1^t) * m / (u + epsilon)."""

    def _lk_rule_slots(self) -> list[tuple[str, ...]]:
        return [("momentum", "norm")]

    def _lk_rule(self) -> Rule:
        return Rule("adamax", self.beta_1, self.beta_2, self.epsilon)
