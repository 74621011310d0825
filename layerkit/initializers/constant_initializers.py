"""The initializers that draw no random numbers."""

from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.dtypes import standardize_dtype
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.initializers.initializer import Initializer


class Zeros(Initializer):
    """All zeros."""

    def __call__(self, shape: Any, dtype: Any = None) -> Tensor:
        return ops.zeros(shape, dtype)


class Ones(Initializer):
    """All ones."""

    def __call__(self, shape: Any, dtype: Any = None) -> Tensor:
        return ops.ones(shape, dtype)


class Constant(Initializer):
    """The same given values every time.

    Args:
        value: A number, or an array that broadcasts to the shape or has its size.
    """

    def __init__(self, value: Any = 0.0) -> None:
        self.value = value

    def __call__(self, shape: Any, dtype: Any = None) -> Tensor:
        if np.size(self.value) == np.prod(shape):
            return ops.reshape(ops.cast(self.value, dtype), shape)
        return ops.full(shape, self.value, dtype)


class Identity(Initializer):
    """A matrix with `gain` on its diagonal and zeros elsewhere.

    Args:
        gain: The value on the diagonal.
    """

    def __init__(self, gain: float = 1.0) -> None:
        self.gain = gain

    def __call__(self, shape: Any, dtype: Any = None) -> Tensor:
        if len(shape) != 2:
            raise ShapeError(f"Identity makes matrices, but the shape is {tuple(shape)}")
        return (
            ops.convert_to_tensor(np.eye(shape[0], shape[1], dtype=standardize_dtype(dtype)))
            * self.gain
        )
