"""The GaussianDropout layer."""

import math
from typing import Any

from layerkit import ops, random
from layerkit.layers.base.arguments import number_in
from layerkit.layers.regularization.dropout import RandomLayer


class GaussianDropout(RandomLayer):
    """In training, multiplies by normal noise of mean 1 and variance `rate / (1 - rate)`.

    Args:
        rate: From 0 to below 1. The noise has the variance of Dropout at this rate.
        seed: Starts the layer's own random stream.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        Any.

    Output shape:
        The same.
    """

    def __init__(self, rate: float, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(seed, **kwargs)
        self.rate = number_in(rate, "rate", 0, 0.999999)

    def call(self, inputs: Any, training: bool = False) -> Any:
        if not (training and self.rate):
            return inputs
        shape, stddev = ops.shape(inputs), math.sqrt(self.rate / (1 - self.rate))
        return inputs * random.normal(shape, 1.0, stddev, self.dtype, self.seed_generator)
