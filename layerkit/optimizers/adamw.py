"""The AdamW optimizer."""

from typing import Any

from layerkit.optimizers.adam import Adam
from layerkit.optimizers.optimizer import number


class AdamW(Adam):
    """Adam with weight decay, which shrinks the weights apart from the gradient.

    For a weight `w` with the gradient `g` at step t:

    ```text
    w -= rate * weight_decay * w
    m = beta_1 * m + (1 - beta_1) * g
    v = beta_2 * v + (1 - beta_2) * g^2
    w -= rate * sqrt(1 - beta_2^t) / (1 - beta_1^t) * m / (sqrt(v) + epsilon)
    ```

    Args:
        learning_rate: A number, a LearningRateSchedule, or a function of no arguments.
        weight_decay: How fast the weights shrink. `exclude_from_weight_decay` spares some.
        beta_1: The share of `m`, the gradient's moving mean, that each step keeps.
        beta_2: The share of `v`, the moving mean of its square, that each step keeps.
        epsilon: What keeps the division finite.
        amsgrad: Whether to divide by the largest `v` so far.
        **kwargs: `Optimizer`'s other options, such as `clipnorm`, `use_ema` and `name`.
    """

    def __init__(
        self,
        learning_rate: Any = 0.001,
        weight_decay: float = 0.004,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        amsgrad: bool = False,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        weight_decay = number("weight_decay", weight_decay)
        super().__init__(
            learning_rate, beta_1, beta_2, epsilon, amsgrad, weight_decay, *args, **kwargs
        )
