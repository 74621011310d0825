"""The constraints. Each `axis` is the axis, or the axes, along which a norm is taken."""

from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_float
from layerkit.core.errors import ArgumentError
from layerkit.core.serialization import Configurable
from layerkit.core.settings import epsilon
from layerkit.core.tensor import Tensor
from layerkit.core.trackable import Trackable


def _norms(w: Tensor, axis: Any) -> Tensor:
    return ops.sqrt(ops.sum(ops.square(w), axis, keepdims=True))


class Constraint(Trackable, Configurable):
    """A projection of a weight. Subclasses define `__call__(w)`, which gives the new value."""

    _lk_family = "constraints"

    def __init__(self) -> None:
        pass

    def __call__(self, w: Any) -> Any:
        return w


class NonNeg(Constraint):
    """Sets negative values to zero."""

    def __call__(self, w: Any) -> Tensor:
        return ops.relu(w)


class MaxNorm(Constraint):
    """Scales down the vectors along `axis` whose norm is above `max_value`."""

    def __init__(self, max_value: float = 2, axis: Any = 0) -> None:
        if max_value < 0:
            raise ArgumentError(f"max_value is a norm, so it cannot be negative; got {max_value}")
        self.max_value, self.axis = max_value, axis

    def __call__(self, w: Any) -> Tensor:
        w = as_float(w)
        norms = _norms(w, self.axis)
        return w * (ops.minimum(norms, self.max_value) / (norms + epsilon()))


class UnitNorm(Constraint):
    """Scales the vectors along `axis` to a norm of 1."""

    def __init__(self, axis: Any = 0) -> None:
        self.axis = axis

    def __call__(self, w: Any) -> Tensor:
        w = as_float(w)
        return w / (_norms(w, self.axis) + epsilon())


class MinMaxNorm(Constraint):
    """Moves the norms along `axis` a share `rate` of the way into [min_value, max_value]."""

    def __init__(
        self, min_value: float = 0.0, max_value: float = 1.0, rate: float = 1.0, axis: Any = 0
    ) -> None:
        if min_value > max_value:
            raise ArgumentError(f"min_value is above max_value: {min_value} > {max_value}")
        self.min_value, self.max_value, self.rate, self.axis = min_value, max_value, rate, axis

    def __call__(self, w: Any) -> Tensor:
        w = as_float(w)
        norms = _norms(w, self.axis)
        allowed = ops.clip(norms, self.min_value, self.max_value)
        return w * ((self.rate * allowed + (1 - self.rate) * norms) / (norms + epsilon()))
