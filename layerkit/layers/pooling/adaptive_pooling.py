"""Pooling to a given size."""

from collections.abc import Callable
from typing import Any, ClassVar

from layerkit.core.tensor import Tensor
from layerkit.core.validation import data_format_of
from layerkit.layers.base.input_spec import InputSpec
from layerkit.layers.base.layer import Layer
from layerkit.ops.nn.pooling import adaptive_average_pool, adaptive_max_pool
from layerkit.ops.nn.windows import per_axis


class _AdaptivePooling(Layer):
    _lk_mixes_steps = True
    _lk_rank: ClassVar[int]
    _lk_pool: Callable[..., Tensor]

    def __init__(self, output_size: Any, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.output_size = per_axis(output_size, self._lk_rank, "output_size")
        self.data_format = data_format_of(data_format)
        self.input_spec = InputSpec(ndim=self._lk_rank + 2)

    def call(self, inputs: Any) -> Tensor:
        return self._lk_pool(inputs, self.output_size, self.data_format)


class _AdaptiveMaxPooling(_AdaptivePooling):
    _lk_pool = staticmethod(adaptive_max_pool)


class _AdaptiveAveragePooling(_AdaptivePooling):
    _lk_pool = staticmethod(adaptive_average_pool)


class AdaptiveMaxPooling1D(_AdaptiveMaxPooling):
    """The largest value in each window, with windows that bring sequences to a chosen size.

    From `n` places to `m`, window `i` runs from `floor(i * n / m)` to before
    `ceil((i + 1) * n / m)`.

    Args:
        output_size: The new size.
        data_format: "channels_last", the default, or "channels_first", in which the channels follow
            the batch in every shape.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, steps, channels)`.

    Output shape:
        `(batch, output_size, channels)`.
    """

    _lk_rank = 1


class AdaptiveMaxPooling2D(_AdaptiveMaxPooling):
    """The largest value in each window, with windows that bring images to a chosen size.

    From `n` places to `m`, window `i` runs from `floor(i * n / m)` to before
    `ceil((i + 1) * n / m)`.

    Args:
        output_size: The new size: one number, or `(height, width)`.
        data_format: "channels_last", the default, or "channels_first", in which the channels follow
            the batch in every shape.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, height, width, channels)`.

    Output shape:
        `(batch, *output_size, channels)`.
    """

    _lk_rank = 2


class AdaptiveMaxPooling3D(_AdaptiveMaxPooling):
    """The largest value in each window, with windows that bring volumes to a chosen size.

    From `n` places to `m`, window `i` runs from `floor(i * n / m)` to before
    `ceil((i + 1) * n / m)`.

    Args:
        output_size: The new size: one number, or `(depth, height, width)`.
        data_format: "channels_last", the default, or "channels_first", in which the channels follow
            the batch in every shape.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, depth, height, width, channels)`.

    Output shape:
        `(batch, *output_size, channels)`.
    """

    _lk_rank = 3


class AdaptiveAveragePooling1D(_AdaptiveAveragePooling):
    """The mean of each window, with windows that bring sequences to a chosen size.

    From `n` places to `m`, window `i` runs from `floor(i * n / m)` to before
    `ceil((i + 1) * n / m)`.

    Args:
        output_size: The new size.
        data_format: "channels_last", the default, or "channels_first", in which the channels follow
            the batch in every shape.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, steps, channels)`.

    Output shape:
        `(batch, output_size, channels)`.
    """

    _lk_rank = 1


class AdaptiveAveragePooling2D(_AdaptiveAveragePooling):
    """The mean of each window, with windows that bring images to a chosen size.

    From `n` places to `m`, window `i` runs from `floor(i * n / m)` to before
    `ceil((i + 1) * n / m)`.

    Args:
        output_size: The new size: one number, or `(height, width)`.
        data_format: "channels_last", the default, or "channels_first", in which the channels follow
            the batch in every shape.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, height, width, channels)`.

    Output shape:
        `(batch, *output_size, channels)`.
    """

    _lk_rank = 2


class AdaptiveAveragePooling3D(_AdaptiveAveragePooling):
    """The mean of each window, with windows that bring volumes to a chosen size.

    From `n` places to `m`, window `i` runs from `floor(i * n / m)` to before
    `ceil((i + 1) * n / m)`.

    Args:
        output_size: The new size: one number, or `(depth, height, width)`.
        data_format: "channels_last", the default, or "channels_first", in which the channels follow
            the batch in every shape.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, depth, height, width, channels)`.

    Output shape:
        `(batch, *output_size, channels)`.
    """

    _lk_rank = 3
