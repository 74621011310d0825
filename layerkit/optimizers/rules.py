"""The optimizers whose rule is in the fused kernel. Each also takes the options of `Optimizer`.

In the formulas w is a variable, g its gradient and t the step, counted from 1.
"""

from typing import Any

from layerkit import ops
from layerkit.core.errors import ArgumentError
from layerkit.core.tensor import Tensor
from layerkit.core.variable import Variable
from layerkit.optimizers.fused import Rule
from layerkit.optimizers.optimizer import Optimizer, number

__all__ = ["Adadelta", "Adagrad", "Adam", "AdamW", "Adamax", "Lion", "RMSprop", "SGD"]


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

    def _rule_slots(self) -> list[tuple[str, ...]]:
        return [("momentum",)] if self.momentum else []

    def _rule(self) -> Rule:
        return Rule("sgd", self.momentum, variant=self.nesterov)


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

    def _rule_slots(self) -> list[tuple[str, ...]]:
        used = {"velocity": True, "momentum": self.momentum, "average_gradient": self.centered}
        return [(name,) for name in used if used[name]]

    def _rule(self) -> Rule:
        return Rule("rmsprop", self.momentum, self.rho, self.epsilon, self.centered)


class _Moments(Optimizer):
    """One with moving means of the gradient and of its size."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, *args, **kwargs)
        self.beta_1, self.beta_2 = number("beta_1", beta_1, 0, 1), number("beta_2", beta_2, 0, 1)
        self.epsilon = number("epsilon", epsilon)
        if 1 in (beta_1, beta_2):
            raise ArgumentError(f"beta_1 and beta_2 must be below 1, got {beta_1} and {beta_2}")

    def _rule_slots(self) -> list[tuple[str, ...]]:
        return [("momentum", "velocity")]


class Adam(_Moments):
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

    def _rule_slots(self) -> list[tuple[str, ...]]:
        return super()._rule_slots() + ([("velocity_hat",)] if self.amsgrad else [])

    def _rule(self) -> Rule:
        return Rule("adam", self.beta_1, self.beta_2, self.epsilon)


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


class Adamax(_Moments):
    """u = max(beta_2 * u, |g|), then w -= rate / (1 - beta_1^t) * m / (u + epsilon)."""

    def _rule_slots(self) -> list[tuple[str, ...]]:
        return [("momentum", "norm")]

    def _rule(self) -> Rule:
        return Rule("adamax", self.beta_1, self.beta_2, self.epsilon)


class Adagrad(Optimizer):
    """a += g^2, then w -= rate * g / sqrt(a + epsilon)."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        initial_accumulator_value: float = 0.1,
        epsilon: float = 1e-7,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, *args, **kwargs)
        self.initial_accumulator_value = number(
            "initial_accumulator_value", initial_accumulator_value
        )
        self.epsilon = number("epsilon", epsilon)

    def _rule_slots(self) -> list[tuple[str, ...]]:
        return [("accumulator",)]

    def _first_value(self, variable: Variable, slot: str) -> Tensor:
        return ops.full_like(variable, self.initial_accumulator_value * (slot == "accumulator"))

    def _rule(self) -> Rule:
        return Rule("adagrad", epsilon=self.epsilon)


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

    def _rule_slots(self) -> list[tuple[str, ...]]:
        return [("accumulated_grad", "accumulated_delta_var")]

    def _rule(self) -> Rule:
        return Rule("adadelta", self.rho, epsilon=self.epsilon)


class Lion(Optimizer):
    """w -= rate * sign(beta_1 * m + (1 - beta_1) * g), then m = beta_2 * m + (1 - beta_2) * g."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta_1: float = 0.9,
        beta_2: float = 0.99,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, *args, **kwargs)
        self.beta_1, self.beta_2 = number("beta_1", beta_1, 0, 1), number("beta_2", beta_2, 0, 1)

    def _rule_slots(self) -> list[tuple[str, ...]]:
        return [("momentum",)]

    def _rule(self) -> Rule:
        return Rule("lion", self.beta_1, self.beta_2)
