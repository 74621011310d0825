"""Muon."""

import math
import re
from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.tensor import Tensor
from layerkit.core.variable import Variable
from layerkit.ops.numpy.matrix_product import product
from layerkit.optimizers.exclusions import is_excluded
from layerkit.optimizers.fused import Rule
from layerkit.optimizers.gradients import sum_of_squares
from layerkit.optimizers.optimizer import Optimizer, number


class Muon(Optimizer):
    """Moves each matrix along its momentum made nearly orthogonal, and other variables by AdamW.

    The momentum X is scaled to a norm of 1, and then `ns_steps` times becomes
    `a * X + (b * G + c * G @ G) @ X`, where `G = X @ X^T`.

    Args:
        learning_rate: A number, a LearningRateSchedule, or a function of no arguments.
        adam_beta_1: AdamW's `beta_1`.
        adam_beta_2: AdamW's `beta_2`.
        adam_weight_decay: The weight decay of the variables that take AdamW.
        epsilon: AdamW's `epsilon`.
        weight_decay: The weight decay of the matrices.
        exclude_layers: Regular expressions. A matrix with one in its path takes AdamW.
        exclude_embeddings: Whether a matrix with "embedding" in its path takes AdamW.
        muon_a: The coefficient `a` above.
        muon_b: The coefficient `b`.
        muon_c: The coefficient `c`.
        adam_lr_ratio: AdamW's learning rate, as a share of the matrices'.
        momentum: The share of the matrices' momentum that each step keeps.
        ns_steps: The number of those Newton-Schulz steps.
        nesterov: Whether the momentum looks one step ahead.
        rms_rate: Unless None, steps are scaled by this times the root of the longer side.
        **kwargs: `Optimizer`'s other options, such as `clipnorm`, `use_ema` and `name`.
    """

    def __init__(
        self,
        learning_rate: Any = 0.001,
        adam_beta_1: float = 0.9,
        adam_beta_2: float = 0.999,
        adam_weight_decay: float | None = 0.004,
        epsilon: float = 1e-7,
        weight_decay: float | None = 0.004,
        *args: Any,
        exclude_layers: Sequence[str] | None = None,
        exclude_embeddings: bool = True,
        muon_a: float = 3.4445,
        muon_b: float = -4.775,
        muon_c: float = 2.0315,
        adam_lr_ratio: float = 1,
        momentum: float = 0.95,
        ns_steps: int = 5,
        nesterov: bool = True,
        rms_rate: float | None = 0.2,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, weight_decay, *args, **kwargs)
        self.adam_beta_1 = number("adam_beta_1", adam_beta_1, 0, 1)
        self.adam_beta_2 = number("adam_beta_2", adam_beta_2, 0, 1)
        self.adam_weight_decay, self.adam_lr_ratio = adam_weight_decay, adam_lr_ratio
        self.epsilon, self.rms_rate = number("epsilon", epsilon), rms_rate
        self.exclude_layers, self.exclude_embeddings = (
            list(exclude_layers or ()),
            exclude_embeddings,
        )
        self.muon_a, self.muon_b, self.muon_c, self.ns_steps = muon_a, muon_b, muon_c, ns_steps
        self.momentum, self.nesterov = number("momentum", momentum, 0, 1), nesterov

    def _lk_rule_slots(self) -> list[tuple[str, ...]]:
        return [("momentum", "velocity")]

    def _lk_first_value(self, variable: Variable, slot: str) -> Tensor | None:
        unused = slot == "velocity" and not _takes_adam(self, variable)
        return None if unused else super()._lk_first_value(variable, slot)

    def _lk_decay_of(self, variable: Variable) -> float:
        if is_excluded(self._lk_optimizer, variable):
            return 0.0
        return (self.adam_weight_decay if _takes_adam(self, variable) else self.weight_decay) or 0.0

    def _lk_rule(self) -> Rule:
        return Rule("adam", self.adam_beta_1, self.adam_beta_2, self.epsilon)

    def update_step(self, gradient: Any, variable: Variable, learning_rate: Any) -> None:
        if _takes_adam(self, variable):
            super().update_step(gradient, variable, learning_rate * self.adam_lr_ratio)
            return
        velocity = self._lk_optimizer.slots[variable]["momentum"]
        direction = as_tensor(velocity.assign(self.momentum * velocity + gradient))
        if self.nesterov:
            direction = gradient + self.momentum * direction
        direction = self.zeropower_via_newtonschulz5(direction, self.ns_steps)
        variable.assign_sub(self.lr_adjust(learning_rate * direction))

    def zeropower_via_newtonschulz5(self, x: Any, steps: int) -> Tensor:
        """The matrix with its singular values all moved near 1, by Newton-Schulz iteration.

        Args:
            x: A matrix.
            steps: How many times the polynomial is applied.
        """
        x = as_tensor(x)
        tall = x.shape[0] > x.shape[1]
        x = ops.transpose(x) if tall else x
        x /= ops.sqrt(sum_of_squares(x)) + 1e-7
        for _ in range(steps):
            gram = product(x, x, transpose_b=True)
            x = self.muon_a * x + product(self.muon_b * gram + self.muon_c * product(gram, gram), x)
        return ops.transpose(x) if tall else x

    def lr_adjust(self, x: Any) -> Any:
        """The step `x` times `rms_rate` and the root of its longer side, unless that is None."""
        return x if self.rms_rate is None else x * (self.rms_rate * math.sqrt(max(x.shape)))


def _takes_adam(optimizer: Muon, variable: Variable) -> bool:
    return (
        variable.ndim != 2
        or (optimizer.exclude_embeddings and "embedding" in variable.path.lower())
        or any(re.search(pattern, variable.path) for pattern in optimizer.exclude_layers)
    )
