"""The RepeatVector layer."""

from typing import Any

from layerkit import ops
from layerkit.layers.base.arguments import whole_number
from layerkit.layers.base.input_spec import InputSpec
from layerkit.layers.base.layer import Layer


class RepeatVector(Layer):
    """Makes a sequence of each vector by repeating it.

    Args:
        n: The number of steps.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, features)`.

    Output shape:
        `(batch, n, features)`.
    """

    def __init__(self, n: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.n = whole_number(n, "n")
        self.input_spec = InputSpec(ndim=2)

    def call(self, inputs: Any) -> Any:
        batch, features = ops.shape(inputs)
        return ops.broadcast_to(ops.expand_dims(inputs, 1), (batch, self.n, features))
