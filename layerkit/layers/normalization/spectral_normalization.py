"""Spectral normalization."""

from typing import Any

from layerkit import ops
from layerkit.core.errors import ArgumentError
from layerkit.initializers.random_initializers import TruncatedNormal
from layerkit.layers.base.arguments import whole_number
from layerkit.layers.base.layer import Layer
from layerkit.layers.core.wrapper import Wrapper


class SpectralNormalization(Wrapper):
    """Divides a layer's kernel by its largest singular value, in place, before each training call.

    A frozen kernel is left as it is.

    Args:
        layer: A layer with a `kernel` or `embeddings`.
        power_iterations: How many steps refine the estimate of that value in each call.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        The wrapped layer's.

    Output shape:
        The wrapped layer's.
    """

    def __init__(self, layer: Layer, power_iterations: int = 1, **kwargs: Any) -> None:
        super().__init__(layer, **kwargs)
        self.power_iterations = whole_number(power_iterations, "power_iterations")

    def build(self, input_shape: Any = None) -> None:
        if not self.layer.built:
            self.layer.build(input_shape)
        kernel: Any = getattr(self.layer, "kernel", getattr(self.layer, "embeddings", None))
        if kernel is None:
            raise ArgumentError(f"{type(self.layer).__name__} has no `kernel` or `embeddings`")
        self.kernel = kernel
        start = TruncatedNormal(stddev=0.02)
        shape = (1, kernel.shape[-1])
        self.vector_u = self.add_weight(shape, start, kernel.dtype, False, name="vector_u")

    def call(self, inputs: Any, training: bool = False) -> Any:
        if training and self._lk_trainable and self.kernel.trainable:
            kernel, u = ops.stop_gradient(self.kernel), self.vector_u.value
            matrix = ops.reshape(kernel, (-1, kernel.shape[-1]))
            for _ in range(self.power_iterations):
                v = ops.normalize(ops.matmul(matrix, ops.transpose(u)), axis=0)
                image = ops.matmul(ops.transpose(v), matrix)
                u = ops.normalize(image)
            largest = ops.sum(image * u)
            self.vector_u.assign(ops.where(largest > 0, u, self.vector_u))
            self.kernel.assign(ops.where(largest > 0, kernel / largest, kernel))
        return self.layer(inputs)

    def _lk_ends_mask(self, inputs: Any, outputs: Any) -> bool:
        return False  # the wrapped layer gets the mask
