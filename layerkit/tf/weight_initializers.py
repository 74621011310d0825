"""The initializers that TensorFlow has beside Keras's. A saved model names Keras's."""

import math
from typing import Any

import numpy as np

from layerkit.core.errors import DTypeError
from layerkit.core.tensor import Tensor
from layerkit.initializers import constant_initializers, random_initializers

zeros_initializer = constant_initializers.Zeros
ones_initializer = constant_initializers.Ones
random_normal_initializer = random_initializers.RandomNormal
random_uniform_initializer = random_initializers.RandomUniform


class constant_initializer(constant_initializers.Constant):
    """Fills a shape with one value, or with as many as it holds.

    Args:
        value: A number, or a list or an array that is reshaped.
        support_partition: For TensorFlow's sharded variables. Here a variable is one piece.
    """

    def __init__(self, value: Any = 0, support_partition: bool = False) -> None:
        super().__init__(value)

    def __call__(self, shape: Any, dtype: Any = None) -> Tensor:
        values, shape = np.asarray(self.value), tuple(map(int, shape))
        if values.size not in (1, math.prod(shape)):
            raise DTypeError(f"{values.size} values cannot fill the shape {shape}")
        fill = values.reshape(() if values.size == 1 else shape)
        return constant_initializers.Constant(fill)(shape, dtype)

    def get_config(self) -> dict[str, Any]:
        """The value."""
        return constant_initializers.Constant(self.value).get_config()


constant_initializer.__name__ = "Constant"
