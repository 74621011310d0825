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
    """A projection of a weight. Subclasses define `__call__(w)`, which gives the new value.

    The optimizer applies it after each update.

    Example:
        ```python
        import layerkit as keras

        class Clip(keras.constraints.Constraint):
            def __call__(self, w):
                return keras.ops.clip(w, -0.1, 0.1)

        layer = keras.layers.Dense(4, kernel_constraint=Clip())
        ```
    """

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
    """Scales down the vectors along `axis` whose norm is above `max_value`.

    Args:
        max_value: The greatest Euclidean norm.
        axis: The axis, or the axes, along which a norm is taken. For each unit's own weights, that
            is 0 in a Dense kernel and `[0, 1, 2]` in a Conv2D kernel.
    """

    def __init__(self, max_value: float = 2, axis: Any = 0) -> None:
        if max_value < 0:
            raise ArgumentError(f"max_value is a norm, so it cannot be negative; got {max_value}")
        self.max_value, self.axis = max_value, axis

    def __call__(self, w: Any) -> Tensor:
        w = as_float(w)
        norms = _norms(w, self.axis)
        return w * (ops.minimum(norms, self.max_value) / (norms + epsilon()))


class UnitNorm(Constraint):
    """Scales the vectors along `axis` to a norm of 1.

    Args:
        axis: The axis, or the axes, along which a norm is taken. For each unit's own weights, that
            is 0 in a Dense kernel and `[0, 1, 2]` in a Conv2D kernel.
    """

    def __init__(self, axis: Any = 0) -> None:
        self.axis = axis

    def __call__(self, w: Any) -> Tensor:
        w = as_float(w)
        return w / (_norms(w, self.axis) + epsilon())


class MinMaxNorm(Constraint):
    """Moves the norms along `axis` into a range.

    The new norm is `rate * clip(norm, min_value, max_value) + (1 - rate) * norm`.

    Args:
        min_value: The least Euclidean norm.
        max_value: The greatest.
        rate: The share of the way that one step goes. With 1 the range always holds.
        axis: The axis, or the axes, along which a norm is taken. For each unit's own weights, that
            is 0 in a Dense kernel and `[0, 1, 2]` in a Conv2D kernel.
    """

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
