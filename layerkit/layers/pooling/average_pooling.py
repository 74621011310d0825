"""The mean of each window."""

from layerkit.layers.pooling.base import BasePooling
from layerkit.ops.nn.pooling import pool_averages


class _AveragePooling(BasePooling):
    _lk_pool = staticmethod(pool_averages)


class AveragePooling1D(_AveragePooling):
    """AveragePooling2D over (batch, steps, channels)."""

    _lk_rank = 1


class AveragePooling2D(_AveragePooling):
    """The mean of each window's part inside the image. The arguments are MaxPooling2D's."""

    _lk_rank = 2


class AveragePooling3D(_AveragePooling):
    """AveragePooling2D over (batch, depth, height, width, channels)."""

    _lk_rank = 3


AvgPool1D = AveragePooling1D

AvgPool2D = AveragePooling2D

AvgPool3D = AveragePooling3D
