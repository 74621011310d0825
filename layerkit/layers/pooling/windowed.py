"""Pooling over a sliding window."""

from collections.abc import Callable
from typing import Any, ClassVar

from layerkit.core.conversion import as_float
from layerkit.core.serialization import register_built_in
from layerkit.core.tensor import Tensor
from layerkit.layers.arguments import data_format_of
from layerkit.layers.input_spec import InputSpec
from layerkit.layers.layer import Layer
from layerkit.ops.nn.pooling import pool_averages, pool_maxima, pool_window
from layerkit.ops.nn.windows import Window, from_channels_last, to_channels_last

__all__ = [
    "AveragePooling1D",
    "AveragePooling2D",
    "AveragePooling3D",
    "AvgPool1D",
    "AvgPool2D",
    "AvgPool3D",
    "MaxPool1D",
    "MaxPool2D",
    "MaxPool3D",
    "MaxPooling1D",
    "MaxPooling2D",
    "MaxPooling3D",
]


class _Pooling(Layer):
    _rank: ClassVar[int]
    _pool: Callable[[Tensor, Window], Tensor]

    def __init__(
        self,
        pool_size: Any = 2,
        strides: Any = None,
        padding: str = "valid",
        data_format: str | None = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, **kwargs)
        self.pool_size, self.strides, self.padding, _ = pool_window(
            self._rank, pool_size, strides, padding
        )
        self.data_format = data_format_of(data_format)
        self.input_spec = InputSpec(ndim=self._rank + 2)

    def call(self, inputs: Any) -> Tensor:
        window = Window(self.pool_size, self.strides, self.padding, (1,) * self._rank)
        x = to_channels_last(as_float(inputs), self.data_format)
        return from_channels_last(self._pool(x, window), self.data_format)


class _MaxPooling(_Pooling):
    _pool = staticmethod(pool_maxima)


class _AveragePooling(_Pooling):
    _pool = staticmethod(pool_averages)


class MaxPooling1D(_MaxPooling):
    """MaxPooling2D over (batch, steps, channels)."""

    _rank = 1


class MaxPooling2D(_MaxPooling):
    """The largest value in each window, over (batch, height, width, channels).

    Args:
        pool_size: The window: one number, or one for each spatial axis.
        strides: The window's steps, by default its size.
        padding: "valid" for whole windows only, or "same" for ceil(size / stride) of them.
        data_format: "channels_last" or "channels_first".
    """

    _rank = 2


class MaxPooling3D(_MaxPooling):
    """MaxPooling2D over (batch, depth, height, width, channels)."""

    _rank = 3


class AveragePooling1D(_AveragePooling):
    """AveragePooling2D over (batch, steps, channels)."""

    _rank = 1


class AveragePooling2D(_AveragePooling):
    """The mean of each window's part inside the image. The arguments are MaxPooling2D's."""

    _rank = 2


class AveragePooling3D(_AveragePooling):
    """AveragePooling2D over (batch, depth, height, width, channels)."""

    _rank = 3


MaxPool1D = MaxPooling1D
MaxPool2D = MaxPooling2D
MaxPool3D = MaxPooling3D
AvgPool1D = AveragePooling1D
AvgPool2D = AveragePooling2D
AvgPool3D = AveragePooling3D
register_built_in("layers", {name: globals()[name] for name in __all__})
