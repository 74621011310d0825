"""The SGD optimizer."""

from typing import Any

from layerkit.optimizers.fused import Rule
from layerkit.optimizers.optimizer import Optimizer, number


class SGD(Optimizer):
    """v = momentum * v - rate * g, then w += v. With `nesterov`, w += momentum * v - rate * g."""

    def __init__(
        self,
        learning_rate: Any = 0.01,
        momentum: float = 0.0,
        nesterov: bool = False,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, *args, **kwargs)
        self.momentum, self.nesterov = number("momentum", momentum, 0, 1), nesterov

    def _lk_rule_slots(self) -> list[tuple[str, ...]]:
        return [("momentum",)] if self.momentum else []

    def _lk_rule(self) -> Rule:
        return Rule("sgd", self.momentum, variant=self.nesterov)
