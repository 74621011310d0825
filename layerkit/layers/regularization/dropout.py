"""Layers that drop a random part of their input in training, and do nothing otherwise."""

from collections.abc import Sequence
from typing import Any, ClassVar

from layerkit import ops, random
from layerkit.core.conversion import as_float
from layerkit.core.errors import ArgumentError
from layerkit.core.symbolic import is_unknown
from layerkit.core.validation import data_format_of
from layerkit.layers.base.arguments import number_in, whole_number
from layerkit.layers.base.input_spec import InputSpec
from layerkit.layers.base.layer import Layer
from layerkit.layers.base.masks import fitted

_SELU_FLOOR = -1.0507009873554805 * 1.6732632423543772  # what selu tends to, far below zero


class RandomLayer(Layer):
    supports_masking = _lk_is_stateless = True

    def __init__(self, seed: int | None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.seed = seed
        self.seed_generator = random.SeedGenerator(seed)


class Dropout(RandomLayer):
    """In training, zeroes each value with probability `rate` and divides the rest by `1 - rate`.

    Otherwise it passes its input on. `fit` turns training on, and so does `training=True` in a
    call.

    Args:
        rate: The chance, from 0 to 1, that a value is dropped.
        noise_shape: The shape of the draws, which are broadcast. None stands for the input's size,
            so `(None, 1, None)` drops the same features at every step.
        seed: Starts the layer's own random stream.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        Any.

    Output shape:
        The same.

    Example:
        ```python
        import layerkit as keras

        dropout, x = keras.layers.Dropout(0.5), keras.ops.ones((2, 4))
        print(dropout(x, training=True))  # zeros and twos
        print(dropout(x))  # ones
        ```
    """

    def __init__(
        self,
        rate: float,
        noise_shape: Sequence[int | None] | None = None,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(seed, **kwargs)
        self.rate = number_in(rate, "rate", 0, 1)
        if not (noise_shape is None or isinstance(noise_shape, list | tuple)):
            raise ArgumentError(f"`noise_shape` must be a tuple of sizes, got {noise_shape!r}")
        for size in noise_shape or ():
            if size is not None and not is_unknown(size):
                whole_number(size, "noise_shape")
        self.noise_shape = None if noise_shape is None else tuple(noise_shape)

    def call(self, inputs: Any, training: bool = False) -> Any:
        if not (training and self.rate):
            return inputs
        return random.dropout(inputs, self.rate, self.noise_shape, self.seed_generator)


class _SpatialDropout(Dropout):
    _lk_rank: ClassVar[int]

    def __init__(
        self, rate: float, data_format: str | None = None, seed: int | None = None, **kwargs: Any
    ) -> None:
        self.data_format, space = data_format_of(data_format), (1,) * self._lk_rank
        last = self.data_format == "channels_last"
        super().__init__(
            rate, (None, *space, None) if last else (None, None, *space), seed, **kwargs
        )
        self.input_spec = InputSpec(ndim=self._lk_rank + 2)

    def _lk_common_config(self) -> dict[str, Any]:
        config = super()._lk_common_config()
        config.pop("trainable", None)  # which Keras's class refuses
        return config


class SpatialDropout1D(_SpatialDropout):
    """In training, zeroes whole channels of sequences, and divides the rest by `1 - rate`.

    Args:
        rate: The chance, from 0 to 1, that a sample's channel is dropped.
        seed: Starts the layer's own random stream.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, steps, channels)`.

    Output shape:
        The same.
    """

    _lk_rank = 1

    def __init__(self, rate: float, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(rate, None, seed, **kwargs)


class SpatialDropout2D(_SpatialDropout):
    """In training, zeroes whole channels of images, and divides the rest by `1 - rate`.

    Args:
        rate: The chance, from 0 to 1, that a sample's channel is dropped.
        data_format: "channels_last", the default, or "channels_first", in which the channels follow
            the batch in every shape.
        seed: Starts the layer's own random stream.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, height, width, channels)`.

    Output shape:
        The same.
    """

    _lk_rank = 2


class SpatialDropout3D(_SpatialDropout):
    """In training, zeroes whole channels of volumes, and divides the rest by `1 - rate`.

    Args:
        rate: The chance, from 0 to 1, that a sample's channel is dropped.
        data_format: "channels_last", the default, or "channels_first", in which the channels follow
            the batch in every shape.
        seed: Starts the layer's own random stream.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, depth, height, width, channels)`.

    Output shape:
        The same.
    """

    _lk_rank = 3


class AlphaDropout(Dropout):
    """Dropout for selu networks: it keeps a mean of 0 and a variance of 1.

    In training, dropped values become selu's lower limit, and then all are scaled and shifted.

    Args:
        rate: The chance, from 0 to 1, that a value is dropped.
        noise_shape: The shape of the draws, which are broadcast. None stands for the input's size,
            so `(None, 1, None)` drops the same features at every step.
        seed: Starts the layer's own random stream.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        Any.

    Output shape:
        The same.
    """

    def call(self, inputs: Any, training: bool = False) -> Any:
        if not (training and self.rate):
            return inputs
        if self.rate == 1:
            return ops.zeros_like(inputs)
        sizes = ops.shape(inputs)
        wanted = self.noise_shape or sizes
        shape = [own if n is None else n for n, own in zip(wanted, sizes[-len(wanted) :])]
        kept = fitted(random.uniform(shape, seed=self.seed_generator) >= self.rate, sizes)
        scale = ((1 - self.rate) * (1 + self.rate * _SELU_FLOOR**2)) ** -0.5
        return scale * (ops.where(kept, as_float(inputs), _SELU_FLOOR) - self.rate * _SELU_FLOOR)
