"""The GaussianNoise layer."""

from typing import Any

from layerkit import ops, random
from layerkit.layers.base.arguments import number_in
from layerkit.layers.regularization.dropout import RandomLayer


class GaussianNoise(RandomLayer):
    """In training, adds normal noise of mean 0.

    Args:
        stddev: The noise's standard deviation.
        seed: Starts the layer's own random stream.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        Any.

    Output shape:
        The same.
    """

    def __init__(self, stddev: float, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(seed, **kwargs)
        self.stddev = number_in(stddev, "stddev")

    def call(self, inputs: Any, training: bool = False) -> Any:
        if not (training and self.stddev):
            return inputs
        shape = ops.shape(inputs)
        return inputs + random.normal(shape, 0.0, self.stddev, self.dtype, self.seed_generator)
