"""The Adafactor optimizer."""

import math
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.tensor import Tensor
from layerkit.core.variable import Variable
from layerkit.optimizers.moments import blend, step_number
from layerkit.optimizers.optimizer import Optimizer, number


class Adafactor(Optimizer):
    """Scales the gradient by a mean square that, for a matrix, is a row factor times a column one.

    Args:
        learning_rate: A number, a LearningRateSchedule, or a function of no arguments.
        beta_2_decay: At step t, the mean square moves a share t^beta_2_decay of the way.
        epsilon_1: Is added to the squared gradient.
        epsilon_2: Steps are in proportion to the variable's root mean square, or at least to this.
        clip_threshold: The largest root mean square of a scaled gradient.
        relative_step: Kept for configs. As in Keras, the rate is capped at 1 / sqrt(t) either way.
        **kwargs: `Optimizer`'s options: `weight_decay`, `clipnorm`, `clipvalue`, `global_clipnorm`,
            `use_ema`, `ema_momentum`, `ema_overwrite_frequency`, `loss_scale_factor`,
            `gradient_accumulation_steps` and `name`.
    """

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta_2_decay: float = -0.8,
        epsilon_1: float = 1e-30,
        epsilon_2: float = 1e-3,
        clip_threshold: float = 1.0,
        relative_step: bool = True,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, *args, **kwargs)
        self.beta_2_decay = number("beta_2_decay", beta_2_decay, -math.inf, 0)
        self.epsilon_1, self.epsilon_2 = (
            number("epsilon_1", epsilon_1),
            number("epsilon_2", epsilon_2),
        )
        self.clip_threshold, self.relative_step = (
            number("clip_threshold", clip_threshold),
            relative_step,
        )

    def _lk_rule_slots(self) -> list[tuple[str, ...]]:
        return [("row_factor", "column_factor", "velocity")]

    def _lk_first_value(self, variable: Variable, slot: str) -> Tensor:
        shape = tuple(variable.shape)
        if slot.endswith("_factor") and len(shape) < 2:
            shape = ()  # a vector's are unused scalars, which Keras's files hold
        elif slot == "row_factor":
            shape = shape[:-1]
        elif slot == "column_factor":
            shape = shape[:-2] + shape[-1:]
        return ops.zeros(shape, variable.dtype)

    def update_step(self, gradient: Any, variable: Variable, learning_rate: Any) -> None:
        slots, step = (
            self._lk_optimizer.slots[variable],
            as_tensor(step_number(self), variable.dtype),
        )
        learning_rate = ops.minimum(learning_rate, ops.rsqrt(step))
        squares, share = ops.square(gradient) + self.epsilon_1, step**self.beta_2_decay
        if variable.ndim < 2:
            mean_square = blend(slots["velocity"], squares, share)
        else:
            rows = blend(slots["row_factor"], ops.mean(squares, -1), share)
            columns = blend(slots["column_factor"], ops.mean(squares, -2), share)
            rows /= ops.mean(rows, -1, keepdims=True)
            mean_square = ops.expand_dims(rows, -1) * ops.expand_dims(columns, -2)
            slots["velocity"].assign(mean_square)
        direction = ops.divide_no_nan(gradient, ops.sqrt(mean_square))
        own, proposed = (ops.sqrt(ops.mean(ops.square(x))) for x in (variable, direction))
        size = (
            learning_rate
            * ops.maximum(own, self.epsilon_2)
            / ops.maximum(proposed / self.clip_threshold, 1)
        )
        variable.assign_sub(size * direction)
