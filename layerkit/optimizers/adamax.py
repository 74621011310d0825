"""The Adamax optimizer."""

from layerkit.optimizers.fused import Rule
from layerkit.optimizers.moments import MomentsOptimizer


class Adamax(MomentsOptimizer):
    """Adam with the gradient's largest recent size in place of its root mean square.

    For a weight `w` with the gradient `g` at step t:

    ```text
    m = beta_1 * m + (1 - beta_1) * g
    u = max(beta_2 * u, |g|)
    w -= rate / (1 - beta_1^t) * m / (u + epsilon)
    ```

    Args:
        learning_rate: A number, a LearningRateSchedule, or a function of no arguments.
        beta_1: The share of `m`, the gradient's moving mean, that each step keeps.
        beta_2: The share of `u` that each step keeps.
        epsilon: What keeps the division finite.
        **kwargs: `Optimizer`'s options: `weight_decay`, `clipnorm`, `clipvalue`, `global_clipnorm`,
            `use_ema`, `ema_momentum`, `ema_overwrite_frequency`, `loss_scale_factor`,
            `gradient_accumulation_steps` and `name`.
    """

    def _lk_rule_slots(self) -> list[tuple[str, ...]]:
        return [("momentum", "norm")]

    def _lk_rule(self) -> Rule:
        return Rule("adamax", self.beta_1, self.beta_2, self.epsilon)
