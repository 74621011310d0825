"""What the optimizers with moving means of the gradient and of its square have in common."""

from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError
from layerkit.core.tensor import Tensor
from layerkit.core.variable import Variable
from layerkit.optimizers.optimizer import Optimizer, number


class MomentsOptimizer(Optimizer):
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

    def _lk_rule_slots(self) -> list[tuple[str, ...]]:
        return [("momentum", "velocity")]


def step_number(optimizer: Optimizer) -> Tensor:
    """The number of this update, from 1. Powers of it are worked out in float64."""
    return as_tensor(optimizer.iterations + 1, "float64")


def blend(mean: Variable, value: Tensor, share: Any) -> Tensor:
    """Moves a mean a share of the way to `value`, and gives the result."""
    result = mean + (value - mean) * share
    mean.assign(result)
    return result


def update_mean(optimizer: MomentsOptimizer, gradient: Tensor, variable: Variable) -> Tensor:
    """Updates the gradient's moving mean, and gives it."""
    return blend(
        optimizer._lk_optimizer.slots[variable]["momentum"], gradient, 1 - optimizer.beta_1
    )


def update_scale(optimizer: MomentsOptimizer, gradient: Tensor, variable: Variable) -> Tensor:
    """Updates the moving mean square, and gives its unbiased root plus epsilon."""
    share = 1 - optimizer.beta_2
    square = blend(optimizer._lk_optimizer.slots[variable]["velocity"], ops.square(gradient), share)
    bias = as_tensor(1 - optimizer.beta_2 ** step_number(optimizer), variable.dtype)
    return ops.sqrt(square / bias) + optimizer.epsilon
