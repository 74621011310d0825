"""The AdamW optimizer."""

from typing import Any

from layerkit.optimizers.adam import Adam
from layerkit.optimizers.optimizer import number


class AdamW(Adam):
    """Adam, with weight decay by default."""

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
