"""Learning rates that depend on the step. They are worked out in float64."""

import math
from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError, UnsupportedError
from layerkit.core.exports import export
from layerkit.core.family import family_functions
from layerkit.core.serialization import Configurable
from layerkit.core.tensor import Tensor
from layerkit.core.trackable import Trackable

__all__ = [
    "CosineDecay",
    "CosineDecayRestarts",
    "ExponentialDecay",
    "InverseTimeDecay",
    "LearningRateSchedule",
    "PiecewiseConstantDecay",
    "PolynomialDecay",
    "deserialize",
    "serialize",
]


def _positive(name: str, value: Any) -> Any:
    if not value > 0:
        raise ArgumentError(f"{name} must be positive, got {value}")
    return value


def _wide(step: Any) -> Tensor:
    return as_tensor(step, "float64")


def _half_cosine(progress: Tensor) -> Tensor:
    return 0.5 * (1 + ops.cos(math.pi * progress))


class LearningRateSchedule(Trackable, Configurable):
    """Subclasses define `__call__(step)` in ops, where `step` is a tensor that counts from 0."""

    _family = "optimizers.schedules"

    def __init__(self) -> None:
        pass

    def __call__(self, step: Any) -> Any:
        raise UnsupportedError(f"{type(self).__name__} must define __call__(self, step)")


class _Decay(LearningRateSchedule):
    def __init__(
        self,
        initial_learning_rate: float,
        decay_steps: float,
        decay_rate: float,
        staircase: bool = False,
        name: str | None = None,
    ) -> None:
        self.initial_learning_rate, self.decay_rate = initial_learning_rate, decay_rate
        self.decay_steps, self.staircase = _positive("decay_steps", decay_steps), staircase
        self.name = name or type(self).__name__

    def _periods(self, step: Any) -> Tensor:
        periods = _wide(step) / self.decay_steps
        return ops.floor(periods) if self.staircase else periods


class ExponentialDecay(_Decay):
    """initial * decay_rate^(step / decay_steps). `staircase` rounds the quotient down."""

    def __call__(self, step: Any) -> Tensor:
        return self.initial_learning_rate * ops.power(self.decay_rate, self._periods(step))


class InverseTimeDecay(_Decay):
    """initial / (1 + decay_rate * step / decay_steps). `staircase` rounds the quotient down."""

    def __call__(self, step: Any) -> Tensor:
        return self.initial_learning_rate / (1 + self.decay_rate * self._periods(step))


class PiecewiseConstantDecay(LearningRateSchedule):
    """values[i] up to and including the step boundaries[i], and the last value after that."""

    def __init__(
        self, boundaries: Sequence[float], values: Sequence[float], name: str = "PiecewiseConstant"
    ) -> None:
        if len(values) != len(boundaries) + 1:
            raise ArgumentError(
                f"{len(boundaries)} boundaries need {len(boundaries) + 1} values, got {len(values)}"
            )
        if list(boundaries) != sorted(boundaries):
            raise ArgumentError(f"boundaries must be in rising order, got {boundaries}")
        self.boundaries, self.values, self.name = boundaries, values, name

    def __call__(self, step: Any) -> Tensor:
        passed = ops.sum(ops.expand_dims(_wide(step), -1) > _wide(self.boundaries), -1)
        return ops.take(_wide(self.values), passed, axis=0)


class PolynomialDecay(LearningRateSchedule):
    """end + (initial - end) * (1 - step / decay_steps)^power, and then the end rate.

    With `cycle`, decay_steps grows to its first multiple that is not below the step.
    """

    def __init__(
        self,
        initial_learning_rate: float,
        decay_steps: float,
        end_learning_rate: float = 0.0001,
        power: float = 1.0,
        cycle: bool = False,
        name: str = "PolynomialDecay",
    ) -> None:
        self.initial_learning_rate, self.end_learning_rate = (
            initial_learning_rate,
            end_learning_rate,
        )
        self.decay_steps, self.power = _positive("decay_steps", decay_steps), power
        self.cycle, self.name = cycle, name

    def __call__(self, step: Any) -> Tensor:
        progress = _wide(step) / self.decay_steps
        progress = (
            progress / ops.maximum(ops.ceil(progress), 1)
            if self.cycle
            else ops.minimum(progress, 1)
        )
        span = self.initial_learning_rate - self.end_learning_rate
        return self.end_learning_rate + span * (1 - progress) ** self.power


class CosineDecay(LearningRateSchedule):
    """Falls along half a cosine for `decay_steps`, to a share `alpha` of where it began.

    With a `warmup_target`, it first goes straight from the initial rate to that, in `warmup_steps`.
    """

    def __init__(
        self,
        initial_learning_rate: float,
        decay_steps: float,
        alpha: float = 0.0,
        name: str = "CosineDecay",
        warmup_target: float | None = None,
        warmup_steps: float = 0,
    ) -> None:
        self.initial_learning_rate, self.alpha, self.name = initial_learning_rate, alpha, name
        self.decay_steps = _positive("decay_steps", decay_steps)
        self.warmup_target, self.warmup_steps = warmup_target, warmup_steps

    def _decayed(self, peak: float, steps: Tensor) -> Tensor:
        share = _half_cosine(ops.minimum(steps / self.decay_steps, 1))
        return peak * ((1 - self.alpha) * share + self.alpha)

    def __call__(self, step: Any) -> Tensor:
        step, start, peak = _wide(step), self.initial_learning_rate, self.warmup_target
        if peak is None:
            return self._decayed(start, step)
        rising = start + (peak - start) * (step / self.warmup_steps)
        return ops.where(
            step < self.warmup_steps, rising, self._decayed(peak, step - self.warmup_steps)
        )


class CosineDecayRestarts(LearningRateSchedule):
    """Cosine decays, each `t_mul` times as long and `m_mul` times as high as the one before."""

    def __init__(
        self,
        initial_learning_rate: float,
        first_decay_steps: float,
        t_mul: float = 2.0,
        m_mul: float = 1.0,
        alpha: float = 0.0,
        name: str = "SGDRDecay",
    ) -> None:
        self.initial_learning_rate, self.alpha, self.name = initial_learning_rate, alpha, name
        self.first_decay_steps = _positive("first_decay_steps", first_decay_steps)
        self.t_mul, self.m_mul = _positive("t_mul", t_mul), m_mul

    def __call__(self, step: Any) -> Tensor:
        time, growth = _wide(step) / self.first_decay_steps, self.t_mul
        if growth == 1:
            restarts = ops.floor(time)
            progress = time - restarts
        else:  # the nudge keeps rounding from putting a restart off by a step
            restarts = ops.floor(ops.log1p(time * (growth - 1)) / math.log(growth) + 1e-12)
            length = growth**restarts
            progress = (time - (length - 1) / (growth - 1)) / length
        share = self.m_mul**restarts * _half_cosine(progress)
        return self.initial_learning_rate * ((1 - self.alpha) * share + self.alpha)


_, serialize, deserialize = family_functions("optimizers.schedules")
export(__name__)
