"""The Adam optimizer."""

from typing import Any

from layerkit.optimizers.fused import Rule
from layerkit.optimizers.moments import MomentsOptimizer


class Adam(MomentsOptimizer):
    """Steps along the gradient's moving mean, scaled by the root of its moving mean square.

    For a weight `w` with the gradient `g` at step t:

    ```text
    m = beta_1 * m + (1 - beta_1) * g
    v = beta_2 * v + (1 - beta_2) * g^2
    w -= rate * sqrt(1 - beta_2^t) / (1 - beta_1^t) * m / (sqrt(v) + epsilon)
    ```

    Args:
        learning_rate: A number, a LearningRateSchedule, or a function of no arguments.
        beta_1: The share of `m`, the gradient's moving mean, that each step keeps.
        beta_2: The share of `v`, the moving mean of its square, that each step keeps.
        epsilon: What keeps the division finite.
        amsgrad: Whether to divide by the largest `v` so far.
        **kwargs: `Optimizer`'s options: `weight_decay`, `clipnorm`, `clipvalue`, `global_clipnorm`,
            `use_ema`, `ema_momentum`, `ema_overwrite_frequency`, `loss_scale_factor`,
            `gradient_accumulation_steps` and `name`.

    Example:
        ```python
        import layerkit as keras

        w = keras.Variable(1.0)
        optimizer = keras.optimizers.Adam(learning_rate=0.1)  # or hand it to `compile`
        with keras.GradientTape() as tape:
            loss = w * w
        optimizer.apply(tape.gradient(loss, [w]), [w])
        assert round(float(w), 3) == 0.9
        ```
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
