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

    _lk_family = "optimizers.schedules"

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


def _periods(schedule: _Decay, step: Any) -> Tensor:
    periods = _wide(step) / schedule.decay_steps
    return ops.floor(periods) if schedule.staircase else periods


class ExponentialDecay(_Decay):
    """`initial_learning_rate * decay_rate^(step / decay_steps)`

    Args:
        initial_learning_rate: The rate at step 0.
        decay_steps: The number of steps in one period.
        decay_rate: What each period multiplies the rate by.
        staircase: Whether `step / decay_steps` is rounded down, so that the rate falls in jumps.
        name: A label.

    Example:
        ```python
        import layerkit as keras

        schedule = keras.optimizers.schedules.ExponentialDecay(0.1, 1000, decay_rate=0.5)
        optimizer = keras.optimizers.SGD(schedule)
        assert float(schedule(1000)) == 0.05
        ```
    """

    def __call__(self, step: Any) -> Tensor:
        return self.initial_learning_rate * ops.power(self.decay_rate, _periods(self, step))


class InverseTimeDecay(_Decay):
    """`initial_learning_rate / (1 + decay_rate * step / decay_steps)`

    Args:
        initial_learning_rate: The rate at step 0.
        decay_steps: The number of steps in one period.
        decay_rate: What each period adds to the divisor.
        staircase: Whether `step / decay_steps` is rounded down, so that the rate falls in jumps.
        name: A label.
    """

    def __call__(self, step: Any) -> Tensor:
        return self.initial_learning_rate / (1 + self.decay_rate * _periods(self, step))


class PiecewiseConstantDecay(LearningRateSchedule):
    """`values[i]` up to and including the step `boundaries[i]`, and the last value after that.

    Args:
        boundaries: Steps, in rising order.
        values: The rates: one more than there are boundaries.
        name: A label.
    """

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
    """`end + (initial - end) * (1 - step / decay_steps)^power`, and then the end rate.

    Args:
        initial_learning_rate: The rate at step 0.
        decay_steps: The number of steps to the end rate.
        end_learning_rate: That rate.
        power: The exponent. With 1 the rate falls in a straight line.
        cycle: Whether `decay_steps` grows to its first multiple that is not below the step, so that
            the rate rises again each time that it reaches the end.
        name: A label.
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
    """Falls along half a cosine, after an optional warm-up, and then stays.

    From its peak, the rate is `peak * (alpha + (1 - alpha) * (1 + cos(pi * p)) / 2)`, where `p`
    goes from 0 to 1.

    Args:
        initial_learning_rate: The rate at step 0.
        decay_steps: The length of the fall, which starts after the warm-up.
        alpha: The last rate, as a share of the peak.
        name: A label.
        warmup_target: The peak, to which the rate first rises in a straight line. With None there
            is no warm-up, and the peak is the initial rate.
        warmup_steps: The length of that rise.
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

    def __call__(self, step: Any) -> Tensor:
        step, start, peak = _wide(step), self.initial_learning_rate, self.warmup_target
        if peak is None:
            return _decayed(self, start, step)
        rising = start + (peak - start) * (step / self.warmup_steps)
        return ops.where(
            step < self.warmup_steps, rising, _decayed(self, peak, step - self.warmup_steps)
        )


def _decayed(schedule: CosineDecay, peak: float, steps: Tensor) -> Tensor:
    share = _half_cosine(ops.minimum(steps / schedule.decay_steps, 1))
    return peak * ((1 - schedule.alpha) * share + schedule.alpha)


class CosineDecayRestarts(LearningRateSchedule):
    """Falls along half a cosine, again and again.

    Args:
        initial_learning_rate: The rate at step 0.
        first_decay_steps: The length of the first fall.
        t_mul: How many times as long each is as the one before.
        m_mul: How many times as high each is, above the floor.
        alpha: The floor, as a share of the initial rate.
        name: A label.
    """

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
