"""The largest value in each window."""

from layerkit.layers.pooling.base import BasePooling
from layerkit.ops.nn.pooling import pool_maxima


class _MaxPooling(BasePooling):
    _lk_pool = staticmethod(pool_maxima)


class MaxPooling1D(_MaxPooling):
    """MaxPooling2D over (batch, steps, channels)."""

    _lk_rank = 1


class MaxPooling2D(_MaxPooling):
    """The largest value in each window, over (batch, height, width, channels).

    Args:
        pool_size: The window: one number, or one for each spatial axis.
        strides: The window's steps, by default its size.
        padding: "valid" for whole windows only, or "same" for ceil(size / stride) of them.
        data_format: "channels_last" or "channels_first".
    """

    _lk_rank = 2


class MaxPooling3D(_MaxPooling):
    """MaxPooling2D over (batch, depth, height, width, channels)."""

    _lk_rank = 3


MaxPool1D = MaxPooling1D

MaxPool2D = MaxPooling2D

MaxPool3D = MaxPooling3D
