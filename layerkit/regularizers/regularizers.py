"""The regularizers."""

import math
import numbers
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.conversion import as_float
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.serialization import Configurable
from layerkit.core.settings import epsilon
from layerkit.core.tensor import Tensor
from layerkit.core.trackable import Trackable


def _factor(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real) or not math.isfinite(value) or value < 0:
        raise ArgumentError(f"{name} must be a finite number that is not negative, got {value!r}")
    return float(value)


class Regularizer(Trackable, Configurable):
    """A penalty that is added to the loss. Subclasses define `__call__(x)`, which gives a scalar.

    Example:
        ```python
        import layerkit as keras

        class Largest(keras.Regularizer):
            def __call__(self, x):
                return 0.01 * keras.ops.max(keras.ops.abs(x))

        layer = keras.layers.Dense(4, kernel_regularizer=Largest())
        ```
    """

    _lk_family = "regularizers"

    def __init__(self) -> None:
        pass

    def __call__(self, x: Any) -> Any:
        return 0.0


class L1L2(Regularizer):
    """The penalty `l1 * sum(|x|) + l2 * sum(x^2)`.

    Args:
        l1: The factor of the sum of magnitudes.
        l2: The factor of the sum of squares.
    """

    def __init__(self, l1: float | None = 0.0, l2: float | None = 0.0) -> None:
        self.l1, self.l2 = _factor("l1", l1 or 0.0), _factor("l2", l2 or 0.0)

    def __call__(self, x: Any) -> Tensor:
        x = as_float(x)
        penalty = ops.zeros((), x.dtype)
        if self.l1:
            penalty += self.l1 * ops.sum(ops.abs(x))
        if self.l2:
            penalty += self.l2 * ops.sum(ops.square(x))
        return penalty


def _only_factor(name: str, value: float | None, older: dict[str, float]) -> float:
    if unknown := older.keys() - {"l"}:
        raise ArgumentError(f"{name.upper()} has no argument {unknown.pop()!r}")
    value = older.get("l", value)
    return _factor(name, 0.01 if value is None else value)


class L1(Regularizer):
    """The penalty `l1 * sum(|x|)`, which drives weights to zero.

    Args:
        l1: The factor of the sum of magnitudes.
        **older: Keras 2's `l`, another name for `l1`.
    """

    def __init__(self, l1: float | None = 0.01, **older: float) -> None:
        self.l1 = _only_factor("l1", l1, older)

    def __call__(self, x: Any) -> Tensor:
        return self.l1 * ops.sum(ops.abs(as_float(x)))


class L2(Regularizer):
    """The penalty `l2 * sum(x^2)`, which keeps weights small.

    Args:
        l2: The factor of the sum of squares.
        **older: Keras 2's `l`, another name for `l2`.
    """

    def __init__(self, l2: float | None = 0.01, **older: float) -> None:
        self.l2 = _only_factor("l2", l2, older)

    def __call__(self, x: Any) -> Tensor:
        return self.l2 * ops.sum(ops.square(as_float(x)))


class OrthogonalRegularizer(Regularizer):
    """The penalty `factor * mean(|cosine|)`, over all pairs of a matrix's rows or columns.

    Args:
        factor: The penalty's weight.
        mode: "rows" or "columns": which should be orthogonal to one another.
    """

    def __init__(self, factor: float = 0.01, mode: str = "rows") -> None:
        if mode not in ("rows", "columns"):
            raise ArgumentError(f"mode must be 'rows' or 'columns', got {mode!r}")
        self.factor, self.mode = _factor("factor", factor), mode

    def __call__(self, inputs: Any) -> Tensor:
        x = as_float(inputs)
        if x.ndim != 2:
            raise ShapeError(f"OrthogonalRegularizer expects a matrix, got shape {x.shape}")
        if self.mode == "columns":
            x = ops.transpose(x)
        count = x.shape[0]
        x *= ops.rsqrt(ops.maximum(ops.sum(ops.square(x), 1, keepdims=True), epsilon() ** 2))
        cosines = ops.abs(x @ ops.transpose(x)) * ~np.eye(count, dtype=bool)
        return self.factor * ops.sum(cosines) / max(count * (count - 1), 1)
